message: Don't put a private key in the repository. Read it from the environment or a secret store; a test can generate its own.
files: ['!**/{test,tests,testdata,fixtures,__fixtures__,__tests__}/**', '!*{_test,.test,.spec}.*']
text: '-----BEGIN [A-Z ]*PRIVATE KEY-----(?:\s|\\n)+[A-Za-z0-9+/]{64}'
comments: true
examples:
  bad: ["-----BEGIN \x50RIVATE KEY-----\nAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"]
  good: ["-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----"]
