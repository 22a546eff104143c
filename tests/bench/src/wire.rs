//! A client that costs little, and what Linux says about a server's process.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub struct Server {
    process: Child,
    port: u16,
}

pub struct Client {
    input: Box<dyn Write + Send>,
    output: BufReader<Box<dyn Read + Send>>,
    is_http: bool,
    /// A whole header line, or nothing.
    authorization: String,
    pub session: Value,
}

impl Server {
    pub fn stdio(mut command: Command) -> (Self, Client) {
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("the server's program");
        let client = Client::new(process.stdin.take().unwrap(), process.stdout.take().unwrap(), false);
        (Self { process, port: 0 }, client)
    }

    pub fn http(mut command: Command) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut process = command
            .arg(format!("http://127.0.0.1:{port}"))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("the server's program");
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(process.try_wait().unwrap().is_none(), "the server did not start");
            std::thread::sleep(Duration::from_millis(10));
        }
        Self { process, port }
    }

    pub fn connect(&self) -> Client {
        let stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.set_nodelay(true).unwrap();
        Client::new(stream.try_clone().unwrap(), stream, true)
    }

    fn proc(&self, file: &str) -> String {
        std::fs::read_to_string(format!("/proc/{}/{file}", self.process.id())).expect("Linux's /proc")
    }

    /// User and system time, which Linux gives in hundredths of a second.
    pub fn cpu_us(&self) -> f64 {
        self.proc("stat")
            .rsplit(')')
            .next()
            .unwrap()
            .split_whitespace()
            .skip(11)
            .take(2)
            .map(|ticks| ticks.parse::<f64>().unwrap() * 1e4)
            .sum()
    }

    pub fn resident_kib(&self) -> f64 {
        self.proc("status")
            .lines()
            .find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse().ok())
            .unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Client {
    fn new(input: impl Write + Send + 'static, output: impl Read + Send + 'static, is_http: bool) -> Self {
        Self {
            input: Box::new(input),
            output: BufReader::with_capacity(1 << 16, Box::new(output)),
            is_http,
            authorization: String::new(),
            session: Value::Null,
        }
    }

    pub fn with_token(self, token: &str) -> Self {
        Self { authorization: format!("Authorization: Bearer {token}\r\n"), ..self }
    }

    pub fn request(&self, method: &str, mut params: Value) -> String {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": {"name": "bench", "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let body = format!("{}\n", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        let head = "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream\r\nMCP-Protocol-Version: 2026-07-28";
        match self.is_http {
            true => format!(
                "{head}\r\n{}Mcp-Method: {method}\r\nMcp-Name: {}\r\nContent-Length: {}\r\n\r\n{body}",
                self.authorization,
                params["name"].as_str().unwrap_or_default(),
                body.len()
            ),
            false => body,
        }
    }

    /// Under `args`, which the Python program needs.
    pub fn tool(&self, name: &str, mut arguments: Value) -> String {
        arguments["session_id"] = self.session.clone();
        self.request("tools/call", json!({"name": name, "arguments": {"args": arguments}}))
    }

    /// A wrong answer ends the run, so that nothing fast and wrong is measured.
    pub fn exchange(&mut self, request: &str, expected: &str) -> String {
        self.input.write_all(request.as_bytes()).unwrap();
        let (mut line, mut length) = (String::new(), 0);
        while self.output.read_line(&mut line).unwrap() > 2 && self.is_http {
            length = line.strip_prefix("content-length: ").map_or(length, |length| length.trim().parse().unwrap());
            line.clear();
        }
        self.output.by_ref().take(length).read_to_string(&mut line).unwrap();
        assert!(line.contains(expected), "{expected:?} is not in {line:.500}");
        line
    }

    pub fn bound(mut self, root: &str) -> Self {
        self.session = Value::Null;
        let answer = self.exchange(&self.tool("set_project", json!({"path": root})), "session_id");
        self.session =
            serde_json::from_str::<Value>(&answer).unwrap()["result"]["structuredContent"]["session_id"].take();
        self
    }
}

pub fn timed(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e6
}

/// The microseconds that each step took, for as many as fit in the time.
pub fn repeat(seconds: f64, mut step: impl FnMut()) -> Vec<f64> {
    let (start, mut times) = (Instant::now(), Vec::new());
    while times.len() < 3 || start.elapsed().as_secs_f64() < seconds {
        times.push(timed(&mut step));
    }
    times
}

pub fn percentile(mut values: Vec<f64>, percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() * percent / 100]
}
