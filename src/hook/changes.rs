//! What one context changed on disk: by a tool that names its files, or by a command. [HOOK-5]

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::sources::Sources;
use crate::hosts::tool_use::ToolUse;
use crate::machine::commands::{Commands, Effect, Event, Micros, transition};
use crate::os::{self, Stamp};
use crate::repo::copies::Copies;
use crate::repo::differences::FileVersion;
use crate::repo::git_dir::GitDir;
use crate::repo::survey::{ChangedFile, FileLedger, Surveyor};
use crate::root::{sha256_hex, sha256_u64};
use crate::rules::finder::FOLDER as OWN_FOLDER;

/// In the config folder. It holds a ledger for each context and checkout, and a list of claims for each checkout.
pub(crate) const FOLDER: &str = "hooks/changes";
const SLOW_LOOK: Duration = Duration::from_millis(250);
/// A look at fewer files than this is slow only while the machine is busy.
const MANY_FILES: usize = 10_000;
const MAX_LEDGER_BYTES: u64 = 256 << 20;
const MAX_CLAIMS_BYTES: u64 = 1 << 20;
const MAX_CHECKOUTS: usize = 256;
const MAX_AWAITED: usize = 4_096;

/// The part of a context's state that is about changes.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Watch {
    commands: Commands,
    /// The writes that were let through, by their whole paths.
    awaited: BTreeMap<String, AwaitedWrite>,
    /// The checkouts whose ledgers were brought up to date in this run, each with its state then.
    surveyed: BTreeMap<String, u64>,
    /// What a look found before a command, when there was no result to tell it with.
    unreported: Vec<Written>,
}

#[derive(Serialize, Deserialize)]
struct AwaitedWrite {
    stamp: Option<Stamp>,
    since: Micros,
    unbriefed: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Written {
    pub top: PathBuf,
    pub file: ChangedFile,
    /// When the call began that wrote it.
    pub since: Micros,
    /// Why it was let through without its rules, if it was.
    pub unbriefed: Option<String>,
}

pub(crate) fn micros(time: SystemTime) -> Micros {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros().try_into().unwrap_or(Micros::MAX))
}

fn name_of(top: &Path) -> String {
    sha256_hex(top.as_os_str().as_encoded_bytes())[..16].into()
}

pub(crate) struct Changes<'a> {
    pub watch: &'a mut Watch,
    pub folder: PathBuf,
    /// The name of the context's file.
    pub context: &'a str,
    pub now: Micros,
    /// Where uncommitted contents are kept, if a guardrail needs a change's old text.
    pub copies: Option<&'a Copies>,
    /// The folders in which the looks have met a `.mcp-guide`.
    pub homes: Vec<PathBuf>,
}

impl Changes<'_> {
    fn step(&mut self, event: Event) -> bool {
        let effects;
        (self.watch.commands, effects) = transition(std::mem::take(&mut self.watch.commands), event);
        effects.contains(&Effect::Look)
    }

    pub(crate) fn await_write(&mut self, top: &Path, path: &str, unbriefed: Option<&str>) {
        if self.watch.awaited.len() >= MAX_AWAITED {
            self.watch.awaited.clear();
        }
        let (whole, unbriefed) = (top.join(path), unbriefed.map(String::from));
        // The files in a folder are found by a look.
        if whole.is_dir() {
            return;
        }
        let write = AwaitedWrite { stamp: Stamp::read(&whole), since: self.now, unbriefed };
        self.watch.awaited.insert(whole.to_string_lossy().into(), write);
    }

    /// `None` if the file is as it was: the tool failed, or the person denied it.
    pub(crate) fn confirm_write(&mut self, top: &Path, path: &str) -> Option<Written> {
        let whole = top.join(path);
        let AwaitedWrite { stamp: before, since, unbriefed } = self.watch.awaited.remove(&*whole.to_string_lossy())?;
        let stamp = Stamp::read(&whole);
        let file = ChangedFile { path: path.into(), stamp, time: SystemTime::now(), before: FileVersion::Unknown };
        let written =
            (stamp != before && !whole.is_dir()).then(|| Written { top: top.into(), file, since, unbriefed })?;
        self.claim(top, [&written.file]);
        Some(written)
    }

    /// A look needs to know what was there before. The person may have changed that since the last run,
    /// and git since the last command.
    pub(crate) fn prepare(&mut self, sources: &Sources<'_>, tops: Vec<PathBuf>) {
        // A guardrail must not hold against the agent what anyone else has saved since the last look.
        if self.copies.is_some() && !self.watch.commands.is_slow {
            let written = self.look(sources, tops);
            return self.watch.unreported = written.into_iter().take(MAX_AWAITED).collect();
        }
        let is_idle = self.watch.commands.spans.is_empty() && !self.watch.commands.is_slow;
        let is_stale = |top: &PathBuf| {
            !self.ledger_file(top).exists()
                || (is_idle && self.watch.surveyed.get(&name_of(top)) != Some(&state_of(top)))
        };
        let stale = Vec::from_iter(tops.into_iter().filter(is_stale));
        self.survey_all(sources, stale, &Commands::default());
    }

    pub(crate) fn begin(&mut self, call: u64) {
        self.step(Event::Began { call, now: self.now });
    }

    /// With `is_urgent` it looks even where that is slow.
    pub(crate) fn end(
        &mut self,
        tool: &ToolUse,
        is_urgent: bool,
        sources: &Sources<'_>,
        tops: Vec<PathBuf>,
    ) -> Vec<Written> {
        let looks = self.step(Event::Returned { call: tool.id, now: self.now, goes_on: tool.goes_on });
        if looks || is_urgent { self.look(sources, tops) } else { Vec::new() }
    }

    pub(crate) fn end_turn(&mut self) {
        self.step(Event::TurnEnded { now: self.now });
    }

    pub(crate) fn stop(&mut self, sources: &Sources<'_>, tops: Vec<PathBuf>) -> Vec<Written> {
        let looks = self.step(Event::Stop { now: self.now });
        let written = if looks { self.look(sources, tops) } else { std::mem::take(&mut self.watch.unreported) };
        self.watch.awaited.clear();
        self.watch.surveyed.clear();
        written
    }

    fn look(&mut self, sources: &Sources<'_>, tops: Vec<PathBuf>) -> Vec<Written> {
        let (start, commands) = (Instant::now(), self.watch.commands.clone());
        let (written, files) = self.survey_all(sources, tops, &commands);
        self.step(Event::Looked { was_slow: is_slow(files, start.elapsed()) });
        self.watch.unreported.drain(..).chain(written).collect()
    }

    fn ledger_file(&self, top: &Path) -> PathBuf {
        self.folder.join(format!("{}.{}", self.context, name_of(top)))
    }

    /// These checkouts, and the submodules and opened clones in them. Also gives the number of files that it met.
    fn survey_all(
        &mut self,
        sources: &Sources<'_>,
        mut tops: Vec<PathBuf>,
        commands: &Commands,
    ) -> (Vec<Written>, usize) {
        let since = |time: SystemTime| start_of_command(commands, micros(time));
        let (mut written, mut done, mut files) = (Vec::new(), BTreeSet::new(), 0);
        while let Some(top) = tops.pop().filter(|_| done.len() < MAX_CHECKOUTS) {
            if !done.insert(top.clone()) {
                continue;
            }
            let file = self.ledger_file(&top);
            let saved = os::read_bytes(&file, MAX_LEDGER_BYTES).unwrap_or_default();
            let before: FileLedger = serde_json::from_slice(&saved).unwrap_or_default();
            let was_running = &|time| since(time).is_some();
            let found =
                Surveyor { top: &top, before: &before, was_running, copies: self.copies, sought: OWN_FOLDER }.survey();
            self.homes.extend(found.holders.iter().map(|home| top.join(home)));
            files += found.files;
            if let Some(bytes) = serde_json::to_vec(&found.ledger).ok().filter(|bytes| *bytes != saved) {
                // Without it, the next look may take a file that was only touched for a changed one.
                let _ = os::replace_cache(&file, &bytes);
            }
            self.watch.surveyed.insert(name_of(&top), state_of(&top));
            // Another worktree is another agent's place, unless this one has gone there.
            let is_opened = |inner: &PathBuf| {
                sources.place_of_folder(inner).is_some()
                    && GitDir::of(inner).is_some_and(|git| git.private == git.common)
            };
            tops.extend(found.inner.iter().map(|inner| top.join(inner)).filter(is_opened));

            let claims = if found.changed.is_empty() { HashMap::new() } else { self.claims(&top) };
            let is_claimed =
                |file: &ChangedFile| claims.get(&claim_key(file)).is_some_and(|at| *at >= micros(file.time));
            let own = Vec::from_iter(found.changed.into_iter().filter(|file| !is_claimed(file)));
            self.claim(&top, &own);
            for file in own {
                let awaited = self.watch.awaited.remove(&*top.join(&file.path).to_string_lossy());
                let (since, unbriefed) = (since(file.time).unwrap_or(0), awaited.and_then(|write| write.unbriefed));
                written.push(Written { top: top.clone(), file, since, unbriefed });
            }
        }
        (written, files)
    }

    /// Tells every context of this checkout that these versions of files are accounted for.
    fn claim<'f>(&self, top: &Path, files: impl IntoIterator<Item = &'f ChangedFile>) {
        let (path, now) = (self.folder.join(name_of(top)), micros(SystemTime::now()));
        let lines = String::from_iter(files.into_iter().map(|file| format!("{} {now}\n", claim_key(file))));
        if !lines.is_empty() {
            if path.metadata().is_ok_and(|file| file.len() > MAX_CLAIMS_BYTES) {
                let _ = std::fs::remove_file(&path);
            }
            // If this fails, another context may be sent the rules of these files too.
            let _ = os::open_private(&path, true).and_then(|mut file| file.write_all(lines.as_bytes()));
        }
    }

    fn claims(&self, top: &Path) -> HashMap<u64, Micros> {
        let text = os::read_lossy(&self.folder.join(name_of(top)), MAX_LEDGER_BYTES).unwrap_or_default();
        let claim = |line: &str| line.split_once(' ').and_then(|(key, time)| key.parse().ok().zip(time.parse().ok()));
        text.lines().filter_map(claim).collect()
    }
}

fn is_slow(files: usize, took: Duration) -> bool {
    files > MANY_FILES && took > SLOW_LOOK
}

/// Of the command that was running when a file got this time. A disk that keeps whole seconds gives a file a
/// time of up to two seconds ago.
fn start_of_command(commands: &Commands, time: Micros) -> Option<Micros> {
    let second = 1_000_000;
    let coarse =
        || commands.spans.iter().map(|span| span.start).find(|start| (time..time + 2 * second).contains(start));
    commands.running_at(time).or_else(|| coarse().filter(|_| time.is_multiple_of(second)))
}

fn claim_key(file: &ChangedFile) -> u64 {
    sha256_u64(format!("{} {:?}", file.path, file.stamp).as_bytes())
}

/// A digest that changes whenever git moves anything in a checkout.
fn state_of(top: &Path) -> u64 {
    let git = GitDir::of(top).map(|git| (Stamp::read(&git.private.join("index")), git.log_length()));
    sha256_u64(format!("{git:?}").as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::commands::Span;

    #[test]
    fn only_a_long_look_at_many_files_is_slow() {
        let looks = [(MANY_FILES + 1, 2 * SLOW_LOOK), (MANY_FILES, 2 * SLOW_LOOK), (MANY_FILES + 1, SLOW_LOOK)];
        assert_eq!(looks.map(|(files, took)| is_slow(files, took)), [true, false, false]);
    }

    #[test]
    fn a_time_in_whole_seconds_may_be_of_a_command_that_began_just_after_it() {
        let span = Span { call: 0, start: 11_500_000, end: None, goes_on: false };
        let commands = Commands { spans: vec![span], is_slow: false };
        let is_its = |time| start_of_command(&commands, time).is_some();
        assert_eq!([11_600_000, 10_000_000, 10_000_001, 9_000_000].map(is_its), [true, true, false, false]);
    }
}
