mod agent;
mod client;
#[cfg(unix)]
mod embedded;
#[cfg(unix)]
mod postgres;
mod sandbox;

use std::time::{Duration, Instant};

pub use agent::Agent;
pub use client::*;
#[cfg(unix)]
pub use embedded::Embedded;
#[cfg(unix)]
pub use postgres::{Postgres, free_port};
pub use sandbox::{Output, Sandbox, Server, program};
pub use serde_json::{Value, json};

/// No step of any test may take longer.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Makes two tests of a function: one on the embedded store, and one on PostgreSQL.
macro_rules! on_both_stores {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[test]
            fn embedded() {
                let sandbox = crate::support::Sandbox::new();
                super::$name(&sandbox, sandbox.stdio(crate::support::MODERN, &[]).bound("/srv/shop"));
            }

            #[test]
            #[cfg(unix)]
            #[ignore = "needs PostgreSQL's server programs"]
            fn postgres() {
                let (sandbox, database) = (crate::support::Sandbox::new(), crate::support::Postgres::start());
                let server = sandbox.http(&["--store", &database.url]);
                super::$name(&sandbox, server.client(crate::support::MODERN).bound("/srv/shop"));
            }
        }
    )*};
}

#[track_caller]
pub fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn assert_has(whole: impl std::fmt::Display, parts: &[&str]) {
    let whole = whole.to_string();
    parts.iter().for_each(|part| assert!(whole.contains(part), "{part:?} is not in {whole:.3000}"));
}

#[track_caller]
pub fn assert_lacks(whole: impl std::fmt::Display, parts: &[&str]) {
    let whole = whole.to_string();
    parts.iter().for_each(|part| assert!(!whole.contains(part), "{part:?} is in {whole:.3000}"));
}

/// A text as editors save it.
pub fn saved_variants(text: &str) -> Vec<Vec<u8>> {
    let (crlf, marked) = (text.replace('\n', "\r\n"), format!("\u{feff}{text}"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.replace('\n', "\r\n").encode_utf16().flat_map(bytes).collect();
    vec![
        text.into(),
        crlf.into(),
        marked.clone().into(),
        format!("\n\n{text}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ]
}

pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

pub const HOOK_HOSTS: [&str; 12] = [
    "claude-code",
    "codex",
    "gemini",
    "opencode",
    "copilot",
    "cursor",
    "vscode",
    "qwen",
    "pi",
    "antigravity",
    "kiro",
    "windsurf",
];
