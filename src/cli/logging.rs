//! The log goes to stderr and, if asked, to a file. Never to stdout. [HOST-4]

use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::writer::{BoxMakeWriter, MakeWriterExt};
use tracing_subscriber::prelude::*;

use super::options::{Cli, path_of};
use crate::os;

const MAX_QUEUED_LINES: usize = 4096;
/// How long an exit waits for a reader of stderr.
const LAST_LINES: Duration = Duration::from_millis(500);

/// Some hosts never read a server's stderr, and a full pipe must not stop it. So a thread writes
/// there, and lines that find the queue full are counted and dropped.
#[derive(Default)]
struct LogQueue {
    /// The thread starts with the first line.
    lines: OnceLock<SyncSender<Vec<u8>>>,
    unwritten: Arc<AtomicUsize>,
    dropped: AtomicUsize,
}

impl Write for &LogQueue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let start = || {
            let ((lines, queued), unwritten) = (sync_channel::<Vec<u8>>(MAX_QUEUED_LINES), self.unwritten.clone());
            let write = move |line: Vec<u8>| _ = (io::stderr().write_all(&line), unwritten.fetch_sub(1, SeqCst));
            let _ = std::thread::Builder::new().name("log".into()).spawn(move || queued.into_iter().for_each(write));
            lines
        };
        let dropped = self.dropped.swap(0, SeqCst);
        let notice = format!(
            "{{\"level\":\"WARN\",\"message\":\"{dropped} lines were dropped, because stderr was not read\"}}\n"
        );
        self.unwritten.fetch_add(1, SeqCst);
        if self
            .lines
            .get_or_init(start)
            .try_send([if dropped > 0 { notice.as_bytes() } else { b"" }, line].concat())
            .is_err()
        {
            self.unwritten.fetch_sub(1, SeqCst);
            self.dropped.fetch_add(dropped + 1, SeqCst);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Dropping it waits a moment for the last lines.
pub(crate) struct Log(Arc<LogQueue>);

impl Drop for Log {
    fn drop(&mut self) {
        let deadline = Instant::now() + LAST_LINES;
        while self.0.unwritten.load(SeqCst) > 0 && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

pub(crate) fn start(cli: &Cli) -> Result<Log, String> {
    let queue = Arc::new(LogQueue::default());
    let stderr =
        if os::is_stderr_a_file() { BoxMakeWriter::new(io::stderr) } else { BoxMakeWriter::new(queue.clone()) };
    let writer = match cli.log_file.as_deref().filter(|file| !file.is_empty()) {
        Some(file) => {
            let path = path_of("--log-file", file)?;
            let opened = std::fs::create_dir_all(path.with_file_name(""))
                .and_then(|()| os::private_files().append(true).create(true).open(&path));
            BoxMakeWriter::new(
                stderr.and(Arc::new(opened.map_err(|error| format!("--log-file {}: {error}", path.display()))?)),
            )
        }
        None => stderr,
    };
    // Only our own lines: rmcp's hold session ids and whole payloads. [LIFE-10]
    let ours = Targets::new().with_target("mcp_guide", cli.log_level).with_target("audit", Level::INFO);
    let format = tracing_subscriber::fmt::layer().with_ansi(false).with_writer(writer).log_internal_errors(false);
    let format = if cli.log_json { format.json().flatten_event(true).boxed() } else { format.boxed() };
    tracing_subscriber::registry().with(format).with(ours).try_init().map_err(|error| error.to_string())?;
    Ok(Log(queue))
}
