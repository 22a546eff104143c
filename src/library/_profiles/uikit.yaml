categories:
  - name: lang
    patterns: [uikit]
