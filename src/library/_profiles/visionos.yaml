categories:
  - name: lang
    patterns: [visionos]
