//! Several servers on one PostgreSQL.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use crate::support::*;

fn replica(sandbox: &Sandbox, database: &Postgres) -> Server {
    sandbox.http(&["--store", &database.url])
}

fn round_trips(server: &Server) -> u64 {
    server
        .get("/metrics")
        .body
        .lines()
        .find_map(|line| line.strip_prefix("mcp_guide_database_round_trips_total ")?.parse().ok())
        .unwrap()
}

/// [TEAM-5] [MCP-5] [MCP-6]
#[test]
#[ignore = "needs PostgreSQL's server programs"]
fn any_replica_serves_any_interaction_form_or_listener() {
    let (sandbox, database) = (crate::forms::with_form(), Postgres::start());
    let [one, two] = [(); 2].map(|()| replica(&sandbox, &database));
    for era in [MODERN, HANDSHAKE] {
        let mut client = one.client(era).bound(&format!("/srv/{era}"));
        client.flag("workflow", true);
        client.ok("send_file_content", json!({"path": ".guide.yaml", "content": "phase: check\nissue: cart"}));
        client.url = two.url.clone();
        assert_has(client.text("read_resource", json!({"uri": "guide://_workflow/show"})), &["cart"]);
        client.ok("switch_project", json!({"name": "night"}));
        client.url = one.url.clone();
        assert_eq!(client.project(), "night");
        assert_lacks(
            database.sql("SELECT i::text FROM guide_interactions i UNION SELECT h::text FROM guide_handshakes h"),
            &[client.session.as_ref().unwrap()],
        );
        if era == HANDSHAKE {
            assert_eq!(client.fetch("DELETE", "").status, 204);
            client.url = two.url.clone();
            eventually(|| (client.post("ping", json!({})).status == 404).then_some(()));
        }
    }
    let mut client = one.client(MODERN).able(json!({"elicitation": {}})).bound("/srv/shop");
    let state = client.result("read_resource", json!({"uri": "guide://_deploy"}))["requestState"].take();
    client.url = two.url.clone();
    assert_has(
        crate::forms::resumed(
            &mut client,
            "guide://_deploy",
            &state,
            json!({"where": crate::forms::accept(json!({"target": "test"}))}),
        ),
        &["to test"],
    );

    let (mut listener, uri) =
        (one.client(MODERN), format!("guide://context/new?session_id={}", client.session.as_ref().unwrap()));
    crate::notices::listen(&mut listener, std::slice::from_ref(&uri));
    client.ok("send_file_content", json!({"path": "new", "content": "News", "category": "context"}));
    assert_eq!(listener.next()["params"]["uri"], uri);
}

#[test]
#[ignore = "needs PostgreSQL's server programs"]
fn a_read_costs_at_most_four_round_trips() {
    let (sandbox, database) = (Sandbox::new(), Postgres::start());
    let server = replica(&sandbox, &database);
    for era in [MODERN, HANDSHAKE] {
        // The first read after a change also fetches what changed.
        server.client(era).bound("/srv/shop").content("guidelines");
        let cheapest_of_three = |reads_before: usize| {
            let cost = |_| {
                let mut client = server.client(era).bound("/srv/shop");
                (0..reads_before).for_each(|_| drop(client.content("guidelines")));
                let before = round_trips(&server);
                client.content("guidelines");
                round_trips(&server) - before
            };
            // The sweep's own statements may fall into one of them.
            (0..3).map(cost).min().unwrap()
        };
        assert_eq!([cheapest_of_three(0), cheapest_of_three(3)], [4, 3], "with an instruction, and without");
    }
}

/// [TEAM-8]
#[test]
#[ignore = "needs PostgreSQL's server programs"]
fn with_the_database_down_requests_fail_and_then_resume() {
    let (sandbox, database) = (Sandbox::new(), Postgres::start());
    let server = replica(&sandbox, &database);
    let mut client = server.client(MODERN).bound("/srv/shop");
    database.stop();
    assert_has(client.fails("get_project", json!({}), "unavailable"), &["try again"]);
    server.client(MODERN).fails("set_project", json!({"path": "/srv/shop"}), "unavailable");
    assert_eq!([server.get("/readyz").status, server.get("/healthz").status], [503, 200]);
    database.resume();
    eventually(|| (server.get("/readyz").status == 200).then_some(()));
    assert_eq!(client.project(), "shop");
    database.sql("CREATE TABLE tenants AS TABLE guide_tenants; CREATE TABLE projects AS TABLE guide_projects");
    client.flag("lost", true);
    database.sql("TRUNCATE guide_tenants, guide_projects CASCADE");
    database.sql("INSERT INTO guide_tenants TABLE tenants; INSERT INTO guide_projects TABLE projects");
    assert_eq!(client.ok("list_project_flags", json!({})), json!({}), "a restore shows without a restart");
    database.sql("INSERT INTO guide_migrations VALUES (4)");
    assert_has(sandbox.run(&["http://127.0.0.1:0", "--store", &database.url]).err, &["a later mcp-guide"]);
}

#[test]
#[ignore = "needs PostgreSQL's server programs"]
fn a_folder_goes_in_and_comes_back_whole_over_tls() {
    let (sandbox, database, pair) =
        (Sandbox::new(), Postgres::start(), rcgen::generate_simple_self_signed(["localhost".into()]).unwrap());
    database.use_tls(&pair.cert.pem(), &pair.signing_key.serialize_pem());
    sandbox.write("config/config.yaml", "# Ours\nunknown: [1]\nprojects:\n  old: {}\n");
    sandbox.stdio(MODERN, &[]).bound("/srv/shop").ok(
        "send_file_content",
        json!({"path": "a.md", "content": "Kept", "category": "context", "mtime": 1.25, "metadata": {"k": [1]}}),
    );
    let url = format!("{}?sslmode=require", database.url);
    assert_has(sandbox.run(&["store", "import", "--store", &url]).err, &["certificate", "sslrootcert=FILE"]);
    let trusted = sandbox.write("root.pem", pair.cert.pem());
    for mode in ["allow", "verify-full"] {
        let url = format!("{}?sslmode={mode}&sslrootcert={trusted}", database.url);
        assert!(sandbox.run(&["store", "migrate", "--store", &url]).ok, "{mode}");
    }
    let store = |arguments: &[&str]| {
        sandbox
            .command(&[&["store", "--store", &url, "--tenant", "acme"], arguments].concat())
            .env("SSL_CERT_FILE", &trusted)
            .output()
            .unwrap()
            .status
            .success()
    };
    assert_eq!(
        [store(&["import"]), store(&["import"]), store(&["export"]), store(&["export", "-c", "back"])],
        [true, false, false, true]
    );
    assert_eq!(sandbox.read("back/config.yaml"), sandbox.read("config/config.yaml"));
    let [before, after] = ["config", "back"].map(|folder| {
        let file = rusqlite::Connection::open(sandbox.home.join(folder).join("documents.db")).unwrap();
        let mut rows = file
            .prepare("SELECT project, category, name, source, content, metadata, mtime FROM project_documents")
            .unwrap();
        let columns = |row: &rusqlite::Row<'_>| (0..7).map(|at| row.get::<_, rusqlite::types::Value>(at)).collect();
        rows.query_map([], columns).unwrap().collect::<Result<Vec<Vec<_>>, _>>().unwrap()
    });
    assert!(before == after && before.len() == 1);
}

const AGENTS: usize = 200;
/// A hundred agents on three replicas compete for each tenant's configuration.
const TENANTS: usize = 2;

#[derive(Default)]
struct Progress {
    rounds: AtomicUsize,
    failures: AtomicUsize,
    is_over: AtomicBool,
}

/// One agent that writes, reads and switches between two projects of its own, and tries again when
/// it is told to. At the end every write that was acknowledged must be there.
fn agent(number: usize, url: &str, progress: &Progress) {
    let mut client = Client::http(url).with_header("authorization", &format!("Bearer t{}", number % TENANTS));
    let call = |client: &mut Client, tool: &str, arguments: Value| loop {
        let (envelope, carried) = client.carried(tool, arguments.clone());
        if envelope["success"] == true {
            break (envelope, carried);
        }
        assert!(
            matches!(envelope["error_type"].as_str(), None | Some("unavailable" | "session_expiring")),
            "{envelope}"
        );
        progress.failures.fetch_add(1, SeqCst);
        std::thread::sleep(std::time::Duration::from_millis(300));
    };
    let names = [format!("a{number}"), format!("b{number}")];
    client.session = call(&mut client, "set_project", json!({"path": format!("/srv/{}", names[0])})).0["session_id"]
        .as_str()
        .map(String::from);
    let mut written = [Vec::new(), Vec::new()];
    for round in (0..).take_while(|round| *round < 2 || !progress.is_over.load(SeqCst)) {
        let (here, there) = (round % 2, 1 - round % 2);
        let first = call(&mut client, "set_project_flag", json!({"feature_name": format!("r{round}")})).1;
        written[here].push(format!("r{round}"));
        let (read, second) = call(&mut client, "get_content", json!({"expression": "guide"}));
        let third = call(&mut client, "switch_project", json!({"name": names[there]})).1;
        assert_eq!(read["value"], names[here]);
        for (carried, project) in [(first, here), (second, here), (third, there)] {
            assert!(
                carried.as_ref().is_none_or(|(_, text)| *text == names[project]),
                "{carried:?} reached {}",
                names[project]
            );
        }
        progress.rounds.fetch_add(1, SeqCst);
    }
    for (name, flags) in names.iter().zip(written) {
        let stored = call(&mut client, "switch_project", json!({"name": name})).0["value"]["flags"].take();
        assert!(
            flags.iter().all(|flag| stored.as_array().unwrap().contains(&json!(flag))),
            "{name} has {stored}, not {flags:?}"
        );
    }
}

/// [TEAM-5] [TEAM-7] [TEAM-8]
#[test]
#[ignore = "needs PostgreSQL's server programs and haproxy"]
fn three_replicas_go_through_a_rolling_restart_a_kill_and_a_database_restart() {
    let (sandbox, database, front, ports) =
        (Sandbox::new(), Postgres::start(), free_port(), [(); 3].map(|()| free_port()));
    for file in ["_system/_startup", "_system/_onboard_prompt", "_system/_guide-uri", "guide/general"] {
        sandbox.doc(&format!("{file}.mustache"), "{{project.name}}");
    }
    sandbox.doc("_profiles/_default.yaml", "categories: [{name: guide, patterns: [general]}]");
    let tenants = String::from_iter((0..TENANTS).map(|number| {
        let hash = mcp_guide::root::sha256_hex(format!("t{number}").as_bytes());
        format!("  t{number}: {{tokens: [{{name: ci, sha256: \"{hash}\", role: editor}}]}}\n")
    }));
    let auth = sandbox.write("auth.yaml", format!("tenants:\n{tenants}"));
    let replica = |port: u16| {
        let url = format!("http://127.0.0.1:{port}");
        sandbox.serve(sandbox.command(&[&url, "--store", &database.url, "--auth", &auth, "--lease-timeout", "20"]))
    };
    let mut replicas = ports.map(replica);
    let servers = String::from_iter(
        ports.map(|port| format!("  server r{port} 127.0.0.1:{port} check inter 250 fall 1 rise 1\n")),
    );
    let settings = format!(
        "defaults\n  mode http\n  timeout connect 5s\n  timeout check 5s\n  timeout client 60s\n  timeout server 60s\n  option redispatch\n  retries 3\nlisten guide\n  bind 127.0.0.1:{front}\n  balance roundrobin\n  option httpchk GET /readyz\n{servers}"
    );
    let mut proxy = std::process::Command::new("/bin/sh");
    proxy.args([
        "-c",
        &format!(
            "echo listening on http://127.0.0.1:{front}/mcp >&2; PATH=$PATH:/usr/sbin exec haproxy -q -db -f \"$0\""
        ),
        &sandbox.write("haproxy.cfg", settings),
    ]);
    let proxy = sandbox.serve(proxy);
    eventually(|| std::net::TcpStream::connect(("127.0.0.1", front)).ok());

    let progress = std::sync::Arc::new(Progress::default());
    let agents = Vec::from_iter(
        (0..AGENTS)
            .map(|number| (number, proxy.url.clone(), progress.clone()))
            .map(|(number, url, progress)| std::thread::spawn(move || agent(number, &url, &progress))),
    );
    let go_on = || {
        let goal = progress.rounds.load(SeqCst) + AGENTS / 2;
        eventually(|| (progress.rounds.load(SeqCst) >= goal).then_some(()));
    };
    go_on();
    for (server, port) in replicas.iter_mut().zip(ports) {
        server.terminate();
        assert!(server.process.wait().unwrap().success());
        *server = replica(port);
        go_on();
    }
    assert_eq!(progress.failures.load(SeqCst), 0, "a request failed in the rolling restart");
    replicas[0].process.kill().unwrap();
    replicas[0].process.wait().unwrap();
    replicas[0] = replica(ports[0]);
    go_on();
    database.stop();
    database.resume();
    go_on();
    progress.is_over.store(true, SeqCst);
    agents.into_iter().for_each(|agent| agent.join().unwrap());
    assert!(progress.failures.load(SeqCst) > 0, "the faults hit nothing");
    println!("{} rounds, {} requests tried again", progress.rounds.load(SeqCst), progress.failures.load(SeqCst));
}
