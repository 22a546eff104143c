categories:
  - name: lang
    patterns: [python, fastapi]
