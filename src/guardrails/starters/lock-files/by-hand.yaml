message: Don't edit a lock file. Change the manifest and let the package manager write it; after a conflict, take either side with git and run it again.
files:
  - '{package-lock.json,npm-shrinkwrap.json,pnpm-lock.yaml,yarn.lock,bun.lock,deno.lock}'
  - '{Cargo.lock,go.sum,uv.lock,poetry.lock,pdm.lock,Pipfile.lock,Gemfile.lock,composer.lock,mix.lock,pubspec.lock}'
  - '{flake.lock,Podfile.lock,gradle.lockfile,packages.lock.json}'
  - '!**/{testdata,fixtures,__fixtures__}/**'
change: [edit]
by-hand: true
