categories:
  - name: lang
    patterns: [dart]
  - name: checks
    patterns: [dart]
