message: Don't put a token in the repository. Read it from the environment or a secret store, and use an obvious placeholder in examples.
files: ['!**/{test,tests,testdata,fixtures,__fixtures__,__tests__}/**', '!*{_test,.test,.spec,test}.*']
# Each has its issuer's prefix and full length, which placeholders seldom have.
text: |-
  (?x) (?-u:\b) (?:
      gh[pousr]_ (?:[a-z]+[A-Z]|[A-Z]+[a-z]|[A-Za-z]*[0-9][A-Za-z]) [A-Za-z0-9]{28,}
    | github_pat_[0-9][A-Za-z0-9]{21}_[A-Za-z0-9]{59}
    | sk-ant-api[0-9]{2}-[A-Za-z0-9_-]{93}AA
    | sk-(?:proj|svcacct)-[A-Za-z0-9_-]{20,}T3BlbkFJ
    | xox[bp]-[0-9]{10,}-[0-9]{10,}-[A-Za-z0-9-]{24,}
    | [sr]k_live_[0-9][A-Za-z0-9]{90,}
  )
comments: true
examples:
  bad: ["token = '\x67hp_aB1aB1aB1aB1aB1aB1aB1aB1aB1aB1aB1aB1'"]
  good: ["token = 'ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx'", 'token = os.environ["GITHUB_TOKEN"]', 'sk-ant-api03-...']
