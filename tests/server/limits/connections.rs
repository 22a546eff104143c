use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use super::*;

#[test]
fn http_bodies_and_streams() {
    let sandbox = Sandbox::new();
    let server = sandbox.http(&[]);
    let mut client = server.client(MODERN);
    let list = client.message("tools/list", json!({})).to_string();
    assert_eq!(client.fetch("POST", &padded(&list, 4 << 20)).status, 200);
    assert_eq!(client.with_header("expect", "100-continue").fetch("POST", &padded(&list, (4 << 20) + 1)).status, 413);

    let mut client = sandbox.stdio(HANDSHAKE, &[]);
    let mut open = 0;
    at_and_over(32, "too many subscriptions", |size| {
        let answers = (open..size)
            .map(|number| client.request("resources/subscribe", json!({"uri": format!("guide://lang/{number}")})));
        open = size;
        Vec::from_iter(answers).pop().unwrap()
    });
    let mut client = sandbox.stdio(MODERN, &[]);
    let listen = client.message("subscriptions/listen", json!({"notifications": {"resourceSubscriptions": Vec::from_iter((0..65).map(|number| format!("guide://lang/{number}")))}}));
    client.send(&listen);
    assert_eq!(client.next()["params"]["notifications"]["resourceSubscriptions"].as_array().unwrap().len(), 64);
}

#[test]
fn a_listener_past_the_limit_is_refused_and_not_acknowledged_on_stdio() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(MODERN, &[]);
    (0..32).for_each(|_| crate::notices::listen(&mut client, &["guide://_status".into()]));
    assert_has(client.request("subscriptions/listen", json!({"notifications": {}})), &["too many subscriptions"]);
    assert_eq!(client.heard, Vec::<Value>::new());
}

#[test]
fn streams_and_handshakes_of_one_http_caller() {
    let sandbox = Sandbox::new();
    let server = sandbox.http(&[]);
    let (start, uris) = (std::sync::Barrier::new(300), json!({"resourceSubscriptions": ["guide://_status"]}));
    let listen = || {
        let mut client = server.client(MODERN);
        let message = client.message("subscriptions/listen", json!({"notifications": uris}));
        start.wait();
        client.send(&message);
        (client.next(), client)
    };
    let listeners = std::thread::scope(|scope| {
        Vec::from_iter(Vec::from_iter((0..300).map(|_| scope.spawn(listen))).into_iter().map(|it| it.join().unwrap()))
    });
    let count = |words: &str| listeners.iter().filter(|(first, _)| first.to_string().contains(words)).count();
    assert_eq!([count("acknowledged"), count("too many open streams")], [256, 44]);
    assert_eq!(server.client(MODERN).post("subscriptions/listen", json!({"notifications": {}})).status, 429);

    let mut client = Client::http(&server.url);
    client.era = HANDSHAKE;
    let greeted = std::iter::repeat_with(|| client.post("initialize", client.greeting()).status).take(2_001);
    assert_eq!(Vec::from_iter(greeted), [vec![200; 2_000], vec![429]].concat());
}

#[test]
#[ignore = "binds 250,000 times"]
fn sessions_of_one_process() {
    let sandbox = Sandbox::new();
    let (mut client, mut bound) = (sandbox.stdio(MODERN, &["--no-tasks"]), 0);
    at_and_over(250_000, "as many sessions", |count| {
        let last = (bound..count).fold(Value::Null, |_, _| client.call("set_project", json!({"path": "/srv/shop"})));
        bound = count;
        last
    });
}

#[test]
#[ignore = "waits 35 s for timeouts"]
fn a_client_that_says_or_reads_nothing_is_dropped() {
    let sandbox = Sandbox::new();
    sandbox.doc("context/big.md", "x".repeat(16 << 20));
    let server = sandbox.http(&[]);
    let body = server
        .client(MODERN)
        .bound("/srv/shop")
        .tool_message("get_content", json!({"expression": "context/big"}))
        .to_string();
    let head = format!(
        "POST /mcp HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream\r\n\
         MCP-Protocol-Version: {MODERN}\r\nMcp-Method: tools/call\r\nMcp-Name: get_content\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    let [silent, mut paused, mut stalled] =
        [(); 3].map(|()| TcpStream::connect(server.url.split('/').nth(2).unwrap()).unwrap());
    for stream in [&mut paused, &mut stalled] {
        stream.write_all(format!("{head}{body}").as_bytes()).unwrap();
        stream.peek(&mut [0]).unwrap();
    }
    let bytes_after = |seconds, mut stream: TcpStream| {
        std::thread::sleep(Duration::from_secs(seconds));
        stream.set_read_timeout(Some(Duration::from_secs(5))).unwrap();
        stream.read_to_end(&mut Vec::new()).unwrap()
    };
    assert_eq!(bytes_after(12, silent), 0);
    // The text comes twice.
    assert!(bytes_after(8, paused) > 32 << 20);
    assert!(bytes_after(15, stalled) < 32 << 20);
}
