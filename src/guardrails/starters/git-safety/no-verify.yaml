message: Don't skip the repository's git hooks. Mend what they report.
command: ['git commit|push|pull|merge|rebase|am --no-verify', 'git commit -n', 'git commit|push -c core.hooksPath=/dev/null']
unless: ['git push -n|--dry-run']
examples:
  bad: ['git commit --no-verify -m wip', 'git commit -nm wip', 'git push --no-verify', 'git -c core.hooksPath=/dev/null commit']
  good:
    - git commit -m "Never use --no-verify"
    - git commit --amend --no-edit
    - git commit -uno
    - git -c core.hooksPath=.githooks commit
    - git push -n --no-verify
    - git log -n 3
