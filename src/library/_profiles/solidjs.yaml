categories:
  - name: lang
    patterns: [solidjs]
