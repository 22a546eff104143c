categories:
  - name: lang
    patterns: [c-sharp, aspnet-core]
