categories:
  - name: lang
    patterns: [groovy]
