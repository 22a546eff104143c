//! `check` as a gate: it raises no false alarm, and can be adopted on the first day. [SHARE-6] [SHARE-8]

use super::*;

const DEAD_LINK: &str = "Read [the notes](notes/gone.md).\n";
const NONE: [&str; 0] = [];

fn passes_strictly(sandbox: &Sandbox, options: &[&str]) -> bool {
    sandbox.run_in("shop", &[&["check", "--strict"], options].concat()).ok
}

#[test]
fn every_folder_of_ours_is_checked_from_the_top() {
    let sandbox = Sandbox::shop(&[
        ("web/.mcp-guide/config.yaml", "profiles: [rust"),
        ("api/.mcp-guide/guardrails/a.yaml", "text: a"),
    ]);
    let found = findings(&sandbox, &[]).join("\n");
    assert_has(
        found,
        &["error bad-project-file web/.mcp-guide/config.yaml", "error bad-guardrail api/.mcp-guide/guardrails/a.yaml"],
    );
    assert!(!passes_strictly(&sandbox, &[]));
}

#[test]
fn a_warning_about_the_person_s_own_file_is_shown_and_fails_no_gate() {
    let sandbox = Sandbox::shop(&[("src/a.rs", "")]);
    let rule = "---\nglobs: '*.py'\n---\nUse types.";
    sandbox.doc("context/python.md", rule);
    let checked = sandbox.run_in("shop", &["check", "--strict"]);
    assert!(checked.ok && checked.out.contains("python.md"), "{}", checked.out);
    sandbox.write("shop/.cursor/rules/python.mdc", rule);
    assert!(!passes_strictly(&sandbox, &[]));
}

#[test]
fn the_project_file_sets_a_finding_s_severity() {
    let sandbox = Sandbox::shop(&[("AGENTS.md", DEAD_LINK)]);
    for (severity, expected) in [
        ("error", &["error broken-reference AGENTS.md:1"][..]),
        ("warning", &["warning broken-reference AGENTS.md:1"]),
        ("off", &[]),
    ] {
        sandbox.write(FILE, format!("check: {{severity: {{broken-reference: {severity}}}}}"));
        assert_eq!(findings(&sandbox, &[]), expected);
        assert_eq!(sandbox.run_in("shop", &["check"]).ok, severity != "error");
    }
    for (typed, named) in [("broken-refrence: error", "broken-reference"), ("broken-reference: fatal", "warning")] {
        sandbox.write(FILE, format!("check: {{severity: {{{typed}}}}}"));
        assert_has(sandbox.run_in("shop", &["check"]).out, &["config.yaml:1", named]);
    }
}

#[test]
fn a_program_that_is_too_old_says_so_to_the_person_and_in_check() {
    let sandbox = Sandbox::shop(&[(".mcp-guide/config.yaml", "requires: '>=0.2'")]);
    assert_eq!(findings(&sandbox, &[]), NONE);
    sandbox.write(FILE, "requires: '>=99.1'");
    assert_eq!(findings(&sandbox, &[]), ["error bad-project-file .mcp-guide/config.yaml:1"]);
    let input = Agent::new(&sandbox, "shop").input("SessionStart", json!({}));
    let answer: Value =
        serde_json::from_str(&Output::of(&mut sandbox.command(&["hook", "claude-code"]), &input).out).unwrap();
    assert_has(&answer["systemMessage"], &["99.1", env!("CARGO_PKG_VERSION")]);
}

#[test]
#[ignore = "needs git"]
fn with_a_base_only_what_is_new_is_reported() {
    let sandbox = Sandbox::shop(&[("AGENTS.md", &format!("{DEAD_LINK}Read [the plan](plan.md).\n")), ("plan.md", "")]);
    commit(&sandbox, "shop");
    sandbox.git("shop", &["checkout", "-qb", "work"]);
    sandbox.write("shop/AGENTS.md", format!("# Moved down\n{}", sandbox.read("shop/AGENTS.md")));
    assert!(!passes_strictly(&sandbox, &[]) && passes_strictly(&sandbox, &["--base", "main"]));
    sandbox.git("shop", &["rm", "-q", "plan.md"]);
    assert_eq!(findings(&sandbox, &["--base", "main"]), ["warning broken-reference AGENTS.md:3"]);
    let unknown = sandbox.run_in("shop", &["check", "--base", "nowhere"]);
    assert!(!unknown.ok && unknown.err.contains("nowhere"), "{}", unknown.err);
}

#[test]
#[ignore = "needs git"]
fn a_path_that_git_shows_was_moved_is_stale() {
    let text = "Routes are in `src/api/routes.rb`.\nTables are in `src/db/tables.rb`.\nWe load `rails/rails.js`.\n";
    let sandbox = Sandbox::shop(&[("AGENTS.md", text), ("src/api/routes.rb", "a"), ("src/db/tables.rb", "b")]);
    commit(&sandbox, "shop");
    assert_eq!(findings(&sandbox, &[]), NONE);
    sandbox.git("shop", &["mv", "src", "lib"]);
    commit(&sandbox, "shop");
    assert_eq!(
        findings(&sandbox, &[]),
        ["warning broken-reference AGENTS.md:1", "warning broken-reference AGENTS.md:2"]
    );
}

#[test]
fn a_command_whose_script_or_target_is_gone_is_stale() {
    let text = "Run `npm run lint`.\nRun `npm run tidy`.\n\n```sh\nmake check\nmake polish\n```\n";
    let sandbox = Sandbox::shop(&[("AGENTS.md", text)]);
    assert_eq!(findings(&sandbox, &[]), NONE, "with no manifest nothing is known");
    sandbox.save("shop", &[("web/package.json", r#"{"scripts": {"lint": "x"}}"#), ("Makefile", "check:\n\ttrue\n")]);
    assert_eq!(
        findings(&sandbox, &[]),
        ["warning broken-reference AGENTS.md:2", "warning broken-reference AGENTS.md:6"]
    );
    sandbox.write("shop/Makefile", "%:\n\ttrue\n");
    assert_eq!(findings(&sandbox, &[]), ["warning broken-reference AGENTS.md:2"]);
}

#[test]
fn examples_skills_and_other_worktrees_raise_no_alarm() {
    let lines = |word: &str, bytes: usize| format!("A line about the {word}.\n").repeat(bytes / 22);
    let sandbox = Sandbox::shop(&[
        ("AGENTS.md", &format!("{DEAD_LINK}Link each page. Example: [Setup](guides/setup.md)\n")),
        ("api/AGENTS.md", &lines("api", 20_000)),
        ("web/AGENTS.md", &lines("web", 20_000)),
        (".agents/skills/moor/SKILL.md", "---\nname: moor\ndescription: Moors\n---\nMoor it."),
        (".agents/skills/moor/AGENTS.md", &lines("bay", 60_000)),
        (".claude/worktrees/one/AGENTS.md", DEAD_LINK),
    ]);
    sandbox.worktree("shop", "shop/.claude/worktrees/one");
    assert_eq!(findings(&sandbox, &[]), ["warning broken-reference AGENTS.md:1"]);
}

#[test]
fn front_matter_in_a_fence_or_without_its_opening_line_still_applies() {
    let sandbox = Sandbox::shop(&[
        (".github/instructions/ruby.instructions.md", "```instructions\n---\napplyTo: '**/*.rb'\n---\nFenced.\n```\n"),
        (".cursor/rules/ruby.mdc", "description: Ruby\nglobs: '*.rb'\n---\nUnopened.\n"),
        ("a.rb", ""),
    ]);
    let sent = Agent::new(&sandbox, "shop").write("b.rb");
    assert_has(&sent, &["Fenced.", "Unopened."]);
    assert_lacks(sent, &["applyTo", "description:", "```"]);
}

#[test]
fn a_key_that_no_format_knows_is_named() {
    let sandbox =
        Sandbox::shop(&[(".cursor/rules/a.mdc", "---\nalwaysApply: true\nauthor: me\nforbid: 'eval'\n---\nNo eval.")]);
    assert_eq!(findings(&sandbox, &[]), ["warning ignored-key .cursor/rules/a.mdc:4"]);
    assert_has(sandbox.run_in("shop", &["check"]).out, &["`forbid`", "guardrail"]);
}

#[test]
fn sarif_doubles_braces() {
    let sandbox = Sandbox::shop(&[(".cursor/rules/a.mdc", "---\nglobs: '**/*.{zz,yy}'\n---\nA.")]);
    assert_has(sandbox.run_in("shop", &["check", "--format", "sarif"]).out, &["*.{{zz,yy}}"]);
}

#[test]
fn each_schema_names_exactly_the_keys_that_its_file_takes() {
    let sandbox = Sandbox::shop(&[]);
    for (kind, file, start) in
        [("project", FILE, ""), ("guardrail", "shop/.mcp-guide/guardrails/a.yaml", "message: A\n")]
    {
        let schema: Value = serde_json::from_str(&sandbox.run(&["schema", kind]).out).unwrap();
        let keys = Vec::from_iter(schema["properties"].as_object().unwrap().keys().map(String::as_str));
        assert!(keys.len() > 8 && schema["additionalProperties"] == false, "{schema}");
        let is_unknown = |key: &str| {
            sandbox.write(file, format!("{}{key}: {{}}\n", if key == "message" { "" } else { start }));
            let told = sandbox.run_in("shop", &["check"]).out;
            told.lines().any(|line| {
                line.contains(&format!("`{key}`"))
                    && ["unknown", "not a key", "no key"].iter().any(|it| line.contains(it))
            })
        };
        assert!(is_unknown("quokka"), "{}", sandbox.run_in("shop", &["check"]).out);
        keys.iter().for_each(|key| assert!(!is_unknown(key), "{key}"));
        std::fs::remove_file(sandbox.path(file)).unwrap();
    }
}

/// The action's script, as a runner would run it.
#[test]
#[ignore = "needs git"]
fn the_action_fails_a_pull_request_for_what_it_adds() {
    let action = mcp_guide::for_checks::yaml::parse(include_str!("../../../action.yml")).unwrap().value;
    let script = action["runs"]["steps"][0]["run"].as_str().unwrap();
    let guardrail = "message: Leave it out.\ntext: forbidden\nexamples: {bad: [forbidden], good: [fine]}";
    let sandbox = Sandbox::shop(&[
        ("AGENTS.md", DEAD_LINK),
        (".mcp-guide/guardrails/word.yaml", guardrail),
        ("a.txt", "forbidden\n"),
    ]);
    commit(&sandbox, "shop");
    sandbox.git("shop", &["checkout", "-qb", "work"]);
    let run = |base: &str, strict: &str| {
        let mut bash = std::process::Command::new("bash");
        bash.args(["--noprofile", "--norc", "-eo", "pipefail", "-c", script]).current_dir(sandbox.path("shop"));
        let variables =
            [("BASE", base), ("STRICT", strict), ("PROGRAM", program()), ("RUNNER_TEMP", &sandbox.folder("runner"))];
        Output::of(bash.envs(variables).env("HOME", &sandbox.home), b"")
    };
    assert!(run("main", "true").ok);
    sandbox.write("shop/CLAUDE.md", DEAD_LINK.replace("gone", "lost"));
    assert!(!run("main", "true").ok && run("main", "false").ok);
    sandbox.write("shop/b.txt", "forbidden\n");
    let both = run("main", "true");
    assert_has(&both.out, &["::warning file=CLAUDE.md,line=1", "::error file=b.txt,line=1"]);
    assert_lacks(&both.out, &["a.txt", "AGENTS.md"]);
    assert!(!run("main", "false").ok);
    let without = run("", "true");
    assert!(!without.ok && without.out.contains("`base`"), "{}", without.out);
}

#[test]
fn a_path_that_git_ignores_in_some_package_is_not_broken() {
    let files = [("src/a.rb", ""), ("apps/tug/src/shared/a.rb", ""), (".gitignore", "apps/tug/src/shared/proto/")];
    let sandbox = Sandbox::shop(&files);
    sandbox.save("shop", &[("AGENTS.md", "See `src/shared/proto/`.\n\nSee `src/shared/wire/`.")]);
    assert_eq!(findings(&sandbox, &[]), ["warning broken-reference AGENTS.md:3"]);
}

#[test]
fn a_folder_that_holds_only_ignored_files_is_not_missing_from_a_fresh_clone() {
    for (file, line) in [(".gitignore", "/web/out/a.toml"), ("web/.gitignore", "out/a.toml")] {
        let sandbox = Sandbox::shop(&[("AGENTS.md", "See [it](web/out/).\nSee [it](web/gone/)."), (file, line)]);
        assert_eq!(findings(&sandbox, &[]), ["warning broken-reference AGENTS.md:2"]);
    }
}
