//! Two sides that take turns, and their ratio.

use serde_json::{Value, json};

use crate::fixture::Fixture;
use crate::wire::{Client, Server, percentile, repeat};

pub const READ: &str = "one purpose";
/// The sides take turns this many times, and the median counts.
pub const ROUNDS: usize = 5;

pub fn show(figure: &str, [ours, other]: [f64; 2]) {
    println!("{figure:64} {ours:>10.1} {other:>10.1} {:>7.2}", ours / other);
}

pub fn in_turns(rounds: usize, mut measure: impl FnMut(usize) -> f64) -> [f64; 2] {
    let taken = Vec::from_iter((0..rounds).map(|_| [measure(0), measure(1)]));
    [0, 1].map(|side| percentile(taken.iter().map(|round| round[side]).collect(), 50))
}

/// A server, a client, and one request to repeat.
pub struct Job {
    pub server: Server,
    pub client: Client,
    pub request: String,
    expected: &'static str,
}

impl Job {
    pub fn new(
        (server, client): (Server, Client),
        root: Option<&str>,
        tool: &str,
        arguments: Value,
        expected: &'static str,
    ) -> Self {
        let client = if let Some(root) = root { client.bound(root) } else { client };
        Self { request: client.tool(tool, arguments), server, client, expected }
    }

    pub fn reading(link: (Server, Client), fixture: &Fixture, expression: &str) -> Self {
        Self::new(link, Some(&fixture.root), "get_content", json!({"expression": expression}), READ)
    }

    pub fn echo(link: (Server, Client)) -> Self {
        Self::new(link, None, "echo", json!({}), READ)
    }

    pub fn once(&mut self) {
        self.client.exchange(&self.request, self.expected);
    }

    pub fn cpu(&mut self) -> f64 {
        let before = self.server.cpu_us();
        let steps = repeat(1.0, || self.once()).len();
        (self.server.cpu_us() - before) / steps as f64
    }

    pub fn latency(&mut self) -> f64 {
        percentile(repeat(0.3, || self.once()), 50)
    }
}

pub fn compare(figure: &str, mut jobs: [Job; 2], measure: fn(&mut Job) -> f64) {
    show(figure, in_turns(ROUNDS, |side| measure(&mut jobs[side])));
}
