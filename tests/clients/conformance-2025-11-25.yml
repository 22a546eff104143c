# What the conformance suite can't pass here, and why. Every other scenario must pass.
server:
  # These call a fixture tool, prompt or resource by name, and none ships.
  - tools-call-simple-text
  - tools-call-image
  - tools-call-audio
  - tools-call-embedded-resource
  - tools-call-mixed-content
  - tools-call-error
  - tools-call-with-progress
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  - prompts-get-simple
  - prompts-get-with-args
  - prompts-get-embedded-resource
  - prompts-get-with-image
  - completion-complete
  - resources-subscribe
  - resources-unsubscribe
  - json-schema-2020-12
  - tools-call-with-logging
  - tools-call-sampling
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  - server-sse-polling:server-sse-disconnect-resume
  # Logging is not offered (MCP-7).
  - logging-set-level
