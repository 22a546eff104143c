categories:
  - name: lang
    patterns: [spring]
  - name: checks
    patterns: [java]
