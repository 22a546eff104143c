- id: mcp-guide-check
  name: mcp-guide check
  description: Checks rule files, the project file and packs, with the mcp-guide on your PATH.
  entry: mcp-guide check --strict
  language: system
  pass_filenames: false
  # Moving any file can break a rule's glob or reference.
  always_run: true
