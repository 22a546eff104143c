categories:
  - name: lang
    patterns: [android]
