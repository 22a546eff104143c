//! `--journal`: every event and its effects, as hash-chained JSON Lines. [AUDIT-1]
//!
//! A line is `{"hash":"<64 hex digits>","entry":<JSON>}`. The hash is the SHA-256 of the previous
//! line's hash followed by the entry's bytes. Entries are the core's own values, which hold no
//! session id, path, secret or document text.

use std::borrow::Cow;
use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::machine::{Effect, Event, Rules};
use crate::os;
use crate::root::sha256_hex;

pub const VERSION: u32 = 1;
pub const MAX_LINE_BYTES: u64 = 64 << 20;
/// Some clients start a server twice while they negotiate, and the first needs a moment to go.
const LOCK_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry<'a> {
    /// A process began. `after_cut` is the digest of a half-written line just before this one.
    Start {
        version: u32,
        rules: Rules,
        after_cut: Option<String>,
    },
    Step {
        event: Cow<'a, Event>,
        effects: Cow<'a, [Effect]>,
    },
}

pub fn chain(previous: &str, entry: &str) -> String {
    sha256_hex(format!("{previous}{entry}").as_bytes())
}

pub fn line(hash: &str, entry: &str) -> String {
    format!("{{\"hash\":\"{hash}\",\"entry\":{entry}}}\n")
}

/// The hash and the entry of a whole line.
pub fn split(line: &str) -> Option<(&str, &str)> {
    let (hash, rest) = line.strip_prefix("{\"hash\":\"")?.split_at_checked(64)?;
    let entry = rest.strip_prefix("\",\"entry\":")?.trim_end_matches(['\r', '\n']).strip_suffix('}')?;
    serde_json::from_str::<serde::de::IgnoredAny>(entry).is_ok().then_some((hash, entry))
}

pub struct Journal {
    /// The file, and the hash of its last line.
    end: Mutex<(File, String)>,
    failure: OnceLock<String>,
    on_failure: Box<dyn Fn(&str) + Send + Sync>,
}

impl Journal {
    /// Appends to the file, going on from its last whole line.
    pub fn open(path: &Path, rules: Rules, on_failure: impl Fn(&str) + Send + Sync + 'static) -> io::Result<Self> {
        let mut file = OpenOptions::new().read(true).append(true).create(true).open(path)?;
        let deadline = Instant::now() + LOCK_PATIENCE;
        while file.try_lock().is_err() {
            if Instant::now() > deadline {
                return Err(io::Error::other("another process is writing it; give each server its own journal"));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        let tail = last_lines(&mut file)?;
        let mut lines = tail.lines().rev().peekable();
        let cut = lines.next_if(|last| !tail.ends_with('\n') && split(last).is_none() && last.starts_with('{'));
        let previous = match lines.next() {
            Some(last) => {
                split(last).ok_or_else(|| io::Error::other("it is not a journal; name a new file"))?.0.to_owned()
            }
            None => String::new(),
        };
        if !tail.is_empty() && !tail.ends_with('\n') {
            file.write_all(b"\n")?;
        }
        let journal =
            Self { end: Mutex::new((file, previous)), failure: OnceLock::new(), on_failure: Box::new(on_failure) };
        journal.write(&Entry::Start {
            version: VERSION,
            rules,
            after_cut: cut.map(|cut| sha256_hex(cut.as_bytes())),
        })?;
        Ok(journal)
    }

    /// After one failure nothing more is written, so the journal has an end but never a gap.
    pub(super) fn append(&self, event: &Event, effects: &[Effect]) {
        if self.failure.get().is_none()
            && let Err(error) =
                self.write(&Entry::Step { event: Cow::Borrowed(event), effects: Cow::Borrowed(effects) })
        {
            (self.on_failure)(
                self.failure
                    .get_or_init(|| format!("the journal can't be written, so the server is stopping: {error}")),
            );
        }
    }

    pub(super) fn failure(&self) -> Option<String> {
        self.failure.get().cloned()
    }

    fn write(&self, entry: &Entry<'_>) -> io::Result<()> {
        let entry = serde_json::to_string(entry)?;
        let (file, previous) = &mut *os::lock(&self.end);
        *previous = chain(previous, &entry);
        file.write_all(line(previous, &entry).as_bytes())
    }
}

/// Enough of the file's end to hold its last whole line.
fn last_lines(file: &mut File) -> io::Result<String> {
    let length = file.metadata()?.len();
    let mut window = 4096;
    loop {
        let mut tail = Vec::new();
        file.seek(SeekFrom::Start(length.saturating_sub(window)))?;
        file.take(window.min(length)).read_to_end(&mut tail)?;
        if window >= length.min(MAX_LINE_BYTES) || tail.iter().filter(|byte| **byte == b'\n').count() > 2 {
            return Ok(String::from_utf8_lossy(&tail).into_owned());
        }
        window *= 16;
    }
}
