//! The hook's guardrails where several checkouts, calls or breaches meet.

use super::*;

fn receipts(sandbox: &Sandbox) -> Vec<Value> {
    let all: Vec<Value> = serde_json::from_str(&sandbox.run_in("shop", &["receipts", "--json"]).out).unwrap();
    all.into_iter().filter(|line| line["event"] == "guardrail").collect()
}

#[test]
fn a_message_names_five_places_of_a_guardrail_and_only_the_ids_of_those_that_do_not_fit() {
    let sandbox = shop();
    for id in 0..7 {
        sandbox.write(
            &format!("shop/.mcp-guide/guardrails/g{id}.yaml"),
            format!("message: {}\ntext: word", "m".repeat(900)),
        );
    }
    let lines = String::from_iter((0..7).map(|n| format!("word {n} {}\n", "long ".repeat(200))));
    let session = Session::new(&sandbox, "s");
    let said = session.write("a.txt", "word").text;
    assert_has(&said, &["`g0`", "`g4`", "Also broken: g5, g6."]);
    assert!(said.len() < 5_100);
    assert_has(session.write("b.txt", &lines).text, &["b.txt:5 ", "And 2 more"]);
    assert_lacks(session.write("src/a.ts", BAD).text, &["Also broken", "Nothing is wrong"]);
}

#[test]
fn a_match_far_along_a_line_is_shown() {
    let (sandbox, line) = (shop(), format!("const a = [{}process.env.FAR];", "1, ".repeat(200)));
    assert_has(Session::new(&sandbox, "s").write("src/a.ts", &line).text, &["process.env.FAR"]);
}

#[test]
fn a_commands_words_go_by_its_level() {
    let sandbox = shop();
    ["deny", "ask", "remind"]
        .iter()
        .for_each(|level| guardrail(&sandbox, level, &format!("command: [{level}]\nlevel: {level}")));
    let session = Session::new(&sandbox, "s");
    for (command, words) in
        [("deny", "is not allowed"), ("ask", "needs the person's approval"), ("remind", "is advised against")]
    {
        assert_has(session.shell_as(command, "true").text, &[words]);
    }
    let outcomes =
        Vec::from_iter(receipts(&sandbox).iter().map(|line| format!("{} {}", line["outcome"], line["path"])));
    assert_eq!(outcomes, ["\"refused\" null", "\"asked\" null", "\"reminded\" null"]);
}

#[test]
fn each_clone_has_its_own_breaches_and_a_folders_command_guardrail_stays_in_it() {
    let sandbox = Sandbox::new();
    for clone in ["shop/a", "shop/b"] {
        sandbox.checkout(clone);
        sandbox
            .write(&format!("{clone}/.mcp-guide/guardrails/word.yaml"), format!("message: Mind {clone}\ntext: word"));
    }
    sandbox.write("shop/a/web/.mcp-guide/guardrails/npm.yaml", "message: m\ncommand: [npm]");
    let session = Session::new(&sandbox, "s");
    session.write("a/web/x.txt", "fine").is_silent();
    session.shell_as("npm i", "true").is_silent();
    assert_has(session.script("echo word > a/x.txt; echo word > b/x.txt").text, &["x.txt:1"]);
    session.script("echo fine > a/x.txt").is_silent();
    session.stop().is("block", "Mind shop/b");
    let within = Session { agent: Agent { folder: "shop/a/web", ..session.agent.clone() }, approves: false };
    within.shell_as("npm i", "true").is("deny", "`npm`");
}

#[test]
fn removing_a_folder_is_judged_by_its_files_and_removing_a_link_by_the_link() {
    let sandbox = shop();
    guardrail(&sandbox, "keep", "files: ['db/**']\nchange: [delete]");
    ["db/1.sql", "db/out/a.log", "db/tmp/a", "db/empty/more/a.log"]
        .iter()
        .for_each(|path| drop(sandbox.write(&format!("shop/{path}"), "")));
    sandbox.write("shop/.gitignore", "*.log\ntmp/\n");
    sandbox.link("db/1.sql", "shop/link");
    let session = Session::new(&sandbox, "s");
    let said = session.shell_as("rm -r db", "true");
    said.is("deny", "db/1.sql must not be deleted");
    assert_lacks(said.text, &["db/out", "db/tmp"]);
    for command in ["rm link", "rm -r db/tmp", "rm -r db/empty", "cp link db"] {
        session.shell_as(command, "true").is_silent();
    }
}

#[test]
fn a_command_that_removes_a_file_and_writes_it_is_judged_afterwards() {
    let sandbox = shop();
    guardrail(&sandbox, "keep", "files: ['db/**']\nchange: [delete]");
    sandbox.write("shop/db/1.sql", "a\n");
    Session::new(&sandbox, "s").shell("rm db/1.sql; echo b > db/1.sql").is_silent();
}

#[test]
fn a_scripts_rename_adds_no_breach_even_from_a_folder_that_has_no_guardrail() {
    let sandbox = shop();
    sandbox.write("shop/lib/a.ts", BAD);
    sandbox.folder("shop/src");
    let session = Session::new(&sandbox, "s");
    session.script("mv lib/a.ts src/a.ts").is_silent();
    session.stop().is_silent();
}

#[test]
fn a_breach_stays_open_while_its_file_cannot_be_judged() {
    let sandbox = shop();
    sandbox.folder("shop/src");
    sandbox.write("deep", format!("{}process.env.A{}", "(".repeat(1_100), ")".repeat(1_100)));
    let session = Session::new(&sandbox, "s");
    session.script("echo 'process.env.A' | tee src/a.ts > src/b.ts").is("", "no-env");
    session.script("cat ../deep >> src/a.ts; echo > src/b.ts");
    let said =
        |line: &Value| format!("{} {} {}", line["outcome"], line["path"], line["why"].is_string()).replace('"', "");
    let outcomes = Vec::from_iter(receipts(&sandbox).iter().skip(2).map(said));
    assert_eq!(outcomes, ["fixed src/b.ts false", "not-judged src/a.ts true"]);
}

#[test]
fn a_file_that_git_ignores_makes_no_run_due_and_a_write_during_a_run_does() {
    let sandbox = shop();
    guardrail(&sandbox, "lint", "files: ['*.rs']\nrun: [lint]");
    sandbox.write("shop/.gitignore", "out/");
    let session = Session::new(&sandbox, "s");
    session.write("a.rs", "a").is_silent();
    session.shell_as("lint", "true").is_silent();
    session.write("out/a.rs", "a").is_silent();
    session.stop().is_silent();
    session.prompt("More");
    session.call("Bash", json!({"command": "lint"}), || session.write("a.rs", "b").decision.is_empty());
    session.stop().is("block", "`lint`");
}

#[test]
fn a_change_by_hand_stays_one_after_a_program_has_changed_the_file_too() {
    let sandbox = shop();
    guardrail(&sandbox, "made", "files: [gen.txt]\nchange: [edit]\nby-hand: true");
    sandbox.write("shop/gen.txt", "a");
    let session = Session::new(&sandbox, "s");
    session.script("echo b > gen.txt").is_silent();
    session.write("gen.txt", "c").is("deny", "by hand");
    session.shell_as("sed -i s/b/c/ gen.txt", "true").is("deny", "by hand");
    // An edit that the hook was not asked about, as when it had timed out.
    let call =
        json!({"tool_name": "Write", "tool_input": {"file_path": sandbox.path("shop/gen.txt"), "content": "b\n"}});
    session.fire("PreToolUse", call.clone()).is_silent();
    sandbox.write("shop/gen.txt", "d");
    session.fire("PostToolUse", call).is("", "`made`");
    session.stop().is("block", "`made`");
}

#[test]
fn a_guardrail_that_a_subagent_finds_is_no_draft_if_it_was_there_at_the_prompt() {
    let sandbox = shop();
    let session = Session::new(&sandbox, "s");
    let draft = sandbox.write("shop/.mcp-guide/guardrails/draft.yaml", "message: m\ntext: word");
    pause();
    let helper = session.subagent();
    helper.write("a.txt", "word").is("deny", "`draft`");
    std::fs::remove_file(draft).unwrap();
    helper.write("a.txt", "word").is_silent();
}
