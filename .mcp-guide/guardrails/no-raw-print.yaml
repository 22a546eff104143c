rule: {file: AGENTS.md, says: 'Print through cli::output'}
message: Use `print` or `tell` from cli::output, or `tracing` in the server.
files: ['src/**/*.rs', '!src/build.rs']
syntax: {kind: macro_invocation, regex: '^(e?print(ln)?|dbg)!'}
examples:
  bad: ['fn f() { println!("{path}"); }']
  good: ['fn f() { print(format_args!("{path}")); }']
