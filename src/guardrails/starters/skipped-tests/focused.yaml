message: Remove `.only`. It keeps every other test of the file from running.
files: ['*.{ts,tsx,mts,cts,js,jsx,mjs,cjs}', '!**/{testdata,fixtures,__fixtures__}/**']
syntax:
  any:
    - pattern: $TEST.only($$$)
    - pattern: $TEST.only.each($$$)
  constraints: {TEST: {regex: '^(it|test|describe|context|suite|Deno\.test|[a-z][A-Za-z]*Test)(\.(describe|concurrent|serial|parallel))*$'}}
examples:
  bad: ['it.only("adds", () => {});', 'describe.only("sums", () => {});', 'dbTest.only("saves", () => {});']
  good: ['it("adds", () => {});', 'const run = isDebug ? it.only : it;', 'query.only("id");']
