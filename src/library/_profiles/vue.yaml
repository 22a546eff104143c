categories:
  - name: lang
    patterns: [vue]
