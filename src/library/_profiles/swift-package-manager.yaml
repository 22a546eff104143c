categories:
  - name: lang
    patterns: [swift, swift-package-manager]
