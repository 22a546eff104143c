categories:
  - name: lang
    patterns: [svelte]
  - name: checks
    patterns: [javascript]
