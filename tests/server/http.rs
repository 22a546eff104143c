//! The protocol on HTTP, with the places where rmcp alone would get it wrong.

use std::io::{Read, Write};

use mcp_guide::for_checks::{Options, Rates, serve_http as serve};

use crate::support::*;

/// [MCP-3] [MCP-4] [ERA-7]
#[test]
fn headers_must_agree_and_a_foreign_origin_or_host_is_refused() {
    let sandbox = Sandbox::new();
    let server = sandbox.serve(sandbox.command(&[
        "http://127.0.0.1:0/api",
        "--allowed-origin",
        "https://app.example:443",
        "--allowed-host",
        "guide.example",
    ]));
    assert!(server.url.ends_with("/api/mcp"));
    let bind = |name: &str, value: &str| {
        Client::http(&server.url)
            .with_header(name, value)
            .post("tools/call", json!({"name": "set_project", "arguments": {"path": "/srv/shop"}}))
    };
    for (name, value) in [("origin", "https://app.example"), ("host", "guide.example"), ("mcp-session-id", "anything")]
    {
        let reply = bind(name, value);
        let is_plain = Vec::from_iter(reply.headers.keys()) == ["content-type", "content-length"];
        assert_eq!(is_plain, name != "origin", "{reply:?}");
        assert_has(reply.body, &["session_id"]);
    }
    for (name, value) in
        [("mcp-method", "tools/list"), ("mcp-method", ""), ("mcp-name", "other"), ("mcp-protocol-version", HANDSHAKE)]
    {
        let reply = bind(name, value);
        assert!(reply.status == 400 && reply.body.contains("-32020"), "{reply:?}");
    }
    for (name, value) in
        [("origin", "http://elsewhere.example"), ("origin", "http://localhost:1"), ("host", "elsewhere.example")]
    {
        assert_eq!(bind(name, value).status, 403, "{value}");
    }
}

#[test]
fn it_listens_beyond_loopback_only_when_told_to() {
    let sandbox = Sandbox::new();
    let refused = sandbox.run(&["http://0.0.0.0:0"]);
    assert!(!refused.ok);
    assert_has(refused.err, &["--allow-anonymous"]);
}

/// [LIFE-6]
#[test]
fn a_handshake_connection_lasts_as_long_as_the_idle_limit_says() {
    let sandbox = Sandbox::new();
    let server = sandbox.http(&["--idle-timeout", "0.1"]);
    let clients = [(); 6].map(|()| server.client(HANDSHAKE).bound("/srv/shop"));
    let wait_for_a_slow_client_to_be_cut_off = || {
        let mut slow = std::net::TcpStream::connect(server.url.split('/').nth(2).unwrap()).unwrap();
        slow.write_all(b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10\r\n\r\n{").unwrap();
        let mut status = [0; 12];
        slow.read_exact(&mut status).unwrap();
        assert_eq!(&status, b"HTTP/1.1 408");
    };
    // Asking keeps a connection alive, so each is asked once, later than the one before.
    let has_ended = |mut client: Client| {
        wait_for_a_slow_client_to_be_cut_off();
        client.post("ping", json!({})).status == 404
    };
    assert!(clients.into_iter().any(has_ended), "rmcp's own limit is five minutes");
}

#[test]
fn https_serves_with_one_file_or_two() {
    let (sandbox, pair) = (Sandbox::new(), rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    sandbox.write("cert.pem", pair.cert.pem());
    sandbox.write("key.pem", pair.signing_key.serialize_pem());
    sandbox.write("both.pem", pair.cert.pem() + &pair.signing_key.serialize_pem());
    for files in [&["--ssl-certfile", "both.pem"][..], &["--ssl-certfile", "cert.pem", "--ssl-keyfile", "key.pem"]] {
        let server = sandbox.serve(sandbox.command(&[&["https://127.0.0.1:0"], files].concat()));
        let trust = ureq::tls::TlsConfig::builder()
            .unversioned_rustls_crypto_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .root_certs([ureq::tls::Certificate::from_der(pair.cert.der()).to_owned()].into())
            .build();
        let mut client = Client::http(&server.url);
        client.agent = ureq::Agent::config_builder().proxy(None).tls_config(trust).build().new_agent();
        assert_eq!(client.bound("/srv/shop").project(), "shop");
    }
    assert_has(sandbox.run(&["https://127.0.0.1:0", "--ssl-certfile", "cert.pem"]).err, &["--ssl-keyfile"]);
}

#[test]
fn sigterm_fails_readiness_while_requests_are_still_served() {
    let sandbox = Sandbox::new();
    let server = sandbox.http(&["--drain-delay", "3600"]);
    let mut worker = server.client(MODERN).bound("/srv/shop");
    assert_eq!([server.get("/healthz").status, server.get("/readyz").status], [200, 200]);
    let counted = "mcp_guide_requests_total{method=\"tools/call\",outcome=\"ok\"} 1";
    eventually(|| server.get("/metrics").body.contains(counted).then_some(()));
    server.terminate();
    eventually(|| (server.get("/readyz").status == 503).then_some(()));
    assert_eq!(worker.project(), "shop");
}

#[test]
fn sigterm_finishes_work_and_ends_streams() {
    let sandbox = Sandbox::new();
    let mut server = sandbox.http(&[]);
    let (mut worker, mut listener, mut streamer) =
        (server.client(MODERN).bound("/srv/shop"), server.client(MODERN), server.client(HANDSHAKE));
    crate::notices::listen(&mut listener, &["guide://_status".into()]);
    streamer.open_stream();
    let lock = sandbox.write("config/config.yaml.lock", format!("elsewhere:{}", std::process::id()));
    // A save writes its name here before it waits for the lock.
    sandbox.write("config/config.yaml.guard", "");
    let save = std::thread::spawn(move || worker.flag("late", true));
    eventually(|| (!sandbox.read("config/config.yaml.guard").is_empty()).then_some(()));
    server.terminate();
    while listener.try_next().is_some() || streamer.try_next().is_some() {}
    std::fs::remove_file(lock).unwrap();
    save.join().unwrap();
    assert!(server.process.wait().unwrap().success());
}

#[test]
fn a_call_that_panics_is_counted_as_failed() {
    let sandbox = Sandbox::new();
    let faults = Embedded::default();
    faults.disposal_panics.store(true, std::sync::atomic::Ordering::SeqCst);
    let service = faults.into_service(&sandbox);
    let options = Options {
        path: "/mcp".into(),
        tls: None,
        allowed_hosts: Vec::new(),
        allowed_origins: Vec::new(),
        auth: None,
        rates: Rates::of(&Default::default()),
        idle_timeout: PATIENCE,
        drain_delay: Default::default(),
    };
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.spawn(serve(service, listener, options, std::future::pending()));
    let mut client = Client::http(&format!("{url}/mcp")).bound("/srv/shop");
    assert_eq!(client.call("switch_project", json!({"name": "night"}))["error"]["code"], -32603);
    let metrics = Client::http(&format!("{url}/metrics"));
    eventually(|| metrics.fetch("GET", "").body.contains("method=\"tools/call\",outcome=\"failed\"} 1").then_some(()));
}

#[test]
fn a_body_may_have_four_mib_and_one_that_announces_more_is_refused_before_it_is_sent() {
    use std::io::{Read, Write};
    let sandbox = Sandbox::new();
    let server = sandbox.http(&[]);
    let address = server.url.split('/').nth(2).unwrap();
    for (length, status) in [(4 << 20, "100"), ((4 << 20) + 1, "413"), (5 << 20, "413")] {
        let mut stream = std::net::TcpStream::connect(address).unwrap();
        let head = format!(
            "POST /mcp HTTP/1.1\r\nhost: {address}\r\nexpect: 100-continue\r\ncontent-length: {length}\r\n\r\n"
        );
        stream.write_all(head.as_bytes()).unwrap();
        let mut start = [0; 12];
        stream.read_exact(&mut start).unwrap();
        assert_eq!(String::from_utf8_lossy(&start), format!("HTTP/1.1 {status}"));
    }
}
