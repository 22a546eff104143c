categories:
  - name: checks
    patterns: [swift, xctest]
