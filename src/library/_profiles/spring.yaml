categories:
  - name: lang
    patterns: [spring]
