categories:
  - name: lang
    patterns: [vue]
  - name: checks
    patterns: [javascript]
