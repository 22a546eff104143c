//! Rule files, and search.

mod guards;
mod order;
mod places;
mod readings;
mod spellings;

use crate::support::*;

/// A file, its text up to the marker, a path that it applies to, and one that it does not.
const SAMPLES: [(&str, &str, &str, Option<&str>); 17] = [
    ("AGENTS.md", "Write {{name}} as it is.\n", "any/file", None),
    ("pay/GEMINI.md", "", "pay/db/rows.go", Some("pay-ui/app.go")),
    (".claude/CLAUDE.md", "", "a.rs", None),
    (
        ".claude/rules/db/sql.md",
        "---\npaths:\n  - db/**/*.sql # views too\n  - **/*.ddl\n---\n",
        "db/seed.sql",
        Some("db/notes.txt"),
    ),
    (".claude/rules/ui.md", "---\npaths: **/*.{tsx,jsx}, theme/*.css\n---\n", "App.jsx", Some("theme/old/a.css")),
    (
        ".cursor/rules/ts.mdc",
        "---\ndescription: Types: how\nglobs: *.ts\nalwaysApply: false\n---\n",
        "a/b/c.ts",
        Some("c.tsx"),
    ),
    (
        ".cursor/rules/all.mdc",
        "---\ndescription: \nglobs: *.zig\nalwaysApply: true\n---\n---\nglobs: \n---\n",
        "a.c",
        None,
    ),
    ("web/.cursor/rules/own.mdc", "<!-- ours -->\n---\nglobs: src/*.js\n---\n", "web/src/a.js", Some("src/a.js")),
    (".cursorrules", "", "a", None),
    (".github/copilot-instructions.md", "", "a", None),
    (".github/instructions/go.instructions.md", "---\napplyTo: '**.go, docs/'\n---\n", "docs/a/b.md", Some("a.gox")),
    (".windsurf/rules/py.md", "---\ntrigger: glob\nglobs: tools/*.py\n---\n", "tools/a.py", Some("a.py")),
    (".devin/rules/on.md", "---\ntrigger: always_on\n---\n", "a", None),
    (
        ".kiro/steering/tf.md",
        "---\ninclusion: fileMatch\nfileMatchPattern: [\"*.tf\", '*.hcl']\n---\n",
        "x/a.hcl",
        Some("a.tfx"),
    ),
    (".clinerules/c.txt", "---\npaths: [\"*.c\", \"!vendor/**\"]\n---\n", "src/a.c", Some("vendor/a.c")),
    ("[id]/.clinerules", "---\npaths: [\"*.h\"]\n---\n", "[id]/a.h", Some("i/a.h")),
    (".kiro/steering/plain.md", "---\n\nA rule, not a key.\n\n---\n", "a", None),
];

fn repository() -> (Sandbox, Client) {
    let sandbox = Sandbox::new();
    let client = sandbox.stdio(MODERN, &[]).bound(&sandbox.folder("repo"));
    (sandbox, client)
}

/// What `get_rules` answers in this root of the sandbox.
fn answer(sandbox: &Sandbox, root: &str, paths: &[&str]) -> Value {
    sandbox.stdio(MODERN, &[]).bound(&sandbox.path(root)).call("get_rules", json!({"paths": paths}))
}

#[track_caller]
fn rules(client: &mut Client, path: &str) -> String {
    client.text("get_rules", json!({"paths": [path]}))
}

/// [RULE-1] [RULE-4] [DOC-4]
#[test]
fn each_format_applies_where_its_author_meant_however_it_was_saved() {
    let (sandbox, mut client) = repository();
    for (file, head, applies, not) in SAMPLES {
        for saved in saved_variants(&format!("{head}Mind the café.\n")) {
            sandbox.write(&format!("repo/{file}"), saved);
            let text = rules(&mut client, applies);
            assert_has(&text, &[&format!("--- {file} ("), "Mind the café."]);
            assert_lacks(&text, &["globs:", "paths:", "\r"]);
            assert_eq!(text.contains("{{name}}"), head.contains("{{name}}"));
            not.into_iter().for_each(|path| assert_lacks(rules(&mut client, path), &["café"]));
        }
        std::fs::remove_file(sandbox.path(&format!("repo/{file}"))).unwrap();
    }
}

/// [RULE-4]
#[test]
#[cfg(unix)]
fn each_text_comes_once_with_the_most_specific_last_and_the_rest_on_request() {
    let (sandbox, mut client) = repository();
    sandbox.write("repo/src/pay/AGENTS.md", "fourth");
    sandbox.write("repo/AGENTS.md", "first");
    sandbox.write("repo/CLAUDE.md", "@AGENTS.md @docs/more.md `@code.md` @someone");
    sandbox.write("repo/docs/more.md", "second @../CLAUDE.md");
    sandbox.write("repo/code.md", "never");
    std::os::unix::fs::symlink("AGENTS.md", sandbox.path("repo/GEMINI.md")).unwrap();
    sandbox.doc("lang/house.md.mustache", "---\nglobs: *.rs\n---\nthird in {{project.name}}");
    sandbox.write("repo/.cursor/rules/release.mdc", "---\ndescription: How to release\n---\nTag it.");
    sandbox
        .write("repo/far/.agents/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: >-\n  Tidy\n  up\n---\nSweep.");
    sandbox.write("repo/.kiro/steering/odd.md", "---\ninclusion: sometimes\n---\nnever");
    let envelope = client
        .call("get_rules", json!({"paths": ["src/pay/a.rs", sandbox.path("repo/src/pay/b.rs"), "src\\pay\\c.rs"]}));
    let text = envelope["value"].as_str().unwrap();
    assert_eq!(text.matches("first").count(), 1, "{text}");
    assert!(["second", "third in repo", "fourth"].map(|word| text.find(word).unwrap()).is_sorted(), "{text}");
    assert_has(text, &["release (.cursor/rules/release.mdc): How to release", "matches **/*.rs"]);
    assert_lacks(text, &["never", "Tag it."]);
    assert_has(&envelope["message"], &["odd.md", "sometimes"]);
    assert_has(client.text("get_rules", json!({"names": ["release", "tidy"]})), &["Tag it.", "Sweep."]);
    client.fails("get_rules", json!({"names": ["code.md"]}), "not_found");
}

/// [RULE-1]
#[test]
#[cfg(unix)]
fn nothing_ignored_or_outside_the_root_is_read() {
    let (sandbox, mut client) = repository();
    sandbox.write("outside/AGENTS.md", "hush");
    sandbox.write("repo/.gitignore", "vendor/\n.env\n");
    for file in ["vendor/lib/AGENTS.md", ".env", ".git/config", "src/main.rs"] {
        sandbox.write(&format!("repo/{file}"), "---\nalwaysApply: true\n---\nhush");
    }
    sandbox.write("repo/CLAUDE.md", "@.env @.git/config @../outside/AGENTS.md @~/outside/AGENTS.md");
    for (target, link) in [("../outside/AGENTS.md", "AGENTS.md"), ("../outside", "linked"), (".env", "GEMINI.md")] {
        std::os::unix::fs::symlink(target, sandbox.path(&format!("repo/{link}"))).unwrap();
    }
    let envelope = client.call("get_rules", json!({"paths": ["vendor/lib/a.js", "linked/a.js"]}));
    assert_lacks(&envelope, &["hush"]);
    assert_has(&envelope["message"], &["AGENTS.md: it leads outside", "@.env"]);
    assert_eq!(client.ok("search_content", json!({"query": "hush"})), json!([]));
    client.fails("read_resource", json!({"uri": "guide://@rules/src/main.rs"}), "not_found");
    for path in ["../outside/a", "/etc/passwd", &sandbox.path("repo-two/a"), "~/a"] {
        client.fails("get_rules", json!({"paths": [path]}), "validation_error");
    }
}

/// [RULE-2]
#[test]
fn only_the_docroot_is_used_on_http_without_the_folder_or_after_a_wrong_answer() {
    let sandbox = Sandbox::new();
    sandbox.write("repo/AGENTS.md", "from the repository");
    sandbox.doc("lang/house.md", "---\nglobs: ['*.rs']\n---\nfrom the docroot");
    let (server, root, mut denied) = (sandbox.http(&[]), sandbox.path("repo"), sandbox.stdio(MODERN, &[]));
    let probe = denied.probed(&root);
    assert_has(rules(&mut denied, "a.rs"), &["from the repository"]);
    denied.ok("send_file_content", json!({"path": probe, "content": "unreadable"}));
    for mut client in [denied, server.client(MODERN).bound(&root), sandbox.stdio(MODERN, &[]).bound("/not/here")] {
        let envelope = client.call("get_rules", json!({"paths": ["a.rs"]}));
        assert_has(&envelope, &["from the docroot", "Only the docroot was used"]);
        assert_lacks(envelope, &["from the repository"]);
    }
    assert_has(rules(&mut sandbox.stdio(MODERN, &[]).verified(&root), "a.rs"), &["from the repository"]);
}

/// [RULE-3]
#[test]
fn a_worktree_starts_as_a_copy_of_its_main_checkout() {
    let (sandbox, mut main) = repository();
    main.category("ours");
    sandbox.checkout("repo");
    sandbox.worktree("repo", "fix");
    for name in ["fix", "remote"] {
        sandbox.write(&format!("{name}/.git"), format!("gitdir: {}\n", sandbox.path("repo/.git/worktrees/fix")));
    }
    let mut worktree = sandbox.stdio(HANDSHAKE, &[]);
    assert_has(worktree.call("set_project", json!({"path": sandbox.path("fix")})), &["\"ours\"", "worktree"]);
    worktree.category("its-own");
    assert_lacks(main.ok("get_project", json!({})), &["its-own"]);
    assert_lacks(
        sandbox.http(&[]).client(MODERN).call("set_project", json!({"path": sandbox.path("remote")})),
        &["\"ours\""],
    );
}

#[test]
fn search_ranks_follows_edits_and_takes_any_text() {
    let (sandbox, mut client) = repository();
    sandbox.doc("context/strong.md", "Quokka migrations: migrate each quokka twice.");
    sandbox.doc("context/weak.md", format!("{} One quokka.", "Filler words. ".repeat(50)));
    sandbox.doc("context/hidden.md", "---\nrequires-workflow: true\n---\nquokka");
    sandbox.write("repo/pay/AGENTS.md", "Wombats are paid on Fridays.");
    let mut found = |query: &str| {
        Vec::from_iter(
            client
                .ok("search_content", json!({"query": query}))
                .as_array()
                .unwrap()
                .iter()
                .map(|hit| hit["uri"].as_str().unwrap().to_owned()),
        )
    };
    assert_eq!(found("QUOKKAS"), ["guide://context/strong.md", "guide://context/weak.md"]);
    sandbox.doc("context/strong.md", "Numbat migrations: migrate each numbat twice.");
    assert_eq!(
        (found("quokka"), found("numbat")),
        (vec!["guide://context/weak.md".into()], vec!["guide://context/strong.md".into()])
    );
    for query in ["", "\"", "*", "a AND (", "title:x NEAR/", "-^", "\0", "'; DROP TABLE docs", &"word ".repeat(5000)] {
        found(query);
    }
    let uri = found("wombat").remove(0);
    assert_eq!(client.ok("read_resource", json!({"uri": uri})), "Wombats are paid on Fridays.");
}
