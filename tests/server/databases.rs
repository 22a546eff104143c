//! PostgreSQL as people run it.

use std::sync::Barrier;

use crate::support::*;

/// Twenty agents that each bind and save, and twenty more that all save through one id.
fn many_calls_at_once(sandbox: &Sandbox, url: &str) {
    let servers = [(); 2].map(|()| sandbox.http(&["--store", url]));
    let (id, start) = (servers[0].client(MODERN).bound("/srv/shop").session.clone(), Barrier::new(40));
    let agent = |number: usize| {
        let mut client = servers[number % 2].client(MODERN);
        start.wait();
        match number {
            0..20 => client = client.bound(&format!("/srv/p{number}")),
            _ => client.session.clone_from(&id),
        }
        client.flag(&format!("f{number}"), true);
        client.ok(
            "send_file_content",
            json!({"path": format!("{number}.md"), "content": "News", "category": "context", "shared": true}),
        );
    };
    std::thread::scope(|scope| (0..40).for_each(|number| drop(scope.spawn(move || agent(number)))));
    let mut client = servers[1].client(MODERN);
    client.session = id;
    assert_eq!(client.ok("list_project_flags", json!({})).as_object().unwrap().len(), 20);
    assert_eq!(client.ok("list_projects", json!({}))["projects"].as_array().unwrap().len(), 21);
    assert_eq!(client.content("context/*").matches("News").count(), 40);
}

/// [TEAM-5]
#[test]
#[ignore = "needs PostgreSQL's server programs"]
fn the_default_isolation_level_makes_no_call_fail() {
    for level in ["read committed", "repeatable read", "serializable"] {
        let (sandbox, database) = (Sandbox::new(), Postgres::start());
        database.sql(&format!("ALTER DATABASE postgres SET default_transaction_isolation = '{level}'"));
        many_calls_at_once(&sandbox, &database.url);
    }
}

#[test]
#[ignore = "needs PostgreSQL's server programs and PgBouncer"]
fn it_works_behind_pgbouncer() {
    for mode in ["session", "transaction"] {
        let (sandbox, database) = (Sandbox::new(), Postgres::start());
        let pooler = database.pooler(mode);
        many_calls_at_once(&sandbox, &pooler.url);
    }
}

#[test]
#[ignore = "needs PostgreSQL's server programs"]
fn a_role_that_may_create_nothing_serves_a_migrated_database() {
    let (sandbox, database) = (Sandbox::new(), Postgres::start());
    database.sql("CREATE ROLE app LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC");
    let url = database.url.replace("guide@", "app@");
    assert_has(sandbox.run(&["http://127.0.0.1:0", "--store", &url]).err, &["store migrate"]);
    assert!(sandbox.run(&["store", "migrate", "--store", &database.url]).ok);
    assert_has(sandbox.run(&["http://127.0.0.1:0", "--store", &url]).err, &["; grant this role SELECT"]);
    database.sql("GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO app");
    many_calls_at_once(&sandbox, &url);
}

/// [TEAM-10]
#[test]
#[ignore = "needs PostgreSQL's server programs"]
fn a_save_writes_its_own_project_and_no_other() {
    let (sandbox, database) = (Sandbox::new(), Postgres::start());
    let server = sandbox.http(&["--store", &database.url]);
    let [mut shop, _blog] = ["/srv/shop", "/srv/blog"].map(|root| server.client(MODERN).bound(root));
    let others =
        "SELECT p.xmin, t.text_mark, md5(t.config) FROM guide_projects p, guide_tenants t WHERE key LIKE 'blog%'";
    let before = database.sql(others);
    shop.flag("mine", true);
    assert!(!before.is_empty() && database.sql(others) == before);
    assert!(sandbox.run(&["store", "export", "--store", &database.url, "-c", "back"]).ok);
    assert_has(sandbox.read("back/config.yaml"), &["mine: true", "blog-"]);
}

/// [LIFE-6] [AUDIT-5]
#[test]
#[ignore = "needs PostgreSQL's server programs"]
fn what_is_idle_goes_unasked_and_the_journals_of_replicas_join() {
    let (sandbox, database) = (Sandbox::new(), Postgres::start());
    let start = |journal| sandbox.http(&["--store", &database.url, "--idle-timeout", "3", "--journal", journal]);
    let mut servers = ["one", "two"].map(start);
    servers[0].client(MODERN).bound("/srv/shop");
    servers[1].client(HANDSHAKE).bound("/srv/shop");
    let rows = "SELECT (SELECT count(*) FROM guide_interactions) + (SELECT count(*) FROM guide_handshakes)";
    eventually(|| (database.sql(rows) == "0").then_some(()));
    for server in &mut servers {
        server.terminate();
        assert!(server.process.wait().unwrap().success());
    }
    let replayed = sandbox.run(&["replay", "one", "two", "--fail-on-cut"]);
    assert!(replayed.ok && replayed.out.contains("2 interactions"), "{}{}", replayed.out, replayed.err);
}

/// [TEAM-15]
#[test]
#[ignore = "needs PostgreSQL's server programs"]
fn a_client_certificate_is_asked_for_by_name_and_then_used() {
    let (sandbox, database) = (Sandbox::new(), Postgres::start());
    let pair = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let (certificate, key) = (pair.cert.pem(), pair.signing_key.serialize_pem());
    database.admit_only(&certificate);
    database.use_tls(&certificate, &key);
    let (certificate, key) = (sandbox.write("cert.pem", certificate), sandbox.write("key.pem", key));
    let url = format!("{}?sslrootcert={certificate}", database.url);
    assert_has(sandbox.run(&["store", "migrate", "--store", &url]).err, &["add sslcert=FILE"]);
    let output = sandbox.run(&["store", "migrate", "--store", &format!("{url}&sslcert={certificate}&sslkey={key}")]);
    assert!(output.ok, "{}", output.err);
}
