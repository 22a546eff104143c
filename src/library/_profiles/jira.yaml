categories:
  - name: context
    patterns: [jira]
