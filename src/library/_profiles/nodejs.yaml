categories:
  - name: lang
    patterns: [nodejs]
