categories:
  - name: lang
    patterns: [typescript, nestjs]
  - name: checks
    patterns: [typescript]
