categories:
  - name: lang
    patterns: [uikit]
  - name: checks
    patterns: [swift]
