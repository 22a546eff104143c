categories:
  - name: lang
    patterns: [python, flask]
