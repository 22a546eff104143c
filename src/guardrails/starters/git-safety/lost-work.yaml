message: This throws away work that is in no commit, the person's included. Undo only your own files, by name, or use git stash.
level: ask
command:
  - git reset --hard
  - git clean -f|--force
  - git checkout .|./|:/
  - git checkout * .|./|:/
  - git checkout|switch -f|--force|--discard-changes
  - git stash clear
  - git restore .|./|:/
unless:
  - git clean -n|--dry-run
  - git checkout|restore -p|--patch|--ours|--theirs
  - git restore -S|--staged
  - git stash -m|--message
examples:
  bad:
    - git reset --hard HEAD~1
    - git clean -fdx
    - git clean -f -enode_modules
    - git checkout -- .
    - git checkout HEAD -- ./
    - git restore .
    - git stash clear
  good:
    - git reset HEAD~1
    - git clean -fdn
    - git checkout -- src/a.rs
    - git checkout -bfix
    - git checkout --theirs .
    - git restore -p .
    - git restore --staged .
    - git stash -m clear
