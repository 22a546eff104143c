categories:
  - name: checks
    patterns: [testing]
