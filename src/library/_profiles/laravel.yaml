categories:
  - name: lang
    patterns: [php, laravel]
  - name: checks
    patterns: [php]
