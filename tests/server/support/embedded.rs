//! The server inside the test's own process, for what no client can control: time and faults.

use std::io;
use std::os::unix::net::UnixStream;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::task::{Context, Poll};

use clap::Parser;
use mcp_guide::for_checks::Machinery;
use mcp_guide::for_checks::{Cli, service};
use mcp_guide::machine::Transport;
use tokio::io::AsyncWrite;

use super::*;

#[derive(Default)]
pub struct Embedded {
    clock: AtomicU64,
    pub disposal_fails: AtomicBool,
    pub disposal_panics: AtomicBool,
    pub notification_fails: AtomicBool,
}

impl Machinery for Embedded {
    fn now(&self) -> u64 {
        self.clock.load(SeqCst)
    }

    fn dispose(&self) -> Result<(), String> {
        assert!(!self.disposal_panics.swap(false, SeqCst), "a planted panic");
        if self.disposal_fails.load(SeqCst) { Err("a planted failure".into()) } else { Ok(()) }
    }
}

struct Faulty(tokio::net::unix::OwnedWriteHalf, Arc<Embedded>);

impl AsyncWrite for Faulty {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        if self.1.notification_fails.load(SeqCst) && String::from_utf8_lossy(bytes).contains(DISPATCH) {
            return Poll::Ready(Err(io::ErrorKind::BrokenPipe.into()));
        }
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}

impl Embedded {
    pub fn start(sandbox: &Sandbox, arguments: &[&str]) -> (Arc<Self>, Client) {
        let cli = Cli::parse_from([&["mcp-guide", "-c", &sandbox.path("config")], arguments].concat());
        let (controls, (ours, theirs)) = (Arc::new(Self::default()), UnixStream::pair().unwrap());
        let (service, faults) = (service(&cli, Transport::Stdio, controls.clone()).unwrap().0, controls.clone());
        theirs.set_nonblocking(true).unwrap();
        std::thread::spawn(move || {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
                let (input, output) = tokio::net::UnixStream::from_std(theirs).unwrap().into_split();
                mcp_guide::for_checks::serve_stdio(service, Box::new(input), Box::new(Faulty(output, faults))).await
            })
        });
        (controls, Client::over(ours.try_clone().unwrap(), ours))
    }

    pub fn into_service(self, sandbox: &Sandbox) -> Arc<mcp_guide::for_checks::Service> {
        let cli = Cli::parse_from(["mcp-guide", "-c", &sandbox.path("config")]);
        service(&cli, Transport::Stdio, Arc::new(self)).unwrap().0
    }

    pub fn pass(&self, seconds: u64) {
        self.clock.fetch_add(seconds * 1000, SeqCst);
    }
}
