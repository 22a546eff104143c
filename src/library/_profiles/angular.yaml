categories:
  - name: lang
    patterns: [typescript, angular]
  - name: checks
    patterns: [typescript]
