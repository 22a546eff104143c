//! A plain read is answered without rmcp. Padded past the shortcut's limit, the same message goes
//! through rmcp, and must get the same answer.

use std::fmt::Debug;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::support::*;

const ROOT: &str = "/srv/shop";
const ID: &str = "the-id";
/// Without tasks no answer differs by the instruction that it carries.
const FLAGS: [&str; 5] = ["--no-tasks", "--log-level", "trace", "--log-file", "~/log"];
const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";

fn shortcuts(sandbox: &Sandbox) -> usize {
    sandbox.read("log").matches("answered without rmcp").count()
}

#[track_caller]
fn compare<T: PartialEq + Debug>(sandbox: &Sandbox, text: &str, is_plain: bool, mut send: impl FnMut(&str) -> T) {
    println!("{text}");
    let before = shortcuts(sandbox);
    let by_rmcp = send(&format!("{text}{:4096}", ""));
    assert_eq!(shortcuts(sandbox), before, "padded: {text}");
    // Just after a save, a read goes to another thread.
    eventually(|| {
        assert_eq!(send(text), by_rmcp, "{text}");
        (!is_plain || shortcuts(sandbox) > before).then_some(())
    });
    assert_eq!(shortcuts(sandbox) - before, usize::from(is_plain), "{text}");
}

fn with_notes() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.doc("notes/a.md", "Quote \"this\", \\ that\tand \u{1} \u{2028} é 🦀.\n");
    sandbox.stdio(MODERN, &[]).bound(ROOT).category("notes");
    sandbox
}

fn read(client: &mut Client) -> Value {
    let mut message = client.tool_message("get_content", json!({"expression": "notes"}));
    message["id"] = ID.into();
    message
}

/// Each message, and whether it is plain.
fn messages(client: &mut Client) -> Vec<(String, bool)> {
    let (read, is_modern) = (read(client), client.era == MODERN);
    let changed = |change: &dyn Fn(&mut Value)| {
        let mut message = read.clone();
        change(&mut message);
        message.to_string()
    };
    let with = |key: &str, value: Value| changed(&|it| it["params"][key] = value.clone());
    let with_meta = |key: &str, value: Value| changed(&|it| it["params"]["_meta"][key] = value.clone());
    let params = &read["params"];
    vec![
        (read.to_string(), true),
        (changed(&|it| it["id"] = json!(format!("\"{ID}"))), true),
        (changed(&|it| it["params"]["arguments"]["expression"] = json!("missing")), true),
        (changed(&|it| it["params"]["arguments"]["session_id"] = json!("unknown")), true),
        (with("arguments", json!({})), true),
        (with("name", json!("list_project")), true),
        (with_meta("progressToken", json!(7)), true),
        (with_meta("io.modelcontextprotocol/clientInfo", json!(7)), true),
        (with_meta(CAPABILITIES, json!(7)), !is_modern),
        (with_meta(CAPABILITIES, json!({"extensions": {"io.uniquode/mcp-guide-instructions": {}}})), !is_modern),
        (with("_meta", Value::Null), !is_modern),
        (with("_meta", json!({VERSION: MODERN, CAPABILITIES: {}})), true),
        (with("_meta", json!({VERSION: MODERN})), false),
        (with_meta(VERSION, json!("2099-01-01")), false),
        (with_meta(VERSION, json!(HANDSHAKE)), false),
        (with_meta(VERSION, Value::Null), false),
        (with("name", json!("no_such_tool")), false),
        (with("name", json!("list_skills")), false),
        (with("name", json!("read_resource")), false),
        (with("arguments", Value::Null), false),
        (with("arguments", json!([])), false),
        (with("requestState", json!("forged")), false),
        (changed(&|it| it["jsonrpc"] = json!("1.0")), false),
        (read.to_string().replace("\"name\"", "\"name\":\"get_project\",\"name\""), false),
        (changed(&|it| it["params"] = json!([params["name"], params["arguments"], params["_meta"]])), false),
        (json!(["2.0", "tools/call", ID, params]).to_string(), false),
        (format!("{read}{read}"), false),
    ]
}

/// [MCP-11]
#[test]
fn on_stdio_the_shortcut_answers_as_rmcp_does() {
    for (era, flags) in [(MODERN, &[][..]), (HANDSHAKE, &[]), ("2024-11-05", &["--fit-host"])] {
        let sandbox = with_notes();
        let mut client = sandbox.stdio(era, &[&FLAGS, flags].concat());
        client.session = client.call("set_project", json!({"path": ROOT}))["session_id"].as_str().map(Into::into);
        assert_has(client.result("get_content", json!({"expression": "notes"})), &["Quote"]);
        let mut ids = (0..).map(|number| format!("id-{number}"));
        for (text, is_plain) in messages(&mut client) {
            compare(&sandbox, &text, is_plain, |text| {
                let id = ids.next().unwrap();
                client.write(format!("{}\n", text.replace(ID, &id)).as_bytes());
                client.next().to_string().replace(&id, ID)
            });
        }
    }
}

/// The whole response, without its date. A client library would mend or refuse some of these heads.
fn exchange(server: &Server, head: &str, body: &str) -> String {
    let mut stream = TcpStream::connect(server.url.split('/').nth(2).unwrap()).unwrap();
    let length = body.len();
    stream.write_all(format!("{head}Connection: close\r\nContent-Length: {length}\r\n\r\n{body}").as_bytes()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response.split_inclusive('\n').filter(|line| !line.starts_with("date: ")).collect()
}

fn head(tool: &str) -> String {
    format!(
        "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n\
         Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: {MODERN}\r\n\
         Mcp-Method: tools/call\r\nMcp-Name: {tool}\r\n"
    )
}

/// [MCP-11] [MCP-3] [MCP-4]
#[test]
fn on_http_the_shortcut_answers_as_rmcp_does() {
    let sandbox = with_notes();
    let server = sandbox.http(&[&FLAGS[..], &["--allowed-host", "guide.example:8443"]].concat());
    let mut client = server.client(MODERN).bound(ROOT);
    assert_has(client.content("notes"), &["Quote"]);
    for (text, is_plain) in messages(&mut client) {
        let message = serde_json::from_str::<Value>(&text).unwrap_or_default();
        let head = head(message["params"]["name"].as_str().unwrap_or("get_content"));
        compare(&sandbox, &text, is_plain, |text| exchange(&server, &head, text));
    }

    let (usual, read) = (head("get_content"), read(&mut client).to_string());
    let mut heads = vec![
        (usual.replace("localhost", "localhost:1234"), true),
        (usual.replace("localhost", "guide.example:8443"), true),
        (usual.replace("application/json, text/event-stream", "text/event-stream, application/json"), true),
        (usual.clone() + "X-Request-Id: 7\r\n", true),
        (usual.replace("POST", "PUT"), false),
        (usual.replace("localhost", "guide.example"), false),
        (usual.replace("localhost", "guide.example:1"), false),
        (usual.replace("localhost", "localhost.example"), false),
        (usual.replace("localhost", "localhost@other.example"), false),
        (usual.replace(", text/event-stream", ""), false),
        (usual.replace(MODERN, HANDSHAKE), false),
        (usual.replace("get_content", "get_project"), false),
        (usual.replace("tools/call", "tools/list"), false),
        (usual.clone() + "Origin: http://other.example\r\n", false),
        (usual.clone() + "Mcp-Session-Id: a\r\nMcp-Session-Id: b\r\n", false),
    ];
    for line in usual.split_inclusive('\n').skip(1) {
        let changed = ["".into(), line.repeat(2), line.replace(": ", ": x")];
        heads.extend(changed.map(|changed| (usual.replace(line, &changed), false)));
    }
    for (head, is_plain) in heads {
        println!("{head}");
        compare(&sandbox, &read, is_plain, |text| exchange(&server, &head, text));
    }
}

/// [MCP-11]
#[test]
fn a_first_call_chooses_the_era_even_if_it_is_plain() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(MODERN, &FLAGS);
    // It reads the configuration and chooses no era, so only the era stands in the shortcut's way.
    client.request("server/discover", json!({}));
    client.fails("list_project", json!({}), "no_project");
    assert_eq!(shortcuts(&sandbox), 0);
    client.era = HANDSHAKE;
    assert_eq!(client.call("list_project", json!({}))["error"]["code"], -32602);
}

/// [MCP-11] [SEND-5]
#[test]
fn a_call_that_comes_with_its_cancellation_is_not_answered() {
    let sandbox = with_notes();
    let mut client = sandbox.stdio(MODERN, &FLAGS).bound(ROOT);
    eventually(|| {
        client.content("notes");
        (shortcuts(&sandbox) > 0).then_some(())
    });
    let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": ID}});
    let both = format!("{}\n{cancel}\n", read(&mut client));
    client.write(both.as_bytes());
    client.content("notes");
    assert!(client.heard.is_empty(), "{:?}", client.heard);
}

/// [MCP-11] [HOST-4]
#[test]
fn a_reply_that_is_not_read_holds_up_no_later_line() {
    let sandbox = with_notes();
    sandbox.doc("notes/long.md", "word ".repeat(200_000));
    let mut process =
        sandbox.command(&FLAGS).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut client = Client::http("");
    client.input = Some(Box::new(process.stdin.take().unwrap()));
    let mut replies = BufReader::new(process.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut next = || serde_json::from_str::<Value>(&replies.next().unwrap()).unwrap();
    let bind = client.tool_message("set_project", json!({"path": ROOT}));
    client.send(&bind);
    client.session = next()["result"]["structuredContent"]["session_id"].as_str().map(Into::into);
    let (sent, all_sent) = std::sync::mpsc::channel();
    let long = eventually(|| {
        let (before, long) = (shortcuts(&sandbox), client.tool_message("get_content", json!({"expression": "notes"})));
        client.send(&long);
        let deadline = Instant::now() + Duration::from_secs(1);
        eventually(|| (shortcuts(&sandbox) > before || Instant::now() > deadline).then_some(()));
        if shortcuts(&sandbox) == before {
            next();
            return None;
        }
        Some(long)
    });
    // Both the reply and this line are longer than a pipe.
    let later = client.tool_message("get_project", json!({"padding": "x".repeat(1 << 20)}));
    let ids = [long["id"].clone(), later["id"].clone()];
    std::thread::spawn(move || {
        client.send(&later);
        sent.send(())
    });
    all_sent.recv_timeout(PATIENCE).unwrap();
    assert_eq!([next()["id"].take(), next()["id"].take()], ids);
    assert!(process.wait().unwrap().success());
}
