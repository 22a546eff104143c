categories:
  - name: lang
    patterns: [macos]
