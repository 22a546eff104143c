categories:
  - name: lang
    patterns: [python, flask]
  - name: checks
    patterns: [python]
