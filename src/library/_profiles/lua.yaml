categories:
  - name: lang
    patterns: [lua]
