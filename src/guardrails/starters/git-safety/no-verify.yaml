message: Don't skip the repository's git hooks. Mend what they report.
command: ['git commit|push|merge|rebase|am --no-verify', 'git commit -n']
examples:
  bad: ['git commit --no-verify -m wip', 'git commit -nm wip', 'git push --no-verify']
  good: ['git commit -m "Never use --no-verify"', 'git commit --amend --no-edit', 'git push -n', 'git log -n 3', 'git commit -uno']
