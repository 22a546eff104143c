categories:
  - name: lang
    patterns: [elixir]
  - name: checks
    patterns: [elixir]
