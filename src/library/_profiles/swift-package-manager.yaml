categories:
  - name: lang
    patterns: [swift, swift-package-manager]
  - name: checks
    patterns: [swift]
