categories:
  - name: lang
    patterns: [nodejs]
  - name: checks
    patterns: [javascript]
