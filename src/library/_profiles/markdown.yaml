categories:
  - name: lang
    patterns: [markdown]
