- id: mcp-guide-check
  name: mcp-guide check
  description: Checks rule files, the project file and packs, with the mcp-guide on your PATH.
  entry: mcp-guide check --strict
  language: system
  pass_filenames: false
  # Moving any file can break a rule's glob or reference.
  always_run: true
- id: mcp-guide-verify
  name: mcp-guide verify
  description: Holds what is staged against the repository's guardrails, with the mcp-guide on your PATH.
  entry: mcp-guide verify --staged
  language: system
  pass_filenames: false
  # A commit that only deletes can break a guardrail too.
  always_run: true
