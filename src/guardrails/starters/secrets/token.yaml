message: Don't put a token in the repository. Read it from the environment or a secret store, and use an obvious placeholder in examples.
files:
  - '!**/{test,tests,spec,e2e,testdata,fixtures,__fixtures__,__tests__,__mocks__}/**'
  - '!*{_test,_spec,.test,.spec,Test,Tests}.*'
  - '!{test,tests,conftest}.*'
  - '!test_*.py'
# Each has its issuer's prefix and full length, which placeholders seldom have.
text: |-
  (?x) (?-u:\b) (?:
      gh[pousr]_ [A-Za-z0-9]{36,}
    | github_pat_[0-9][A-Za-z0-9]{21}_[A-Za-z0-9]{59}
    | sk-ant-(?:api|oat)[0-9]{2}-[A-Za-z0-9_-]{93}AA
    | sk-[A-Za-z0-9_-]{20,}T3BlbkFJ
    | xox[bp]-[0-9]{10,}-[0-9]{10,}-[A-Za-z0-9-]{24,}
    | [sr]k_live_[0-9][A-Za-z0-9]{90,}
  )
# A placeholder of full length has a word or a run in it that a random token seldom has.
unless: '(?i)(?:gh[pousr]_|github_pat_|xox[bp]-|sk-|k_live_)[\w-]*(?:x{8}|0{8}|1234567|abcdefg|1a2b3c|example|your[a-z]{4}|token)'
comments: true
examples:
  bad: ["token = '\x67hp_aB1aB1aB1aB1aB1aB1aB1aB1aB1aB1aB1aB1'"]
  good: ["token = 'ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx'", 'token = os.environ["GITHUB_TOKEN"]', 'sk-ant-api03-...']
