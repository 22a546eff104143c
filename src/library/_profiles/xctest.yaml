categories:
  - name: checks
    patterns: [xctest]
