//! Each figure beside what it is compared with, from one run, on loopback. Linux only.

mod fixture;
mod growth;
mod guardrails;
mod hooks;
mod job;
mod tenfold;

mod wire;

use std::path::PathBuf;
use std::process::Command;

use clap::Parser;
use fixture::{Fixture, built};
use job::{Job, READ, ROUNDS, compare, in_turns, show};
use serde_json::{Value, json};
use wire::{Client, Server, percentile, repeat, timed};

#[derive(Parser)]
struct Options {
    /// Just these parts: start, read, scale, rules, pauses, growth, tenfold, hooks, guardrails, load, memory, store
    parts: Vec<String>,
    /// The Python mcp-guide, to compare saves with
    #[arg(long)]
    python: Option<PathBuf>,
    /// The program ast-grep, to compare guardrails with
    #[arg(long, default_value = "ast-grep")]
    ast_grep: PathBuf,
    /// An earlier mcp-guide, to compare a hook without guardrails with
    #[arg(long)]
    earlier: Option<PathBuf>,
    /// An empty PostgreSQL database, to compare with the embedded store
    #[arg(long)]
    store: Option<String>,
}

type Part = fn(&Options);

fn main() {
    let options = Options::parse();

    let parts: [(&str, Part); 12] = [
        ("start", start),
        ("read", read),
        ("scale", scale),
        ("rules", rules),
        ("pauses", |_| growth::pauses()),
        ("growth", |_| growth::growth()),
        ("tenfold", |_| tenfold::tenfold()),
        ("hooks", |_| hooks::hooks()),
        ("guardrails", |options| guardrails::guardrails(&options.ast_grep, options.earlier.as_deref())),
        ("load", load),
        ("memory", memory),
        ("store", store),
    ];
    println!("{:64} {:>10} {:>10} {:>7}", "figure / compared with", "", "", "ratio");
    parts
        .iter()
        .filter(|(name, _)| options.parts.is_empty() || options.parts.iter().any(|part| part == name))
        .for_each(|(_, run)| run(&options));
}

fn floor() -> Command {
    Command::new(built("floor"))
}

fn over_http(command: Command) -> (Server, Client) {
    let server = Server::http(command);
    let client = server.connect();
    (server, client)
}

fn with(mut command: Command, arguments: &[&str]) -> Command {
    command.args(arguments);
    command
}

fn start(_: &Options) {
    let fixture = Fixture::new(1, 0);
    // Copies, as any installation is. Linux maps the file that a linker has just written in larger pieces.
    for name in ["mcp-guide", "floor"] {
        std::fs::copy(built(name), fixture.path(name)).unwrap();
    }
    let (ours, floor) = (|| fixture.command(&fixture.path("mcp-guide")), || Command::new(fixture.path("floor")));
    let listing = |side| {
        let mut kept = None;
        timed(|| {
            let (server, mut client) = Server::stdio(if side == 0 { ours() } else { floor() });
            client.exchange(&client.request("tools/list", json!({})), "inputSchema");
            kept = Some(server);
        })
    };
    show("start to tools/list, us / floor", in_turns(101, listing));
    let resident = |side| {
        let mut job = if side == 0 {
            Job::reading(Server::stdio(ours()), &fixture, "one")
        } else {
            Job::echo(Server::stdio(floor()))
        };
        job.client.exchange(&job.client.request("tools/list", json!({})), "inputSchema");
        job.once();
        job.server.resident_kib()
    };
    show("resident after a read, KiB / floor", in_turns(ROUNDS, resident));
}

fn read(_: &Options) {
    let fixture = Fixture::new(1, 0);
    let reading = |command, expression| Job::reading(Server::stdio(command), &fixture, expression);
    compare(
        "CPU for a 4 KB read on stdio, us / floor",
        [reading(fixture.ours(), "one"), Job::echo(Server::stdio(floor()))],
        Job::cpu,
    );
    compare(
        "CPU for a 4 KB read on HTTP, us / floor",
        [Job::reading(over_http(fixture.ours()), &fixture, "one"), Job::echo(over_http(floor()))],
        Job::cpu,
    );

    compare(
        "CPU for ten templates, us / floor's read",
        [reading(fixture.ours(), "ten"), Job::echo(Server::stdio(floor()))],
        Job::cpu,
    );
    let journalled = with(fixture.ours(), &["--journal", fixture.path("journal").to_str().unwrap()]);
    compare(
        "CPU for a read with --journal, us / without",
        [reading(journalled, "one"), reading(fixture.ours(), "one")],
        Job::cpu,
    );
}

fn saving(job: &mut Job) -> f64 {
    let mut value = std::time::UNIX_EPOCH.elapsed().unwrap().as_micros();
    let mut save = || {
        value += 1;
        job.client.exchange(
            &job.client.tool("set_project_flag", json!({"feature_name": "mark", "value": format!("v{value}")})),
            "\"isError\":false",
        );
    };
    percentile(repeat(0.3, &mut save), 50)
}

fn scale(options: &Options) {
    let sizes = [Fixture::new(300, 3000), Fixture::new(30, 300)];
    let both =
        |expression| sizes.each_ref().map(|fixture| Job::reading(Server::stdio(fixture.ours()), fixture, expression));
    compare("read 1 of 3,000 documents, us / 1 of 300", both("many/note7"), Job::latency);
    compare("synced save with 300 projects, us / with 30", both("one"), saving);
    if let Some(python) = &options.python {
        let theirs = Fixture::new(300, 0);
        compare(
            "Python's save with 300 projects, us / ours",
            [
                Job::reading(Server::stdio(theirs.command(python)), &theirs, "one"),
                Job::reading(Server::stdio(sizes[0].ours()), &sizes[0], "one"),
            ],
            saving,
        );
    }
    let reading = |expression| Job::reading(Server::stdio(sizes[1].ours()), &sizes[1], expression);
    compare("read 100 documents, us / 10", [reading("many/note1??"), reading("many/note10?")], Job::latency);
    sizes[1].write("docs/big/ten.md", &fixture::SENTENCE.repeat(6500));
    sizes[1].write("docs/big/one.md", &fixture::SENTENCE.repeat(650));
    let mut adder = reading("one");
    adder
        .client
        .exchange(&adder.client.tool("category_collection_add", json!({"type": "category", "name": "big"})), "Added");
    compare("read 400 KB, us / 40 KB", [reading("big/ten"), reading("big/one")], Job::latency);
    let first_search = |side: usize| {
        let mut job = Job::new(
            Server::stdio(sizes[side].ours()),
            Some(&sizes[side].root),
            "search_content",
            json!({"query": "topic7"}),
            "Topic7",
        );
        timed(|| job.once())
    };
    show("first search over 3,000 documents, us / 300", in_turns(3, first_search));
}

fn rules(_: &Options) {
    let repositories =
        [Fixture::new(1, 3000).with_repository(100_000, 500), Fixture::new(1, 3000).with_repository(10_000, 500)];
    let job = |side: usize, tool, arguments, expected| {
        Job::new(Server::stdio(repositories[side].ours()), Some(&repositories[side].root), tool, arguments, expected)
    };
    let plain = || job(0, "get_content", json!({"expression": "one"}), READ);
    let get_rules = |side| job(side, "get_rules", json!({"paths": ["p5/src/new.rs"]}), "Package 6");
    let first = |side| {
        let mut job = get_rules(side);
        timed(|| job.once())
    };
    show("first get_rules in 100,000 files, us / in 10,000", in_turns(ROUNDS, first));
    let documents = Fixture::new(1, 3000);
    let search = |query| {
        Job::new(
            Server::stdio(documents.ours()),
            Some(&documents.root),
            "search_content",
            json!({"query": query}),
            "guide://",
        )
    };
    for (which, query) in [("one", "note1234"), ("100", "topic7"), ("all", "functions")] {
        let (mut jobs, mut turn) = ([search(query), plain()], 0);
        let mut new_search = |job: &mut Job| {
            turn += 1;
            job.request = job.client.tool("search_content", json!({"query": format!("{query} absent{turn}")}));
            job.once();
        };
        let measure =
            |side| if side == 0 { percentile(repeat(0.3, || new_search(&mut jobs[0])), 50) } else { jobs[1].latency() };
        show(&format!("new search that matches {which} of them, us / get_content"), in_turns(ROUNDS, measure));
    }
}

/// Requests a second, and the 99th percentile in microseconds, with 64 connections.
fn under_load(server: &Server, root: Option<&str>) -> [f64; 2] {
    const SECONDS: f64 = 3.0;
    let clients = Vec::from_iter((0..64).map(|_| root.into_iter().fold(server.connect(), Client::bound)));
    let run = |mut client: Client| {
        let request = client.tool(if root.is_some() { "get_content" } else { "echo" }, json!({"expression": "one"}));
        std::thread::spawn(move || repeat(SECONDS, || drop(client.exchange(&request, READ))))
    };
    let times = Vec::from_iter(
        Vec::from_iter(clients.into_iter().map(run)).into_iter().flat_map(|thread| thread.join().unwrap()),
    );
    [times.len() as f64 / SECONDS, percentile(times, 99)]
}

fn compare_load(other: &str, servers: [(&Server, Option<&str>); 2]) {
    for (at, figure) in ["requests a second", "p99, us"].into_iter().enumerate() {
        show(
            &format!("64 connections, {figure} / {other}"),
            in_turns(3, |side| under_load(servers[side].0, servers[side].1)[at]),
        );
    }
}

fn load(_: &Options) {
    let fixture = Fixture::new(1, 0);
    compare_load("floor", [(&Server::http(fixture.ours()), Some(&fixture.root)), (&Server::http(floor()), None)]);
}

fn memory(_: &Options) {
    let fixture = Fixture::new(1, 0);
    let mut jobs = [(); 2].map(|()| Job::reading(Server::stdio(fixture.ours()), &fixture, "one"));
    jobs[0].client.session = Value::Null;
    let (before, bind) =
        (jobs[0].server.resident_kib(), jobs[0].client.tool("set_project", json!({"path": fixture.root})));
    (0..100_000).for_each(|_| drop(jobs[0].client.exchange(&bind, "session_id")));
    show(
        "one of 100,000 idle interactions, bytes / 2 KiB",
        [(jobs[0].server.resident_kib() - before) * 1024.0 / 1e5, 2048.0],
    );
    compare("read among 100,000 interactions, us / alone", jobs, Job::latency);

    // Each interaction binds, reads, switches, and is left to expire.
    let (server, mut client) = Server::stdio(with(fixture.ours(), &["--idle-timeout", "1"]));
    let mut resident = Vec::new();
    for interaction in 1..=100_000 {
        client = client.bound(&fixture.root);
        let read = client.tool("get_content", json!({"expression": "one"}));
        (0..8).for_each(|_| drop(client.exchange(&read, READ)));
        client.exchange(&client.tool("switch_project", json!({"name": "night"})), "night");
        resident.extend((interaction % 10_000 == 0).then(|| server.resident_kib()));
    }
    show("resident after 1,000,000 requests, KiB / after 200,000", [resident[9], resident[1]]);
}

fn store(options: &Options) {
    let Some(url) = &options.store else { return };
    let fixture = Fixture::new(30, 0);
    import(&fixture, url, &[]);
    let both = || {
        [with(fixture.ours(), &["--store", url]), fixture.ours()]
            .map(|command| Job::reading(over_http(command), &fixture, "one"))
    };
    compare("read on PostgreSQL, us / embedded", both(), Job::latency);
    compare("save on PostgreSQL, us / embedded", both(), saving);
    let [replica, embedded] = both();
    compare_load("embedded", [(&replica.server, Some(&fixture.root)), (&embedded.server, Some(&fixture.root))]);
    drop((replica, embedded));
    tenants(&fixture, url);
}

fn import(fixture: &Fixture, url: &str, arguments: &[&str]) {
    let imported = with(fixture.ours(), &["store", "import", "--store", url]).args(arguments).output().unwrap();
    assert!(imported.status.success(), "the database must be empty");
}

fn tenants(fixture: &Fixture, url: &str) {
    let (mut auth, mut tokens) = (String::from("tenants:\n"), Vec::new());
    for (name, fixture) in [("large", &Fixture::new(3000, 0)), ("small", &Fixture::new(300, 0)), ("quiet", fixture)] {
        import(fixture, url, &["--tenant", name]);
        let made =
            String::from_utf8(with(fixture.ours(), &["token", "--role", "editor"]).output().unwrap().stdout).unwrap();
        let (token, line) = made.split_once('\n').unwrap();
        auth += &format!("  {name}:\n    tokens:\n      {line}");
        tokens.push(token.to_owned());
    }
    fixture.write("auth.yaml", &auth);
    let auth = fixture.path("auth.yaml");
    let job = |tenant: usize| {
        let (server, client) = over_http(with(fixture.ours(), &["--store", url, "--auth", auth.to_str().unwrap()]));
        let client = client.with_token(&tokens[tenant]);
        match tenant {
            2 => Job::reading((server, client), fixture, "one"),
            _ => Job::new((server, client), Some(&fixture.root), "get_project", json!({}), "project"),
        }
    };
    compare("save on PostgreSQL with 3,000 projects, us / with 300", [job(0), job(1)], saving);

    // The mean, since a stall makes reads few and a median would hide it.
    let (mut quiet, mut round) = (job(2), 0);
    let mean_read = |side| {
        round += 1;
        let bind = |number| {
            let client = quiet.server.connect().with_token(&tokens[1]);
            std::thread::spawn(move || drop(client.bound(&format!("/srv/new{round}-{number}"))))
        };
        let binds = Vec::from_iter((0..if side == 0 { 100 } else { 0 }).map(bind));
        let mut times = Vec::new();
        while if side == 0 { times.is_empty() || binds.iter().any(|it| !it.is_finished()) } else { times.len() < 200 } {
            times.push(timed(|| quiet.once()));
        }
        binds.into_iter().for_each(|bind| bind.join().unwrap());
        times.iter().sum::<f64>() / times.len() as f64
    };
    show("read during another tenant's 100 first binds, us / idle", in_turns(ROUNDS, mean_read));
}
