version: 1
guardrails: [git-safety, secrets, lock-files, skipped-tests, lint-suppressions]
