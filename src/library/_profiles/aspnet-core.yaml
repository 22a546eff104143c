categories:
  - name: lang
    patterns: [c-sharp, aspnet-core]
  - name: checks
    patterns: [c-sharp]
