categories:
  - name: lang
    patterns: [watchos]
