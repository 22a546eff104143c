categories:
  - name: lang
    patterns: [python, django]
