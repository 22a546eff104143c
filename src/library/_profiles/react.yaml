categories:
  - name: lang
    patterns: [react]
  - name: checks
    patterns: [javascript]
