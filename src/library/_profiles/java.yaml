categories:
  - name: lang
    patterns: [java]
  - name: checks
    patterns: [java]
