categories:
  - name: lang
    patterns: [typescript]
  - name: checks
    patterns: [typescript]
