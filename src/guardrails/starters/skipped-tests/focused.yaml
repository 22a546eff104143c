message: Remove `.only`. It keeps every other test of the file from running.
files: ['*.{ts,tsx,mts,cts,js,jsx,mjs,cjs}']
syntax:
  pattern: $TEST.only
  constraints: {TEST: {regex: '^(it|test|describe|test\.describe|[a-z][A-Za-z]*Test)$'}}
  inside: {kind: call_expression, field: function}
examples:
  bad: ['it.only("adds", () => {});', 'describe.only("sums", () => {});', 'dbTest.only("saves", () => {});']
  good: ['it("adds", () => {});', 'const run = isDebug ? it.only : it;', 'query.only("id");']
