categories:
  - name: lang
    patterns: [php]
  - name: checks
    patterns: [php]
