categories:
  - name: lang
    patterns: [javascript]
  - name: checks
    patterns: [javascript]
