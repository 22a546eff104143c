categories:
  - name: lang
    patterns: [react, nextjs]
  - name: checks
    patterns: [javascript]
