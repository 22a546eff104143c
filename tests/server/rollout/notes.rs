//! What `init`, `install`, `uninstall` and `doctor` tell the person, and only when it is so.

use super::*;

fn told(sandbox: &Sandbox, words: &str) -> String {
    let output = run_with(sandbox, "shop", &[], &Vec::from_iter(words.split(' ')));
    output.out + &output.err
}

#[test]
fn a_dry_run_shows_exactly_what_is_new_and_where() {
    let added = |text: &str| {
        let told = told(&Sandbox::shop(&[(".cursor/mcp.json", text)]), "install cursor --no-hooks --dry-run");
        told.split_once(" would get, ").expect(&told).1.to_owned()
    };
    let entry = |program: &str, arguments: &str| {
        format!(r#"{{"mcpServers":{{"guide":{{"command":"{program}","args":[{arguments}]}}}},"key":"hunter2"}}"#)
    };
    let one_line = added(&entry("mcp-guide", r#""--fit-host""#));
    assert_eq!(one_line, "from line 1:\n, \"--inline-instructions\"\n");
    let longer = entry("/a/long/way/to/mcp-guide", r#""--inline-instructions","--fit-host""#);
    assert_eq!(added(&longer.replace(':', ":\n")), "from line 4:\n\"mcp-guide\",\"args\":\n");
}

#[test]
fn install_names_ignored_files_and_the_path_only_for_a_project() {
    let sandbox = Sandbox::new();
    sandbox.checkout(".");
    sandbox.write(".gitignore", ".cursor/");
    let notes = ["Git ignores these", "not on your PATH"];
    assert_has(sandbox.run(&["install", "cursor"]).out, &notes);
    assert_lacks(sandbox.run(&["install", "cursor", "--user"]).out, &notes);
}

#[test]
fn only_init_speaks_of_narrowing_a_server_and_only_of_one_that_was_there() {
    let sandbox = Sandbox::shop(&[]);
    for words in ["install cursor", "install cursor", "init codex"] {
        assert_lacks(told(&sandbox, words), &["now has `--tools reader`"]);
    }
}

#[test]
fn uninstall_says_that_there_is_nothing_only_then() {
    let sandbox = Sandbox::shop(&[]);
    told(&sandbox, "install cursor");
    assert_lacks(told(&sandbox, "uninstall cursor"), &["nothing of ours"]);
    sandbox.write("shop/.cursor/mcp.json", r#"{"mcpServers": {"guide": {"command": "uvx", "args": ["mcp-guide"]}}}"#);
    assert_has(told(&sandbox, "uninstall cursor"), &["The server stays"]);
}

#[test]
fn the_pointer_is_a_paragraph_of_its_own_or_the_whole_file() {
    for (text, start) in [("", "Before you"), ("\n\n", "Before you"), ("Ours.", "Ours.\n\nBefore you")] {
        let sandbox = Sandbox::shop(&[("AGENTS.md", text)]);
        told(&sandbox, "install cursor --pointer");
        assert!(sandbox.read("shop/AGENTS.md").starts_with(start), "{text:?}");
    }
}

#[test]
fn init_in_a_subfolder_is_refused_only_where_it_would_hide_packs() {
    let sandbox = with_house(&[("AGENTS.md", "Be brief.")]);
    sandbox.save("shop", &[(".mcp-guide/config.yaml", "version: 1\n"), ("api/a", ""), ("web/a", "")]);
    assert_has(told(&sandbox, "init cursor --project api"), &["Commit these files"]);
    add(&sandbox, &[]);
    assert_has(told(&sandbox, "init cursor --project web"), &["would hide the packs"]);
}

#[test]
fn init_gives_the_heaviest_rules_only_where_they_are_not_the_usual_ones() {
    let sandbox = Sandbox::shop(&[("AGENTS.md", "Be brief."), ("a", ""), ("b", "")]);
    let weight = || told(&sandbox, "init --dry-run").lines().find(|line| line.contains("weigh 9 b")).map(String::from);
    assert_lacks(weight().unwrap(), &["at most"]);
    sandbox.save("shop", &[("web/AGENTS.md", "Be kind."), ("web/a", "")]);
    assert_has(weight().unwrap(), &["at most 17 bytes, as for web/"]);
}

#[test]
fn init_speaks_of_the_path_and_of_drafting_only_where_a_host_needs_them() {
    let notes = ["not on your PATH", "Next, have"];
    let init = |files, hosts: &[&str]| Sandbox::shop(files).run(&[&["init", "--project=shop"], hosts].concat()).out;
    assert_has(init(&[], &["claude-code"]), &notes);
    assert_lacks(init(&[], &[]), &notes);
    assert_lacks(init(&[(".mcp-guide/guardrails/a.yaml", "message: m\ntext: a")], &["claude-code"]), &notes[1..]);
}

#[test]
fn an_installed_host_joins_those_of_the_repository_only_if_it_reads_a_file_there() {
    let hosts = |files| run_with(&Sandbox::shop(files), "shop", &["codex", "gemini"], &["init"]).out;
    assert_has(hosts(&[("CLAUDE.md", "A")]), &["Hosts: claude-code ("]);
    assert_has(hosts(&[("CLAUDE.md", "A"), ("AGENTS.md", "B")]), &["Hosts: claude-code, codex ("]);
}

#[test]
fn doctor_lists_a_host_for_any_one_sign_of_it() {
    let doctor = |files: &[(&str, &str)], hosts| run_with(&Sandbox::shop(files), "shop", hosts, &["doctor"]).out;
    let server = r#"{"mcpServers": {"guide": {"command": "mcp-guide"}}}"#;
    assert_has(doctor(&[(".cursor/mcp.json", server)], &[]), &["\ncursor\n", "hooks: not registered"]);
    assert_has(doctor(&[("../.cursor/mcp.json", "{}")], &[]), &["\ncursor\n", "server: not registered"]);
    assert_has(doctor(&[], &["codex"]), &["\ncodex\n", "server: not registered"]);
    let only_hooks = doctor(&[], &["pi"]);
    assert!(only_hooks.contains("hooks: not registered") && !only_hooks.contains("server:"), "{only_hooks}");
}

#[test]
fn doctor_tries_the_program_that_the_persons_own_hooks_name() {
    for host in ["claude-code", "opencode"] {
        let sandbox = Sandbox::shop(&[]);
        told(&sandbox, &format!("install {host} --user"));
        let doctor = || Output::of(sandbox.command(&["doctor"]).current_dir(sandbox.path("shop")), b"").out;
        assert_has(doctor(), &["registered, and they answer"]);
        std::fs::remove_file(sandbox.path("bin/mcp-guide")).unwrap();
        assert_eq!(doctor().matches("bin/mcp-guide can't be run").count(), 2, "{host}");
    }
}

#[test]
fn a_program_whose_path_needs_quotes_is_called_in_either_shell() {
    let sandbox = Sandbox::new();
    sandbox.link(program(), "my bin/mcp-guide");
    let mut install = sandbox.command(&["install", "copilot", "--user"]);
    assert!(Output::of(install.env("PATH", sandbox.path("my bin")), b"").ok);
    assert!(sandbox.run(&["install", "copilot"]).ok);
    let quoted = format!("'{}' hook", sandbox.path("my bin/mcp-guide"));
    let own = sandbox.read(".copilot/hooks/mcp-guide.json");
    assert_has(own, &[&format!("\"bash\": \"{quoted}"), &format!("\"powershell\": \"& {quoted}")]);
    assert_has(sandbox.read(".github/hooks/mcp-guide.json"), &["\"powershell\": \"mcp-guide hook"]);
}

#[test]
fn eject_takes_a_file_with_or_without_its_ending_and_no_folder() {
    let (listed, sandbox) = (["lang/rust", "lang/rust.md"], Sandbox::new());
    listed.iter().for_each(|name| assert!(Sandbox::new().run(&["eject", name]).ok, "{name}"));
    assert_has(sandbox.run(&["eject", "lang"]).err, &["is not a built-in file"]);
}
