categories:
  - name: lang
    patterns: [zig]
  - name: checks
    patterns: [zig]
