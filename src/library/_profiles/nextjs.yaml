categories:
  - name: lang
    patterns: [react, nextjs]
