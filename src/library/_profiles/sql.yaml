categories:
  - name: lang
    patterns: [sql]
  - name: checks
    patterns: [sql]
