rule: {file: AGENTS.md, says: A change to a machine comes with its table in spec/ or its property in model/}
message: If this changes a rule, change its row in spec/ and its property in model/.
level: remind
files: ['src/machine/*.rs']
with: ['spec/*.md', 'model/**']
