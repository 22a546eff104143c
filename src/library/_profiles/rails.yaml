categories:
  - name: lang
    patterns: [ruby, rails]
  - name: checks
    patterns: [ruby]
