categories:
  - name: lang
    patterns: [swift, swiftui]
  - name: checks
    patterns: [swift]
