//! Tokens, tenants and the database.

use std::time::Duration;

use super::*;
use crate::teams::auth_file;

/// [TEAM-9]
#[test]
fn a_token_that_is_gone_is_refused_even_if_the_file_is_broken() {
    let good = auth_file();
    let with_typo = |text: String| text.replace("  zenith:\n", "  zenith:\n    typo: [\n");
    let ann = good.lines().find(|line| line.contains("name: ann")).unwrap();
    let edits = [
        (Some(String::new()), 401),
        (Some("tenants:\n".into()), 401),
        (None, 401),
        (Some(with_typo(good.replacen(ann, "", 1))), 200),
        (Some(with_typo(good.replacen(ann, &format!("#{ann}"), 1))), 200),
        (Some(with_typo(good.replacen("editor", "reader", 1))), 200),
    ];
    let servers = edits.map(|(text, of_others)| {
        let sandbox = Sandbox::new();
        let server = sandbox.http(&["--auth", &sandbox.write("etc/auth.yaml", &good)]);
        match &text {
            Some(text) => drop(sandbox.write("etc/auth.yaml", text)),
            None => std::fs::remove_file(sandbox.path("etc/auth.yaml")).unwrap(),
        }
        (server, sandbox, text, of_others)
    });
    // No request comes meanwhile, so the first one after the limit must be refused already.
    std::thread::sleep(Duration::from_secs(3));
    for (server, _, text, of_others) in &servers {
        let status = |token| server.caller(MODERN, token).post("tools/list", json!({})).status;
        assert_eq!([status("acme-ann"), status("acme-bot")], [401, *of_others], "{text:?}");
    }
}

/// [TEAM-2]
#[test]
fn one_tenants_docroot_may_not_lie_in_anothers() {
    let sandbox = Sandbox::new();
    sandbox.write("auth.yaml", "tenants:\n  acme: {docroot: t}\n  beta: {docroot: t/beta}\n");
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", taken.local_addr().unwrap());
    assert_has(sandbox.run(&[&url, "--auth", "auth.yaml"]).err, &["`beta` lies inside that of `acme`"]);
}

/// [CACHE-4]
#[test]
fn no_shared_cache_may_keep_a_tenants_text() {
    let sandbox = Sandbox::new();
    sandbox.write("acme-docs/context/a.md", "Ours");
    sandbox.write("acme-docs/context/b.md", "---\ncache: long, public\n---\nOurs too");
    let server = sandbox.http(&["--auth", &sandbox.write("auth.yaml", auth_file())]);
    let mut client = server.caller(MODERN, "acme-ann").bound("/srv/shop");
    client.flag("content-format", "mime");
    let result = client.result("get_content", json!({"expression": "context/*"}));
    assert_eq!(result["_meta"]["mcp-guide"]["cache"], json!({"ttl_ms": 86_400_000, "scope": "private"}));
    assert_has(&result["structuredContent"], &["Cache-Control: private"]);
    assert_lacks(&result["structuredContent"], &["public"]);
}

/// [TEAM-14]
#[test]
#[ignore = "needs PostgreSQL's server programs"]
fn an_export_reads_an_old_schema_and_changes_nothing() {
    let (sandbox, database) = (Sandbox::new(), Postgres::start());
    database.sql(&std::fs::read_to_string(crate::released::fixture("postgres.sql")).unwrap());
    let store = |verb: &str, tenant: &str| sandbox.run(&["store", verb, "--store", &database.url, "--tenant", tenant]);
    assert_has(store("export", "acme").out, &["2 projects and 2 stored documents"]);
    assert_has(store("import", "other").err, &["store migrate"]);
    assert_eq!(database.sql("SELECT count(*) FROM guide_migrations"), "1");
    assert_has(sandbox.stdio(MODERN, &[]).bound("/srv/shop").content("notes/hello"), &["Hello, shop."]);
}

/// [TEAM-15]
#[test]
#[ignore = "needs PostgreSQL's server programs"]
fn plain_text_needs_loopback_or_a_mode_that_allows_it() {
    let (sandbox, database) = (Sandbox::new(), Postgres::start());
    let migrate = |store: &str, variables: &[(&str, &str)]| {
        Output::of(sandbox.command(&["store", "migrate", "--store", store]).envs(variables.iter().copied()), b"")
    };
    // This is no loopback address, though the system connects it to this machine.
    let (near, far) = (&database.url, database.url.replace("localhost", "0.0.0.0"));
    let port = near.rsplit(':').next().unwrap().trim_end_matches("/postgres");
    let words = format!("host=localhost port = {port} user=guide dbname=postgres");
    let certificate = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap().cert.pem();
    let root = sandbox.write("my certs/root.pem", certificate);
    for (store, variables) in [
        (far.clone(), &[][..]),
        (near.clone(), &[("PGSSLMODE", "verify-full")]),
        (near.clone(), &[("PGSSLROOTCERT", "system")]),
        (format!("{near}?sslrootcert=system"), &[]),
        (format!("{near}?ssl=true"), &[]),
        (format!("{words} sslmode='verify-full' sslrootcert='{root}'"), &[]),
    ] {
        assert_has(format!("{store}: {}", migrate(&store, variables).err), &["does not support TLS"]);
    }
    assert_has(migrate(&format!("{near}?sslrootcert=system&sslmode=prefer"), &[]).err, &["needs sslmode=verify-full"]);
    for (store, variables) in [
        (near.clone(), &[][..]),
        (format!("{far}?sslmode=prefer"), &[]),
        (far.clone(), &[("PGSSLMODE", "disable")]),
        (format!("{near}?sslmode=disable"), &[("PGSSLMODE", "require")]),
        (format!("{words} gssencmode=disable sslrootcert='{root}'"), &[]),
        ("dbname=postgres".into(), &[("PGHOST", "localhost"), ("PGPORT", port), ("PGUSER", "guide")]),
    ] {
        assert_eq!(migrate(&store, variables).err, "", "{store}");
    }
}
