categories:
  - name: lang
    patterns: [dart, flutter]
