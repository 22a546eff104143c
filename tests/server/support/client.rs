//! A client that shows the wire as it is.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, sync_channel};

use super::*;

/// A program may stop just before a write or just after it. Either way, its output and status tell.
pub fn feed(input: &mut impl Write, bytes: &[u8]) {
    if let Err(error) = input.write_all(bytes) {
        assert_eq!(error.kind(), std::io::ErrorKind::BrokenPipe, "{error}");
    }
}

pub const MODERN: &str = "2026-07-28";
pub const HANDSHAKE: &str = "2025-11-25";
pub const DISPATCH: &str = "notifications/instructions/dispatch";

pub struct Client {
    pub era: &'static str,
    pub capabilities: Value,
    /// Passed with each call of a modern client.
    pub session: Option<String>,
    /// Notifications and requests from the server.
    pub heard: Vec<Value>,
    pub process: Option<Child>,
    pub input: Option<Box<dyn Write + Send>>,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub agent: ureq::Agent,
    lines: Option<Receiver<Value>>,
    last_id: u64,
}

#[derive(Debug, PartialEq)]
pub struct Reply {
    pub status: u16,
    /// Without the date.
    pub headers: ureq::http::HeaderMap,
    pub body: String,
}

fn messages(output: impl Read + Send + 'static) -> Receiver<Value> {
    let (sender, lines) = sync_channel(64);
    std::thread::spawn(move || {
        let lines = BufReader::new(output).lines().map_while(Result::ok);
        let is_framing = |line: &String| {
            ["id:", "retry:", ":"].iter().any(|field| line.starts_with(field)) || matches!(line.trim(), "" | "data:")
        };
        lines.filter(|line| !is_framing(line)).try_for_each(|line| {
            sender
                .send(serde_json::from_str(line.trim_start_matches("data:")).unwrap_or_else(|_| json!({"stray": line})))
        })
    });
    lines
}

impl Client {
    pub fn http(url: &str) -> Self {
        let agent = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .timeout_global(Some(PATIENCE))
            .build()
            .new_agent();
        let (session, heard, process, input, headers, lines) = Default::default();
        Self {
            era: MODERN,
            capabilities: json!({}),
            session,
            heard,
            process,
            input,
            url: url.into(),
            headers,
            agent,
            lines,
            last_id: 0,
        }
    }

    pub fn over(input: impl Write + Send + 'static, output: impl Read + Send + 'static) -> Self {
        let mut client = Self::http("");
        client.input = Some(Box::new(input));
        client.lines = Some(messages(output));
        client
    }

    pub fn spawn(mut command: Command) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut client = Self::over(process.stdin.take().unwrap(), process.stdout.take().unwrap());
        client.process = Some(process);
        client
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(held, _)| held != name);
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn able(mut self, capabilities: Value) -> Self {
        self.capabilities = capabilities;
        self
    }

    pub fn with_extension(self) -> Self {
        self.able(json!({"extensions": {"io.uniquode/mcp-guide-instructions": {}}}))
    }

    pub fn greeting(&self) -> Value {
        json!({"protocolVersion": self.era, "capabilities": self.capabilities, "clientInfo": {"name": "tester", "version": "1.2.3"}})
    }

    pub fn greeted(mut self, era: &'static str) -> Self {
        self.era = era;
        if era != MODERN {
            assert_eq!(self.request("initialize", self.greeting())["result"]["protocolVersion"], era);
            self.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        }
        self
    }

    pub fn bound(mut self, root: &str) -> Self {
        let envelope = self.call("set_project", json!({"path": root}));
        self.session = Some(envelope["session_id"].as_str().unwrap_or_else(|| panic!("{envelope}")).into());
        self
    }

    pub fn message(&mut self, method: &str, mut params: Value) -> Value {
        self.last_id += 1;
        if self.era == MODERN {
            let greeting = self.greeting();
            for (key, from) in [
                ("protocolVersion", "protocolVersion"),
                ("clientInfo", "clientInfo"),
                ("clientCapabilities", "capabilities"),
            ] {
                params["_meta"][format!("io.modelcontextprotocol/{key}")] = greeting[from].clone();
            }
        }
        json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})
    }

    pub fn tool_message(&mut self, tool: &str, mut arguments: Value) -> Value {
        if let Some(session) =
            self.session.as_ref().filter(|_| self.era == MODERN && arguments.get("session_id").is_none())
        {
            arguments["session_id"] = json!(session);
        }
        self.message("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    fn open(&self, method: &str, body: &str) -> Result<ureq::http::Response<ureq::Body>, ureq::Error> {
        let message: Value = serde_json::from_str(body).unwrap_or_default();
        let name = message["params"]["name"].as_str().or(message["params"]["uri"].as_str());
        let usual = [
            ("content-type", Some("application/json")),
            ("accept", Some("application/json, text/event-stream")),
            ("mcp-protocol-version", Some(self.era)),
            ("mcp-method", message["method"].as_str()),
            ("mcp-name", name),
        ];
        let usual = usual
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .filter(|(name, _)| self.headers.iter().all(|(own, _)| own != name));
        let headers = usual
            .chain(self.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())))
            .filter(|(_, value)| !value.is_empty());
        let request = headers
            .fold(ureq::http::Request::builder().method(method).uri(&self.url), |request, (name, value)| {
                request.header(name, value)
            });
        if method == "POST" {
            self.agent.run(request.body(body).unwrap())
        } else {
            self.agent.run(request.body(()).unwrap())
        }
    }

    pub fn fetch(&self, method: &str, body: &str) -> Reply {
        let (mut parts, body) = self.open(method, body).unwrap().into_parts();
        parts.headers.remove("date");
        Reply {
            status: parts.status.as_u16(),
            headers: parts.headers,
            body: body.into_with_config().read_to_string().unwrap(),
        }
    }

    pub fn post(&mut self, method: &str, params: Value) -> Reply {
        let message = self.message(method, params);
        self.fetch("POST", &message.to_string())
    }

    /// Opens a handshake client's own event stream, as what `next` reads.
    pub fn open_stream(&mut self) {
        self.lines = Some(messages(self.open("GET", "").unwrap().into_body().into_reader()));
    }

    pub fn write(&mut self, bytes: &[u8]) {
        feed(self.input.as_mut().unwrap(), bytes);
    }

    /// Does not wait for the answer.
    pub fn send(&mut self, message: &Value) {
        if self.input.is_some() {
            return self.write(format!("{message}\n").as_bytes());
        }
        let (parts, body) = match self.open("POST", &message.to_string()) {
            Ok(response) => response.into_parts(),
            // It reads as a stray line. A proxy drops its client's connection when a replica dies.
            Err(error) => return self.lines = Some(messages(std::io::Cursor::new(format!("no answer: {error}")))),
        };
        self.headers.extend(
            parts.headers.get("mcp-session-id").map(|id| ("mcp-session-id".into(), id.to_str().unwrap().into())),
        );
        if message.get("id").is_some() && message.get("method").is_some() {
            self.lines = Some(messages(body.into_reader()));
        }
    }

    /// `None` once the server has closed its side.
    pub fn try_next(&mut self) -> Option<Value> {
        let next = self.lines.as_ref().unwrap().recv_timeout(PATIENCE);
        assert_ne!(next, Err(std::sync::mpsc::RecvTimeoutError::Timeout));
        next.ok()
    }

    pub fn next(&mut self) -> Value {
        self.try_next().expect("the server has gone")
    }

    pub fn answer_to(&mut self, id: &Value) -> Value {
        if let Some(at) = self.heard.iter().position(|message| message["id"] == *id && message.get("method").is_none())
        {
            return self.heard.remove(at);
        }
        loop {
            match self.next() {
                message
                    if message.get("stray").is_some() || (message["id"] == *id && message.get("method").is_none()) =>
                {
                    return message;
                }
                message => self.heard.push(message),
            }
        }
    }

    pub fn exchange(&mut self, message: &Value) -> Value {
        self.send(message);
        self.answer_to(&message["id"])
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let message = self.message(method, params);
        self.exchange(&message)
    }

    pub fn result(&mut self, tool: &str, arguments: Value) -> Value {
        let message = self.tool_message(tool, arguments);
        let mut answer = self.exchange(&message);
        if answer["result"].is_null() { answer } else { answer["result"].take() }
    }

    /// The envelope, or else the whole answer.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.result(tool, arguments);
        result.get_mut("structuredContent").map(Value::take).unwrap_or(result)
    }

    #[track_caller]
    pub fn ok(&mut self, tool: &str, arguments: Value) -> Value {
        let mut envelope = self.call(tool, arguments);
        assert_eq!(envelope["success"], true, "{tool}: {envelope}");
        envelope["value"].take()
    }

    #[track_caller]
    pub fn fails(&mut self, tool: &str, arguments: Value, error_type: &str) -> String {
        let envelope = self.call(tool, arguments);
        assert_eq!(envelope["error_type"], error_type, "{tool}: {:.2000}", envelope.to_string());
        envelope["error"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn text(&mut self, tool: &str, arguments: Value) -> String {
        self.ok(tool, arguments).as_str().unwrap().into()
    }

    #[track_caller]
    pub fn content(&mut self, expression: &str) -> String {
        self.text("get_content", json!({"expression": expression}))
    }

    #[track_caller]
    pub fn project(&mut self) -> Value {
        self.ok("get_project", json!({}))["project"].take()
    }

    #[track_caller]
    pub fn flag(&mut self, name: &str, value: impl Into<Value>) {
        self.ok("set_project_flag", json!({"feature_name": name, "value": value.into()}));
    }

    #[track_caller]
    pub fn category(&mut self, name: &str) {
        self.ok("category_collection_add", json!({"type": "category", "name": name, "patterns": ["*"]}));
    }

    /// The instruction that came with a call, and its channel. There is never more than one.
    pub fn carried(&mut self, tool: &str, arguments: Value) -> (Value, Option<(&'static str, String)>) {
        self.heard.clear();
        let mut result = self.result(tool, arguments);
        let notified = self
            .heard
            .iter()
            .filter(|message| message["method"] == DISPATCH)
            .map(|message| ("notification", &message["params"]["instruction"]));
        let channels = [
            ("field", &result["structuredContent"]["additional_agent_instructions"]),
            ("meta", &result["_meta"]["mcp-guide"]["instructions"]),
        ];
        let mut found: Vec<_> = channels
            .into_iter()
            .chain(notified)
            .filter_map(|(channel, text)| Some((channel, text.as_str()?.to_owned())))
            .collect();
        assert!(found.len() <= 1, "{found:?}");
        (result["structuredContent"].take(), found.pop())
    }

    /// Makes calls until one carries nothing.
    pub fn drain(&mut self) -> Vec<String> {
        std::iter::from_fn(|| Some(self.carried("get_project", json!({})).1?.1)).collect()
    }

    /// Binds a folder of this machine, and gives the probe's file.
    pub fn probed(&mut self, root: &str) -> String {
        let (envelope, instruction) = self.carried("set_project", json!({"path": root}));
        self.session = envelope["session_id"].as_str().map(String::from);
        instruction.unwrap().1.split('`').find(|part| part.contains(".mcp-guide-fs-probe-")).unwrap().into()
    }

    pub fn verified(mut self, root: &str) -> Self {
        let probe = self.probed(root);
        self.ok("send_file_content", json!({"content": std::fs::read_to_string(&probe).unwrap(), "path": probe}));
        self
    }

    /// Closes the server's input, and tells whether it then exits cleanly.
    pub fn close(&mut self) -> bool {
        self.input = None;
        eventually(|| self.process.as_mut().unwrap().try_wait().unwrap()).success()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if let Some(process) = &mut self.process {
            let _ = process.kill();
            let _ = process.wait();
        }
    }
}
