categories:
  - name: lang
    patterns: [kotlin]
  - name: checks
    patterns: [kotlin]
