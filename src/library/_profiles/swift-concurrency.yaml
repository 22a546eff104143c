categories:
  - name: lang
    patterns: [swift, swift-concurrency]
  - name: checks
    patterns: [swift]
