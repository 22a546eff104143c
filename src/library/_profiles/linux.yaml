categories:
  - name: lang
    patterns: [linux]
