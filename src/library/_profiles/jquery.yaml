categories:
  - name: lang
    patterns: [javascript, jquery]
