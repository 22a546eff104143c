rule: {file: AGENTS.md, says: Never edit spec/traceability.md by hand}
message: Run `cargo run -p mcp-guide-model -- update`.
files: [spec/traceability.md]
change: [edit]
by-hand: true
