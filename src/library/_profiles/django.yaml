categories:
  - name: lang
    patterns: [python, django]
  - name: checks
    patterns: [python]
