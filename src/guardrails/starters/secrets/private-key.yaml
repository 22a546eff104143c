message: Don't put a private key in the repository. Read it from the environment or a secret store; a test can generate its own.
files:
  - '!**/{test,tests,spec,e2e,testdata,fixtures,__fixtures__,__tests__,__mocks__}/**'
  - '!*{_test,_spec,.test,.spec,Test,Tests}.*'
  - '!{test,tests,conftest}.*'
  - '!test_*.py'
text: '-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]|["+])+[A-Za-z0-9+/]{64}'
unless: '[Xx]{16}'
comments: true
examples:
  bad: ["-----BEGIN \x50RIVATE KEY-----\nAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"]
  good: ["-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----"]
