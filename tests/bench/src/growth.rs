//! Rules and search as agents meet them: after a pause, in a new process, and at ten times the size.

use std::time::Duration;

use serde_json::{Value, json};

use crate::fixture::{Fixture, SENTENCE};
use crate::job::{Job, READ, ROUNDS, in_turns, show};
use crate::wire::{Server, timed};

/// An agent thinks between calls, and the processor's caches go cold.
const PAUSE: Duration = Duration::from_millis(2_100);

fn job(fixture: &Fixture, tool: &str, arguments: Value, expected: &'static str) -> Job {
    Job::new(Server::stdio(fixture.ours()), Some(&fixture.root), tool, arguments, expected)
}

fn first(mut job: Job) -> f64 {
    timed(|| job.once())
}

pub fn pauses() {
    let fixture = Fixture::new(1, 3000).with_repository(100_000, 500);
    std::thread::sleep(PAUSE);
    let mut plain = job(&fixture, "get_content", json!({"expression": "one"}), READ);
    let get_rules = || job(&fixture, "get_rules", json!({"paths": ["p5/src/new.rs"]}), "Package 6");
    let search = job(&fixture, "search_content", json!({"query": "functions"}), "guide://");
    for (name, mut other) in [("get_rules", get_rules()), ("repeated search", search)] {
        let mut jobs = [&mut other, &mut plain];
        jobs.iter_mut().for_each(|job| job.once());
        let paused = |side: usize| {
            std::thread::sleep(PAUSE);
            timed(|| jobs[side].once())
        };
        show(&format!("{name} after a pause, us / get_content after one"), in_turns(ROUNDS, paused));
    }
    let indexed_or_not = |side| {
        if side == 1 {
            std::fs::remove_dir_all(fixture.path("cache")).unwrap();
        }
        first(get_rules())
    };
    show("a new process's get_rules, us / without the index on disk", in_turns(ROUNDS, indexed_or_not));
}

pub fn growth() {
    let sizes = [(100_000, 500), (10_000, 50)].map(|(files, rules)| Fixture::new(1, 0).with_repository(files, rules));
    let check = |side: usize| {
        timed(|| assert!(sizes[side].ours().args(["check", &sizes[side].root]).output().unwrap().status.success()))
    };
    show("check of 100,000 files and 500 rules, us / a tenth", in_turns(ROUNDS, check));

    let tenfold = |figure: &str, size: usize, write: fn(&Fixture, usize), call: fn(&Fixture, usize) -> Job| {
        let sides = [size, size / 10].map(|size| (Fixture::new(1, 0), size));
        sides.iter().for_each(|(fixture, size)| write(fixture, *size));
        show(&format!("{figure}, us / a tenth"), in_turns(ROUNDS, |side| first(call(&sides[side].0, sides[side].1))));
    };
    let found = |fixture: &Fixture, _| job(fixture, "get_rules", json!({"paths": ["p1/1.a"]}), "Found");
    tenfold(
        "first search in a document of 800 KB",
        13_000,
        |fixture, lines| fixture.write("docs/many/big.md", &SENTENCE.repeat(lines)),
        |fixture, _| job(fixture, "search_content", json!({"query": "functions"}), "big.md"),
    );
    let globs = |fixture: &Fixture, files| {
        for file in 0..files {
            let globs = Vec::from_iter((0..30).map(|glob| format!("p{file}/**/*{glob}*.{{a,b}}"))).join(",");
            fixture
                .write(&format!("shop/.cursor/rules/{file}.mdc"), &format!("---\nglobs: {globs}\n---\nFound {file}"));
        }
    };
    tenfold("first get_rules, 500 files of 30 globs", 500, globs, found);
    let aliases = |fixture: &Fixture, keys| {
        let level = |n| format!(", &a{n} [{}]", vec![format!("*a{}", n - 1); 9].join(","));
        let bombs = String::from_iter(
            (0..keys).map(|key| format!("k{key}: [&a0 x{}]\n", String::from_iter((1..7).map(level)))),
        );
        fixture.write("shop/.claude/rules/a.md", &format!("---\n{bombs}---\nFound"));
    };
    tenfold("first get_rules, 53 KB of nested aliases", 200, aliases, found);
    tenfold(
        "first get_rules, a path 1,500 folders deep",
        1500,
        |fixture, depth| {
            [0, depth]
                .iter()
                .for_each(|depth| fixture.write(&format!("shop/{}AGENTS.md", "d/".repeat(*depth)), "Found"))
        },
        |fixture, depth| job(fixture, "get_rules", json!({"paths": ["d/".repeat(depth) + "a"]}), "Found"),
    );

    let shared = Fixture::new(100, 3000);
    let mut searcher = job(&shared, "search_content", json!({"query": "topic7"}), "Topic7");
    let mut search_in = |project: usize| {
        searcher
            .client
            .exchange(&searcher.client.tool("switch_project", json!({"path": format!("/srv/p{project}")})), "many");
        timed(|| searcher.once())
    };
    let firsts = Vec::from_iter((1..100).map(&mut search_in));
    show("first search in the 99th project, us / in the first", [firsts[98], firsts[0]]);
    show("back in the first project after 98 others, us / its first search", [search_in(1), firsts[0]]);
}
