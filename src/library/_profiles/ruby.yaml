categories:
  - name: lang
    patterns: [ruby]
  - name: checks
    patterns: [ruby]
