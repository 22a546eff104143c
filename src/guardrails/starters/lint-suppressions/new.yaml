message: Mend what the linter or type checker reports. If it is wrong here, name the one check and give the reason beside it.
level: remind
files: ['*.{ts,tsx,mts,cts,js,jsx,mjs,cjs,py,rs,go,rb}', '!*.{d.ts,pb.go,min.js}', '!**/{generated,vendor,dist}/**']
# Only those that name no check, or silence a whole file's types.
text: |-
  (?x) (?:^|[\ \t]) (?:
      (?://|/\*)\ *(?: (?:es|ox)lint-disable(?:-next-line|-line)? | @ts-ignore | @ts-nocheck | nolint ) \ *(?:\*/)?$
    | \#\ *(?: noqa | type:\ *ignore | rubocop:disable\ all ) \ *$
    | \#!?\[allow\((?:warnings|clippy::all)\)\]$
  )
comments: true
examples:
  bad: ['// @ts-ignore', 'x = y  # type: ignore', '// eslint-disable-next-line', '#![allow(warnings)]']
  good: ['// @ts-expect-error: the types lack it', 'import x  # noqa: F401', '// eslint-disable-next-line no-console']
