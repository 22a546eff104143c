categories:
  - name: lang
    patterns: [typescript, nestjs]
