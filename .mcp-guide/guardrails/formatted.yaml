rule: {file: AGENTS.md, says: Run cargo fmt after you change Rust code}
message: Run `cargo fmt --all`.
files: ['*.rs']
run: ['cargo fmt', '.ci/run']
