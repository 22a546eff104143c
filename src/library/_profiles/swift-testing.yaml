categories:
  - name: lang
    patterns: [swift]
  - name: checks
    patterns: [swift, swift-testing]
