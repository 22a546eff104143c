categories:
  - name: lang
    patterns: [objective-c]
