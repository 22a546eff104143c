categories:
  - name: lang
    patterns: [expressjs]
  - name: checks
    patterns: [javascript]
