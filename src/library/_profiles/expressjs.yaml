categories:
  - name: lang
    patterns: [expressjs]
