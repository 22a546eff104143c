//! What a team commits: the project file, packs, conditions, the gate and `init`.

mod conditions;
mod gate;
mod init;
mod packs;
mod project_file;
mod trust;

use crate::support::*;

const FILE: &str = "shop/.mcp-guide/config.yaml";

fn shop(project_file: &str) -> Sandbox {
    let sandbox = Sandbox::shop(&[]);
    sandbox.write(FILE, project_file);
    sandbox
}

fn bound(sandbox: &Sandbox) -> Client {
    sandbox.stdio(MODERN, &[]).bound(&sandbox.path("shop"))
}

fn rules(client: &mut Client, path: &str) -> String {
    client.text("get_rules", json!({"paths": [path]}))
}

/// Each as `id file:line`.
fn findings(sandbox: &Sandbox) -> Vec<String> {
    let found: Vec<Value> = serde_json::from_str(&sandbox.run_in("shop", &["check", "--json"]).out).unwrap();
    found.iter().map(|it| format!("{} {}:{}", it["id"], it["file"], it["line"]).replace('"', "")).collect()
}

#[cfg(unix)]
fn commit(sandbox: &Sandbox, folder: &str, tag: &str) {
    for words in [&["init", "-q"][..], &["add", "-A"], &["commit", "-qm", tag], &["tag", "-a", tag, "-m", tag]] {
        sandbox.git(folder, words);
    }
}

/// [SHARE-1] [SHARE-4] [SHARE-5] [SHARE-7]
#[test]
#[cfg(unix)]
#[ignore = "needs git"]
fn a_team_shares_its_guidance_with_a_clone_that_has_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.write("house/AGENTS.md", "House: be brief.");
    sandbox.write("house/.cursor/rules/logging.mdc", "---\nglobs: '*.rs'\n---\nHouse: log everything.");
    sandbox.write("house/rules/errors.mdc", "---\nglobs: '*.rs'\n---\nHouse: no unwrap.");
    sandbox.write("house/src/main.rs", "fn main() {}");
    commit(&sandbox, "house", "v1");
    sandbox.write("shop/src/main.rs", "fn main() {}");
    sandbox.write("shop/.gitignore", "AGENTS.md\n");
    sandbox.write("shop/.cursor/rules/ours.mdc", "---\nglobs: src/**\n---\nOurs: the last word.");
    sandbox.git("shop", &["init", "-q"]);

    assert_has(sandbox.run_in("shop", &["init", "claude-code"]).out, &["Languages: rust", "config.yaml"]);
    let added = sandbox.run_in("shop", &["pack", "add", "house", &sandbox.path("house"), "--ref", "v1"]);
    assert_has(added.out + &added.err, &["added AGENTS.md", "added rules/errors.mdc"]);
    sandbox.write(FILE, sandbox.read(FILE) + "disable: [house/logging]\n");
    commit(&sandbox, "shop", "shared");
    let here = rules(&mut bound(&sandbox), "src/new.rs");

    let elsewhere = Sandbox::new();
    elsewhere.git("", &["-c", "core.autocrlf=true", "clone", "-q", &sandbox.path("shop"), "shop"]);
    std::fs::rename(sandbox.path("house"), sandbox.path("gone")).unwrap();
    assert_eq!(rules(&mut bound(&elsewhere), "src/new.rs"), here);
    let agent = Agent::new(&elsewhere, "shop");
    let by_hook = agent.start() + &agent.write("src/new.rs");
    for sent in [&here, &by_hook] {
        let order =
            ["House: be brief.", "House: no unwrap.", "Ours: the last word."].map(|text| sent.find(text).expect(sent));
        assert!(
            order.is_sorted() && sent.contains("from the pack house") && !sent.contains("log everything"),
            "{sent}"
        );
    }
    assert_has(by_hook, &["guide://lang/rust"]);
    assert!(!elsewhere.home.join("shop/.mcp-guide/packs/house/src").exists());

    let strict = || elsewhere.run_in("shop", &["check", "--strict"]);
    assert!(strict().ok, "{}", strict().out);
    elsewhere.write("shop/.mcp-guide/packs/house/AGENTS.md", "House: be long.");
    assert!(!strict().ok && findings(&elsewhere) == ["pack-drift .mcp-guide/packs/house/AGENTS.md:1"]);
    assert!(!elsewhere.run_in("shop", &["pack", "update", "house", "--force"]).ok);
    std::fs::rename(sandbox.path("gone"), sandbox.path("house")).unwrap();
    assert_has(elsewhere.run_in("shop", &["pack", "update", "house", "--force"]).out, &["changed AGENTS.md"]);
    assert!(strict().ok, "{}", strict().out);
}

#[test]
fn our_own_repository_passes_the_strict_check() {
    let checked = Sandbox::new().run(&["check", "--strict", env!("CARGO_MANIFEST_DIR")]);
    assert!(checked.ok, "{}{}", checked.out, checked.err);
}
