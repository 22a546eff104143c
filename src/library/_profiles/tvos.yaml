categories:
  - name: lang
    patterns: [tvos]
