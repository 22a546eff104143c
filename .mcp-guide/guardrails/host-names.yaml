rule: {file: AGENTS.md, says: Only src/hosts and src/rules know a host's name}
message: Add a fact to `Facts` or `Hooks` in src/hosts/facts.rs, and ask for that.
files: ['src/**/*.rs', '!src/hosts/**', '!src/rules/**']
text: '"(claude-code|codex|gemini|opencode|copilot|cursor|vscode)" *(=>|==)|== *"(claude-code|codex|gemini|opencode|copilot|cursor|vscode)"'
examples:
  bad: ['if host.name == "codex" {}', 'match name { "gemini" => 1 }']
  good: ['if hooks.ends_subagents {}', 'arguments.get("cursor")']
