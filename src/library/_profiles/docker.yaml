categories:
  - name: lang
    patterns: [docker]
