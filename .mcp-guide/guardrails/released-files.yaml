rule: {file: AGENTS.md, says: Never change a file that a release stored}
message: These show that users' files still open. Change the code, or add a migration.
files: ['tests/server/released/fixtures/**']
change: [edit, delete]
