use super::*;

#[test]
fn sizes_and_counts() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(MODERN, &[]).bound(&sandbox.folder("repo"));
    let mut served = |name: &str, text: String| {
        sandbox.write(&format!("repo/{name}"), text);
        client.call("get_rules", json!({"paths": ["a"]}))
    };
    at_and_over(1 << 20, "1048576", |size| served("AGENTS.md", "x".repeat(size)));
    at_and_over(256, "256 globs", |size| {
        served(".claude/rules/a.md", format!("---\npaths: {}\n---\nx", vec!["a"; size].join(",")))
    });
    at_and_over(1024, "1024 bytes", |size| {
        served(".claude/rules/a.md", format!("---\npaths: a/{}\n---\nx", "a".repeat(size - 2)))
    });
    at_and_over(64, "64 imports", |size| {
        served(
            "CLAUDE.md",
            String::from_iter((0..size).map(|number| {
                format!("@{} ", sandbox.write(&format!("repo/{number}"), "x").rsplit('/').next().unwrap())
            })),
        )
    });
    at_and_over(10_000, "10000 entries", |size| {
        (2..size).for_each(|number| drop(sandbox.write(&format!("repo/.claude/rules/{number}.png"), "")));
        served(".claude/rules/last.md", "x".into())
    });
    assert_has(served(".claude/rules/a.md", "Spared".into()), &["Spared", "last.md"]);
    at_and_over(4096, "4096 references", |size| served("CLAUDE.md", "@nobody ".repeat(size)));
}

#[test]
fn the_depth_of_a_package() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(MODERN, &[]).bound(&sandbox.folder("repo"));
    at_and_over(64, "64 folders deep", |depth| {
        sandbox.write(&format!("repo/{}AGENTS.md", "d/".repeat(depth)), format!("At {depth}."));
        let envelope = client.call("get_rules", json!({"paths": ["d/".repeat(depth) + "a"]}));
        assert_has(&envelope, &["At 64."]);
        envelope
    });
}

#[test]
fn a_gitignore_a_worktree_s_link_and_a_result() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(MODERN, &[]).bound(&sandbox.folder("repo"));
    sandbox.write("repo/vendor/AGENTS.md", "Quokka");
    at_and_over(1 << 20, "1048576", |size| {
        sandbox.write("repo/.gitignore", padded("vendor\n#", size));
        let envelope = client.call("get_rules", json!({"paths": ["vendor/a"]}));
        assert_lacks(&envelope, &["Quokka"]);
        envelope
    });
    sandbox.checkout("repo");
    sandbox.worktree("repo", "w");
    for (size, is_worktree) in [(8192, true), (8193, false)] {
        sandbox.write(&format!("w{size}/.git"), padded("gitdir: ../repo/.git/worktrees/w", size));
        let bound = sandbox.stdio(MODERN, &[]).call("set_project", json!({"path": sandbox.path(&format!("w{size}"))}));
        assert_eq!(bound.to_string().contains("git worktree"), is_worktree, "{bound}");
    }
    for number in 0..64 {
        sandbox.write(&format!("big/.claude/rules/{number}.md"), format!("{number:02}").repeat(1 << 19));
    }
    let mut client = sandbox.stdio(MODERN, &[]).bound(&sandbox.path("big"));
    at_and_over(64 << 20, "67108864", |size| {
        sandbox.write("big/AGENTS.md", "x".repeat(size - (64 << 20)));
        client.call("get_rules", json!({"paths": ["a"], "max_bytes": 100}))
    });
}
