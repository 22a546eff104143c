categories:
  - name: lang
    patterns: [c-plusplus]
  - name: checks
    patterns: [c-plusplus]
