message: Mend what the linter or type checker reports. If it is wrong here, name the one check and give the reason beside it.
level: remind
files:
  - '*.{ts,tsx,mts,cts,js,jsx,mjs,cjs,vue,svelte,py,rs,go,rb}'
  - '!*.{d.ts,pb.go,min.js}'
  - '!*.{gen,generated}.*'
  - '!**/{generated,__generated__,vendor,dist,testdata,fixtures,__fixtures__}/**'
# Only those that name no check, or silence a whole file's types.
text: |-
  (?x) (?:^|[\ \t{]) (?:
      //\ *(?: (?:es|ox)lint-disable(?:-next-line|-line)? | @ts-ignore | @ts-nocheck | nolint(?::all)? ) \ *$
    | /\*\ *(?: (?:es|ox)lint-disable(?:-next-line|-line)? | @ts-ignore | @ts-nocheck ) \ *\*/\}?$
    | \#\ *(?: (?:(?:ruff|flake8):\ *)?(?i:noqa) | (?:type|pyright):\ *ignore | mypy:\ *ignore-errors
             | pylint:\ *(?:skip-file|disable=all) | rubocop:disable\ all ) \ *(?:$|\#\ *noqa)
    | \#!?\[allow\((?:[\w:]+,\ *)*(?:warnings|clippy::all)(?:,\ *[\w:]+)*\)\]$
  )
# A comment that only speaks of one.
unless: '^\s*(\*\s|//.*\s(//|#!?\[))'
comments: true
examples:
  bad: ['// @ts-ignore', 'x = y  # type: ignore', '// eslint-disable-next-line', '#![allow(warnings)]']
  good: ['// @ts-expect-error: the types lack it', 'import x  # noqa: F401', '// eslint-disable-next-line no-console']
