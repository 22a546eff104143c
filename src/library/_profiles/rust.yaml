categories:
  - name: lang
    patterns: [rust]
  - name: checks
    patterns: [rust]
