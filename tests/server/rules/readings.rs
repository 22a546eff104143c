//! Rule files as their authors meant them.

use super::*;

#[track_caller]
fn assert_silent(client: &mut Client, path: &str) -> String {
    let envelope = client.call("get_rules", json!({"paths": [path]}));
    assert_eq!(envelope["message"], Value::Null);
    envelope["value"].as_str().unwrap().into()
}

/// [RULE-1]
#[test]
fn rule_files_that_git_ignores_are_served_from_their_usual_places() {
    let (sandbox, mut client) = repository();
    sandbox.write("repo/.gitignore", "AGENTS.md\n.cursor/rules/\n.claude\n*.local.md\n");
    sandbox.write("repo/AGENTS.md", "Generated");
    sandbox.write("repo/pay/AGENTS.md", "Nested");
    sandbox.write("repo/.cursor/rules/a.mdc", "---\nglobs: *.rs\n---\nScoped");
    sandbox.write("repo/.claude/rules/b.md", "Always");
    sandbox.write("repo/CLAUDE.md", "Team @AGENTS.md");
    sandbox.write("repo/CLAUDE.local.md", "Mine");
    let text = assert_silent(&mut client, "pay/a.rs");
    assert_has(&text, &["Generated", "Nested", "Scoped", "Always"]);
    assert!(text.find("Team").unwrap() < text.find("Mine").unwrap());
    assert_has(client.ok("search_content", json!({"query": "nested"})), &["pay/AGENTS.md"]);
}

#[test]
fn each_tool_s_own_conventions_hold() {
    let (sandbox, mut client) = repository();
    for (file, text) in [
        (".clinerules/workflows/release.md", "Never: publish now."),
        (".clinerules/hooks/a.md", "Never"),
        (".clinerules/skills/a/SKILL.md", "Never"),
        (".cline/rules/a.md", "Cline's"),
        ("AGENTS.md", "Never: replaced"),
        ("AGENTS.override.md", "Override"),
        ("pay/AGENTS.md", "Kept"),
        ("pay/AGENTS.override.md", "\n"),
        (".kiro/steering/api.md", "See #[[file:api/spec.yaml]] and `#[[file:code.md]]`."),
        ("api/spec.yaml", "openapi: 3"),
        ("code.md", "Never"),
        (".github/instructions/a.instructions.md", "---\napplyTo: '**'\nexcludeAgent: coding-agent\n---\nNever"),
        (".github/instructions/b.instructions.md", "---\napplyTo: '**'\nexcludeAgent: [code-review]\n---\nFor us"),
    ] {
        sandbox.write(&format!("repo/{file}"), text);
    }
    let text = assert_silent(&mut client, "pay/a.rs");
    assert_has(&text, &["Cline's", "Override", "Kept", "openapi: 3", "For us"]);
    assert_lacks(text, &["Never"]);
    let told = sandbox.run(&["explain", "a.rs", "--project", "repo"]).out;
    assert_has(told, &["AGENTS.override.md replaces it", "`excludeAgent`"]);
}

#[test]
fn a_root_inside_a_repository_has_the_rules_above_it() {
    let sandbox = Sandbox::new();
    sandbox.checkout("repo");
    sandbox.write("AGENTS.md", "Never: above the top");
    sandbox.write("repo/AGENTS.md", "first");
    sandbox.write("repo/apps/AGENTS.md", "second");
    sandbox.write("repo/apps/web/AGENTS.md", "third");
    sandbox.write("repo/.cursor/rules/web.mdc", "---\nglobs: apps/web/src/**\n---\nfourth");
    sandbox.write("repo/.cursor/rules/top.mdc", "---\nglobs: src/**\n---\nNever");
    let mut client = sandbox.stdio(MODERN, &[]).bound(&sandbox.path("repo/apps/web"));
    let text = assert_silent(&mut client, "src/a.ts");
    assert!(["first", "second", "third", "fourth"].map(|word| text.find(word).unwrap()).is_sorted(), "{text}");
    assert_has(&text, &["--- ../../AGENTS.md (", "--- AGENTS.md ("]);
    assert_lacks(text, &["Never"]);
    let uri = client.ok("search_content", json!({"query": "second"}))[0]["uri"].take();
    assert_eq!(client.ok("read_resource", json!({"uri": uri})), "second");

    sandbox.write("repo/.gitignore", "scratch/");
    sandbox.write("repo/scratch/AGENTS.md", "Its own");
    let text = rules(&mut sandbox.stdio(MODERN, &[]).bound(&sandbox.path("repo/scratch")), "a");
    assert!(text.contains("Its own") && !text.contains("first"), "{text}");
}

#[test]
#[cfg(unix)]
fn a_path_may_be_spelt_through_a_link_or_not() {
    let sandbox = Sandbox::new();
    sandbox.write("repo/.cursor/rules/a.mdc", "---\nglobs: src/*.rs\n---\nFound");
    sandbox.folder("repo/src");
    sandbox.link("repo", "link");
    sandbox.link("src", "repo/alias");
    let root = sandbox.path("link");
    for mut client in [sandbox.stdio(MODERN, &[]).bound(&root), sandbox.stdio(MODERN, &[]).verified(&root)] {
        for path in [&sandbox.path("repo/src/a.rs"), &sandbox.path("link/src/a.rs"), "alias/a.rs"] {
            assert_has(rules(&mut client, path), &["Found"]);
        }
    }
}

#[test]
fn imports_are_read_as_commonmark() {
    let (sandbox, mut client) = repository();
    sandbox.write("repo/a.md", "Imported");
    sandbox.write("repo/a b.md", "Imported");
    let imports = ["@a\\ b.md", "**@a.md**", "_@a.md_", "(see @a.md).", "@\"a b.md\"", "@a.md#part", "[@a.md](a.md)"];
    let texts = ["`` `@a.md` ``", "````\n```\n@a.md\n```\n````", "<!-- @a.md -->", "x <!--\n@a.md -->", "    @a.md"];
    let prose = ["Import from @/components", "@/components/Button.tsx", "Use @~/utils", "me@a.md", "@someone"];
    for text in imports.iter().chain(&texts).chain(&prose) {
        sandbox.write("repo/CLAUDE.md", text);
        assert_eq!(assert_silent(&mut client, "x").contains("Imported"), imports.contains(text), "{text}");
    }
    sandbox.write("repo/CLAUDE.md", "@later/b.md");
    assert_lacks(rules(&mut client, "x"), &["Late"]);
    sandbox.write("repo/later/b.md", "Late");
    assert_has(rules(&mut client, "x"), &["Late"]);
}

#[test]
fn globs_match_what_was_meant() {
    let (sandbox, mut client) = repository();
    for (glob, applies, not) in [
        ("app/[id]/**", "app/[id]/page.tsx", "app/new/page.tsx"),
        ("app/[[...slug]]/*.tsx", "app/[[...slug]]/page.tsx", "app/x/page.tsx"),
        ("app/[user-id]/**", "app/[user-id]/a", "app/u/a"),
        ("*.[ch]", "a.h", "a.o"),
        ("src/api", "src/api/v1/a.rs", "src/api2/a.rs"),
        ("src\\**\\*.cs", "src/a/b.cs", "b.cs"),
        ("*.erb|*.haml", "views/a.haml", "a.rb"),
        ("*.erb\\|*.haml", "a.erb", "a.rb"),
        ("*.ts *.js; *.mjs", "a.js", "a.rs"),
        ("src/*.@(js|ts)", "src/a.ts", "src/a.rs"),
        ("*.{ts, tsx}", "a.tsx", "a.js"),
        ("src/**", "src/", "lib/"),
        ("src/db/*.sql", "src/", "src/api/"),
    ] {
        sandbox.write("repo/.cursor/rules/a.mdc", format!("---\nglobs: {glob}\n---\nFound"));
        assert!(assert_silent(&mut client, applies).contains("Found"), "{glob}");
        assert!(!rules(&mut client, not).contains("Found"), "{glob}");
    }
    sandbox.write("repo/.cursor/rules/a.mdc", "---\nglobs: *.rs\n---\nFound");
    assert_has(&client.call("get_rules", json!({"paths": ["src/"]}))["message"], &["a.mdc", "give the files"]);
    sandbox.write("repo/.claude/rules/b.md", "---\npaths: [\"x [1/**\", \"src/**\", \"+(a|b)\"]\n---\nSound");
    assert_has(client.call("get_rules", json!({"paths": ["src/a"]})), &["Sound", "x [1/**", "extended"]);
}

#[test]
#[cfg(unix)]
fn a_repository_s_skills_are_listed_once_and_can_be_used() {
    let (sandbox, mut client) = repository();
    let tidy = "---\nname: tidy\ndescription: Tidy up\n---\nSweep.";
    sandbox.write("repo/.agents/skills/tidy/SKILL.md", tidy);
    sandbox.write("repo/.cursor/skills/tidy/SKILL.md", tidy);
    sandbox
        .write("repo/.gemini/skills/ship/SKILL.md", "---\ndescription: Ship\ndisable-model-invocation: true\n---\nGo.");
    sandbox.link("../.agents/skills", "repo/.claude/skills");
    for listed in [rules(&mut client, "a"), client.text("list_skills", json!({}))] {
        assert_eq!((listed.matches("Tidy up").count(), listed.contains("Ship")), (1, false), "{listed}");
    }
    assert_lacks(client.ok("search_content", json!({"query": "ship"})), &["ship/SKILL.md"]);
    assert_eq!(client.ok("use_skill", json!({"skill": "tidy"})), "Sweep.");
    assert_eq!(client.ok("read_resource", json!({"uri": "guide://$tidy"})), "Sweep.");
    assert_eq!(client.ok("use_skill", json!({"skill": "ship"})), "Go.", "a person may still ask for it");
}

#[test]
fn a_list_in_a_text_is_read_as_a_list_or_refused() {
    let (sandbox, mut client) = repository();
    sandbox.write("repo/.cursor/rules/a.mdc", "---\nglobs: *.rb\n---\nRuby");
    for paths in ["['a.rb', 'b.js']", "['a.rb']", "[a.rb, b.js]", "[id]/a.rb"] {
        assert_has(client.ok("get_rules", json!({"paths": paths})), &["Ruby"]);
    }
    client.fails("get_rules", json!({"paths": "['a.rb', 'b.js'"}), "validation_error");
    assert_has(&client.call("get_rules", json!({"paths": "a.rb, b.js"}))["message"], &["one path"]);
}

/// [HOST-5]
#[test]
#[cfg_attr(windows, ignore = "names ignore case there")]
fn a_rule_file_that_is_not_served_is_named() {
    let (sandbox, mut client) = repository();
    sandbox.write("repo/.gitignore", "vendor/\n");
    let files = ["agents.md", ".Cursor", ".github/instructions/go.md", ".claude/Rules", "vendor/lib/AGENTS.md"];
    for file in files.into_iter().chain(["docs/agents.md"]) {
        sandbox.write(&format!("repo/{file}{}", if file.ends_with(".md") { "" } else { "/a.md" }), "Never");
    }
    let served = client.call("get_rules", json!({"paths": ["vendor/lib/a.js", "docs/a.md"]})).to_string();
    let (explained, checked) = (sandbox.run(&["explain", "a", "--project", "repo"]), sandbox.run(&["check", "repo"]));
    assert!(checked.ok);
    for told in [served, explained.out, checked.out] {
        assert_has(&told, &files);
        assert_lacks(told, &["Never", "docs/agents.md"]);
    }
}
