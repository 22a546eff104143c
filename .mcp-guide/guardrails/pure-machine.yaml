rule: {file: AGENTS.md, says: A transition has no cfg and no panic}
message: Give every case a value, and make limits values of the state or the event.
files: ['src/machine/*.rs']
syntax:
  any:
    - pattern: $X.unwrap()
    - pattern: $X.expect($$$)
    - {kind: macro_invocation, regex: '^(panic|unreachable|todo|unimplemented|assert|assert_eq|cfg)!'}
    - {kind: attribute_item, regex: '^#\[cfg'}
examples:
  bad: ['fn f() { a.unwrap(); }', 'fn f() { unreachable!() }', '#[cfg(unix)] fn f() {}']
  good: ['fn f() { a.unwrap_or(0); }', '#[derive(Clone)] struct A;']
