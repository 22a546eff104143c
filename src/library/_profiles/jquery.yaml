categories:
  - name: lang
    patterns: [javascript, jquery]
  - name: checks
    patterns: [javascript]
