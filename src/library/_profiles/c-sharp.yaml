categories:
  - name: lang
    patterns: [c-sharp]
  - name: checks
    patterns: [c-sharp]
