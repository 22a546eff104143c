categories:
  - name: lang
    patterns: [appkit]
