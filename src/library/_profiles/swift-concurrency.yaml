categories:
  - name: lang
    patterns: [swift, swift-concurrency]
