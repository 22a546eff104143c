categories:
  - name: lang
    patterns: [f-sharp]
