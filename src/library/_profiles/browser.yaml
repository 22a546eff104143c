categories:
  - name: lang
    patterns: [browser]
