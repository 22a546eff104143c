categories:
  - name: context
    patterns: [jira]
  - name: policies
    patterns: [issue-tracking/jira]
    replaces: [issue-tracking/none]
