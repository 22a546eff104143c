categories:
  - name: lang
    patterns: [scala]
  - name: checks
    patterns: [scala]
