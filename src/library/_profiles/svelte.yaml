categories:
  - name: lang
    patterns: [svelte]
