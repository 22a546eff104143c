categories:
  - name: lang
    patterns: [python]
  - name: checks
    patterns: [python]
