//! The commands for people.

use crate::support::*;

#[test]
fn get_prints_what_an_agent_gets_and_stores_nothing() {
    let sandbox = Sandbox::new();
    let printed = sandbox.run(&["get", "guidelines", "--project", &sandbox.folder("shop")]);
    assert!(printed.ok && !sandbox.home.join("config").exists());
    assert_eq!(printed.out, sandbox.stdio(MODERN, &[]).bound(&sandbox.path("shop")).content("guidelines"));
    for (arguments, complaint) in [
        (&["get", "nothing"][..], "no category"),
        (&["--no-such"], "--no-such"),
        (&["serve"], "neither a command"),
        (&["verfy"], "did you mean `verify`"),
    ] {
        let failed = sandbox.run(arguments);
        assert!(!failed.ok && failed.out.is_empty());
        assert_has(failed.err, &[complaint]);
    }
    assert_eq!(sandbox.run(&["-V"]).out, format!("mcp-guide, version {}\n", env!("CARGO_PKG_VERSION")));
    let unset = ["MG_USE_PWD", "MG_LOG_LEVEL", "MG_JOURNAL", "MG_STORE"].map(|name| (name, ""));
    assert!(sandbox.command(&[]).envs(unset).output().unwrap().status.success(), "an empty variable is an unset one");
    assert_has(sandbox.run(&["completions", "bash"]).out, &["install"]);
}

/// [DOC-1]
#[test]
fn eject_copies_a_file_once() {
    let sandbox = Sandbox::new();
    assert!(sandbox.run(&["eject", "lang/go"]).ok);
    assert_has(sandbox.read("config/docs/lang/go.md"), &["goroutine"]);
    sandbox.doc("lang/go.md", "Mine");
    assert!(!sandbox.run(&["eject", "lang/go.md"]).ok && !sandbox.run(&["eject", "../x"]).ok);
    assert_eq!(sandbox.run(&["get", "lang/go"]).out, "Mine\n");
}

#[test]
fn check_names_each_fault_with_its_line_and_a_fix() {
    let sandbox = Sandbox::new();
    let shop = Sandbox::identity(&sandbox.folder("shop"));
    let entry = format!(
        "  {}:\n    hash: {}\n    categories:\n      notes:\n        patterns: [stlye]\n    collections:\n      all:\n        categories: [ntoes]\n",
        shop.key(),
        shop.hash
    );
    sandbox.write("config/config.yaml", format!("projects:\n{entry}  old: {{}}\n"));
    sandbox.doc("notes/style.md", "---\ntype: x\na: b: c\n---\n");
    sandbox.doc("notes/open.mustache", "one\n{{#a}}\n");
    sandbox.doc("notes/parts.mustache", "---\nincludes: [gone]\n---\n{{>other}}\n");
    sandbox.write("shop/.cursor/rules/a.mdc", "---\ndescription: d\nglobs: *.zig\n---\nA rule.");
    sandbox.write("shop/.cursor/rules/b.mdc", "---\nglobs: src/{a\n---\n");
    let checked = sandbox.run(&["check", "shop", "--json"]);
    let found: Vec<Value> = serde_json::from_str(&checked.out).unwrap();
    let places = Vec::from_iter(found.iter().map(|one| {
        format!(
            "{}:{} {}",
            one["file"].as_str().unwrap().rsplit(['/', '\\']).next().unwrap(),
            one["line"],
            one["severity"].as_str().unwrap()
        )
    }));
    let expected = [
        "config.yaml:6 warning",
        "config.yaml:9 error",
        "config.yaml:10 warning",
        "open.mustache:2 error",
        "parts.mustache:2 error",
        "parts.mustache:4 error",
        "style.md:3 error",
        "a.mdc:3 warning",
        "b.mdc:2 error",
    ];
    assert_eq!(places, expected);
    assert!(!checked.ok && found.iter().all(|one| one["fix"] != ""));
    let text = sandbox.run(&["check", "shop"]).out;
    assert_has(&text, &["Did you mean `style`?", "Did you mean `notes`?", "6 errors, 3 warnings"]);
    assert_lacks(text, &["\x1b"]);
    sandbox.write("config/config.yaml", "a: 1\nb: c: d\n");
    assert_has(sandbox.run(&["check", "shop"]).out, &["config/config.yaml:2: error"]);
}

#[test]
fn explain_says_why_a_rule_applies_or_does_not() {
    let sandbox = Sandbox::new();
    sandbox.write("shop/AGENTS.md", "Twelve bytes");
    sandbox.write("shop/web/AGENTS.md", "Web");
    sandbox.write("shop/.cursor/rules/ts.mdc", "---\nglobs: *.ts\n---\nTypes");
    let told = sandbox.run(&["explain", "src/new.rs", "--project", "shop"]).out;
    let (applies, others) = told.split_once("These don't").unwrap();
    sandbox.checkout("shop");
    let from_inside =
        sandbox.command(&["explain", "../src/new.rs"]).current_dir(sandbox.path("shop/web")).output().unwrap();
    assert_eq!(String::from_utf8(from_inside.stdout).unwrap(), told);
    assert_has(applies, &["AGENTS.md (12 bytes): always applies"]);
    assert_has(
        others,
        &["ts.mdc (5 bytes): its globs don't select this path: **/*.ts", "web/AGENTS.md (3 bytes): it is for web/"],
    );
}
