categories:
  - name: lang
    patterns: [r]
