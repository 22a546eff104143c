categories:
  - name: lang
    patterns: [ios]
