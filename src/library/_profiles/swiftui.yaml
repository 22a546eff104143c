categories:
  - name: lang
    patterns: [swift, swiftui]
