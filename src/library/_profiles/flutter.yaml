categories:
  - name: lang
    patterns: [dart, flutter]
  - name: checks
    patterns: [dart]
