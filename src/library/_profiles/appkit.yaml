categories:
  - name: lang
    patterns: [appkit]
  - name: checks
    patterns: [swift]
