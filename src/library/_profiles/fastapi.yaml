categories:
  - name: lang
    patterns: [python, fastapi]
  - name: checks
    patterns: [python]
