categories:
  - name: lang
    patterns: [typescript, angular]
