categories:
  - name: lang
    patterns: [windows]
