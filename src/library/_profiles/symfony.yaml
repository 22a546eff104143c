categories:
  - name: lang
    patterns: [php, symfony]
