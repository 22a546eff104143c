categories:
  - name: lang
    patterns: [c]
  - name: checks
    patterns: [c]
