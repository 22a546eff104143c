categories:
  - name: lang
    patterns: [php, laravel]
