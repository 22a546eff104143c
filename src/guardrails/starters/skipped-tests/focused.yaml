message: Remove `.only`. It keeps every other test of the file from running.
files: ['*.{ts,tsx,mts,cts,js,jsx,mjs,cjs}']
syntax:
  any: [{pattern: it.only}, {pattern: test.only}, {pattern: describe.only}, {pattern: test.describe.only}]
  inside: {kind: call_expression, field: function}
examples:
  bad: ['it.only("adds", () => {});', 'describe.only("sums", () => {});']
  good: ['it("adds", () => {});', 'const run = isDebug ? it.only : it;', 'query.only("id");']
