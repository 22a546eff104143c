categories:
  - name: lang
    patterns: [vue, nuxt]
  - name: checks
    patterns: [javascript]
