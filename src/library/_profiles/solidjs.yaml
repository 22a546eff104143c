categories:
  - name: lang
    patterns: [solidjs]
  - name: checks
    patterns: [javascript]
