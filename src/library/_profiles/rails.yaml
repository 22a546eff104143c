categories:
  - name: lang
    patterns: [ruby, rails]
