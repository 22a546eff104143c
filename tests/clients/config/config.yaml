feature_flags: {mcp-skills: true}
