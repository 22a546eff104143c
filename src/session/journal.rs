//! `--journal`: every event and its effects, as hash-chained JSON Lines. [AUDIT-1]
//!
//! A line is `{"hash":"<64 hex digits>","entry":<JSON>}`. The hash is the SHA-256 of the previous
//! line's hash followed by the entry's bytes. Entries are the core's own values, which hold no
//! session id, path, secret or document text.

use super::evidence::{AuditedCall, AuditedReply, AuditedRun, RowStep, Testimony, mask};
use super::signing::Signer;
use crate::machine::{Effect, Event, Input, Millis, RequestId, Rules, Step};
use crate::os;
use crate::root::sha256_hex;
use std::borrow::Cow;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

pub(crate) const VERSION: u32 = 3;
pub(crate) const MAX_LINE_BYTES: u64 = 64 << 20;
/// How long to wait for the journal's lock. Some clients start a server twice, and the first needs a moment to exit.
const LOCK_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JournalEntry<'a> {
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

pub(crate) struct Journal {
    end: Mutex<End>,
    setup: Setup,
    /// Notes on running requests are held here until their step is written.
    pending: Mutex<HashMap<RequestId, JournalNotes>>,
    failure: OnceLock<String>,
    on_failure: Box<dyn Fn(&str) + Send + Sync>,
}

#[derive(Default)]
struct JournalNotes {
    call: Option<AuditedCall>,
    reply: Option<AuditedReply>,
}

/// Removes a call's pending note on drop, even if the request panics and its `Finish` is never recorded.
pub(crate) struct Noted<'a> {
    journal: &'a Journal,
    request: RequestId,
}

impl Noted<'_> {
    pub(crate) fn reply(&self, reply: AuditedReply) {
        os::lock(&self.journal.pending).entry(self.request).or_default().reply = Some(reply);
    }
}

impl Drop for Noted<'_> {
    fn drop(&mut self) {
        os::lock(&self.journal.pending).remove(&self.request);
    }
}

struct End {
    file: File,
    /// The hash of the last line.
    hash: String,
    now: Millis,
    has_shut_down: bool,
}

#[derive(Default)]
pub(crate) struct Setup {
    pub signer: Option<Signer>,
    /// A replica's lease timeout, and the key that all replicas share.
    pub replica: Option<(Millis, String)>,
}

impl Journal {
    /// Appends to the file, going on from its last whole line.
    pub(crate) fn open(
        path: &Path,
        rules: Rules,
        setup: Setup,
        on_failure: impl Fn(&str) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let mut file = os::private_files().read(true).append(true).create(true).open(path)?;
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
        // An earlier release created the journal readable by all.
        os::keep_private(&file);
        let run = AuditedRun {
            build: concat!(env!("CARGO_PKG_VERSION"), "+", env!("SOURCE_DIGEST")).into(),
            key: setup.signer.as_ref().map(Signer::public_key),
            lease_timeout: setup.replica.as_ref().map(|(timeout, _)| *timeout),
        };
        let (end, (pending, failure)) =
            (End { file, hash: previous, now: 0, has_shut_down: false }.into(), Default::default());
        let journal = Self { end, setup, pending, failure, on_failure: Box::new(on_failure) };
        let start =
            JournalEntry::Start { version: VERSION, rules, after_cut: cut.map(|cut| sha256_hex(cut.as_bytes())) };
        journal.write(&start, Testimony { run: Some(run), ..Testimony::default() })?;
        Ok(journal)
    }

    pub(crate) fn note_call(&self, request: RequestId, call: AuditedCall) -> Noted<'_> {
        os::lock(&self.pending).insert(request, JournalNotes { call: Some(call), reply: None });
        Noted { journal: self, request }
    }

    #[cfg(test)]
    pub(crate) fn has_pending(&self) -> bool {
        !os::lock(&self.pending).is_empty()
    }

    pub(crate) fn note_shutdown(&self) {
        os::lock(&self.end).has_shut_down = true;
    }

    pub(crate) fn append(&self, event: &Event, effects: &[Effect]) {
        self.append_step(event, effects, Testimony::default());
    }

    /// Nothing is written for a step that is deferred, or for a sweep that has met no row.
    pub(crate) fn append_row(&self, mut step: RowStep, events: &[Event], effects: &[Effect]) {
        let (Some((event, deferred)), Some((_, key))) = (events.split_last(), &self.setup.replica) else { return };
        let mut event = event.clone();
        mask(key, &mut step.before, &mut event);
        if event.input != Input::Sweep || step.handle.is_some() {
            self.append_step(
                &event,
                effects,
                Testimony { row: Some(RowStep { deferred: deferred.into(), ..step }), ..Testimony::default() },
            );
        }
    }

    /// After one failure nothing more is written, so the journal has an end but never a gap.
    fn append_step(&self, event: &Event, effects: &[Effect], mut evidence: Testimony) {
        match event.input {
            Input::Arrive { request, .. } => {
                evidence.call = os::lock(&self.pending).get_mut(&request).and_then(|notes| notes.call.take())
            }
            Input::Request { request, step: Step::Finish } => {
                evidence.reply = os::lock(&self.pending).remove(&request).and_then(|notes| notes.reply)
            }
            Input::Shutdown => self.note_shutdown(),
            _ => {}
        }
        if self.failure.get().is_none()
            && let Err(error) = self
                .write(&JournalEntry::Step { event: Cow::Borrowed(event), effects: Cow::Borrowed(effects) }, evidence)
        {
            (self.on_failure)(
                self.failure
                    .get_or_init(|| format!("the journal can't be written, so the server is stopping: {error}")),
            );
        }
    }

    pub(crate) fn failure(&self) -> Option<String> {
        self.failure.get().cloned()
    }

    fn write(&self, entry: &JournalEntry<'_>, evidence: Testimony) -> io::Result<()> {
        let evidence = serde_json::to_string(&Testimony { at: format!("{:.3}", jiff::Timestamp::now()), ..evidence })?;
        // The evidence's keys go inside the entry's one object.
        let text = serde_json::to_string(entry)?;
        let text = format!("{},{}}}", text.strip_suffix("}}").unwrap_or(&text), evidence.trim_start_matches('{'));
        let End { file, hash, now, .. } = &mut *os::lock(&self.end);
        let text = self.setup.signer.as_ref().map_or_else(|| text.clone(), |signer| signer.signed(hash, &text));
        *hash = chain(hash, &text);
        if let JournalEntry::Step { event, .. } = entry {
            *now = event.now;
        }
        file.write_all(line(hash, &text).as_bytes())
    }
}

/// The journal is dropped once no request is at work. Its last hash is logged, so that a copy exists outside the file.
impl Drop for Journal {
    fn drop(&mut self) {
        let Some(now) = Some(os::lock(&self.end))
            .filter(|end| end.has_shut_down && self.failure.get().is_none())
            .map(|end| end.now)
        else {
            return;
        };
        self.append_step(
            &Event { now, input: Input::Shutdown },
            &[],
            Testimony { is_last: true, ..Testimony::default() },
        );
        let end = os::lock(&self.end);
        let _ = end.file.sync_all();
        tracing::info!(hash = end.hash, "the journal ends");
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
