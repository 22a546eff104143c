categories:
  - name: lang
    patterns: [react]
