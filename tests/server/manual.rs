//! The README's and the tutorial's commands give what they show, the guide's recipes are sound, and no link is dead.

use std::path::{Path, PathBuf};
use std::process::Command;

use mcp_guide::root::sha256_hex;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::support::*;

fn page(name: impl AsRef<Path>) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap()
}

/// Each fenced block's language and text.
fn blocks(page: &str) -> Vec<(String, String)> {
    let block = |(event, range): (Event<'_>, std::ops::Range<usize>)| match event {
        Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
            Some((language.to_string(), page[range].split_once('\n')?.1.trim_end_matches('`').to_owned()))
        }
        _ => None,
    };
    Parser::new(page).into_offset_iter().filter_map(block).collect()
}

/// Runs a script, which must succeed, with this program on the PATH. Gives all that it prints.
fn run(sandbox: &Sandbox, script: &str) -> String {
    let path = format!("{}:{}", Path::new(program()).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    shell.args(["-ec", &format!("exec 2>&1\n{script}")]).env_clear().env("PATH", path).env("HOME", &sandbox.home);
    let output = Output::of(shell.current_dir(&sandbox.home), b"");
    assert!(output.ok, "{}", output.out);
    output.out
}

/// A guardrail's block starts with a comment that names its file.
fn save_guardrail(sandbox: &Sandbox, folder: &str, block: &str) {
    sandbox.write(&format!("{folder}/{}", block.lines().next().unwrap().strip_prefix("# ").unwrap()), block);
}

#[test]
#[ignore = "needs git"]
fn the_tutorial_prints_what_it_shows() {
    let blocks = blocks(&page("docs/guide/tutorial.md"));
    let (steps, end) = (Vec::from_iter(blocks.chunks(2)), sha256_hex(b"the end of a step"));
    assert!(steps.len() > 4 && steps.iter().all(|step| step[0].0 == "sh" && step[1].0 == "text"));
    let printed =
        run(&Sandbox::new(), &String::from_iter(steps.iter().map(|step| format!("{}printf {end}\n", step[0].1))));
    for (step, printed) in steps.iter().zip(printed.split(&end)) {
        let shown = regex::escape(&step[1].1).replace('…', ".*");
        assert!(
            regex::Regex::new(&format!("(?s)^{shown}$")).unwrap().is_match(printed),
            "{}printed:\n{printed}",
            step[0].1
        );
    }
}

/// `cargo install` is run by `.ci/slow crate`, and `cargo test` is what runs this.
#[test]
#[ignore = "needs git"]
fn the_readme_s_example_and_commands_give_what_it_shows() {
    let texts = Vec::from_iter(blocks(&page("README.md")).into_iter().map(|(_, text)| text));
    let [directive, guardrail, refusal, finding, start, in_clone] = &texts[..] else { panic!("{texts:?}") };
    let (sandbox, folder, line) = (Sandbox::new(), "your-repository", "const url = process.env.URL");
    sandbox.git(folder, &["init", "-q"]);
    sandbox.write(&format!("{folder}/AGENTS.md"), directive);
    save_guardrail(&sandbox, folder, guardrail);
    sandbox.write(&format!("{folder}/src/index.ts"), "");
    run(&sandbox, &format!("{}mcp-guide check --strict", start.replace("cargo install --locked --path .", ":")));
    let commands = in_clone.replace("cargo run --release --", "mcp-guide").replace("cargo test --workspace", ":");
    assert!(run(&sandbox, &commands).len() > 500);
    let agent = Agent::new(&sandbox, folder);
    assert_has(agent.hook(&agent.tool_input("PreToolUse", "Write", "src/db.ts", line)), &[refusal]);
    sandbox.write(&format!("{folder}/src/db.ts"), line);
    let verified = sandbox.run_in(folder, &["verify"]);
    assert!(verified.status == Some(1) && verified.out.starts_with(finding), "{}", verified.out);
}

#[test]
fn the_guide_has_a_sound_recipe_for_each_kind() {
    let sandbox = Sandbox::new();
    sandbox.checkout("shop");
    sandbox.write("shop/AGENTS.md", "Never read process.env directly.");
    ["src/api/a.ts", "migrations/1.sql", "a.sh", "docs/api.md"]
        .iter()
        .for_each(|file| drop(sandbox.write(&format!("shop/{file}"), "")));
    let mut recipes = blocks(&page("docs/guide/guardrails.md"));
    recipes.retain(|(_, text)| text.starts_with("# .mcp-guide/guardrails/"));
    recipes.iter().for_each(|(_, text)| save_guardrail(&sandbox, "shop", text));
    let kinds = ["\nsyntax:", "\ntext:", "\nneeds:", "\ncommand:", "\nchange:", "\nwith:", "\nrun:"];
    assert_has(String::from_iter(recipes.into_iter().map(|(_, text)| text)), &kinds);
    let checked = sandbox.run_in("shop", &["check", "--strict"]);
    assert!(checked.ok, "{}", checked.out);
}

/// As GitHub makes it of a heading.
fn anchor(heading: &str) -> String {
    heading
        .trim_start_matches('#')
        .trim()
        .to_lowercase()
        .replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "")
        .replace(' ', "-")
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folders = [".", "spec", "docs/guide", "docs/reference", "docs/internals"];
    let files = folders
        .iter()
        .flat_map(|folder| std::fs::read_dir(top.join(folder)).unwrap())
        .map(|entry| entry.unwrap().path());
    let (mut count, mut dead) = (0, Vec::<(PathBuf, String)>::new());
    for file in files.filter(|file| file.extension().is_some_and(|ending| ending == "md")) {
        for event in Parser::new(&page(&file)) {
            let Event::Start(Tag::Link { dest_url, .. }) = event else { continue };
            let (path, wanted) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if path.is_empty() { file.clone() } else { file.with_file_name(path) };
            let has_heading = || page(&target).lines().any(|line| line.starts_with('#') && anchor(line) == wanted);
            if !dest_url.contains("://") && !(target.exists() && (wanted.is_empty() || has_heading())) {
                dead.push((file.clone(), dest_url.to_string()));
            }
            count += 1;
        }
    }
    assert!(count > 100 && dead.is_empty(), "{dead:#?}");
}
