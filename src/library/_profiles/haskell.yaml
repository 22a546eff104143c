categories:
  - name: lang
    patterns: [haskell]
