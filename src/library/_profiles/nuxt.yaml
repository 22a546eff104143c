categories:
  - name: lang
    patterns: [vue, nuxt]
