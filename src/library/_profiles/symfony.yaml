categories:
  - name: lang
    patterns: [php, symfony]
  - name: checks
    patterns: [php]
