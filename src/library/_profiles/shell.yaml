categories:
  - name: lang
    patterns: [shell]
  - name: checks
    patterns: [shell]
