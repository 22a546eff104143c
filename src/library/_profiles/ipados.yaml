categories:
  - name: lang
    patterns: [ipados]
