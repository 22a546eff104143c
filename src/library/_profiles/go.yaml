categories:
  - name: lang
    patterns: [go]
  - name: checks
    patterns: [go]
