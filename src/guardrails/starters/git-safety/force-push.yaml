message: Don't overwrite a remote's history. Push new commits; if the person asked for a rewrite, use --force-with-lease.
command: ['git push --force|-f|--mirror', 'git push * +*']
unless: ['git push -n|--dry-run']
examples:
  bad: ['git push -f', 'git push origin main --force', 'git push origin +main']
  good: ['git push -u origin topic', 'git push --force-with-lease', 'git push --follow-tags', 'git push -f --dry-run', 'git push -ofoo']
