//! Makes one hook's receipts. [HOOK-9]

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::receipts::{How, Occasion, Receipt, VERSION};
use super::sources::Located;
use super::texts::{Brief, by_digest};
use crate::hosts::call::HookCall;
use crate::machine::briefing::{Briefing, Unbriefed, Via};
use crate::machine::commands::Micros;
use crate::machine::offer::Digest;
use crate::repo::git_dir::GitDir;
use crate::root::sha256_hex;

/// Of one event. A command that changes more files than this has generated them.
const MAX_FILES: usize = 10_000;

/// For each text that the model has read: how many pieces of it, and since when.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ReadSince(BTreeMap<Digest, (usize, Micros)>);

impl ReadSince {
    pub(crate) fn update(&mut self, state: &Briefing, now: Micros) {
        let read = state.given.iter().filter(|(_, given)| !given.is_fresh);
        let since = |text, pieces| self.0.get(text).copied().filter(|known| known.0 == pieces).unwrap_or((pieces, now));
        self.0 = read.map(|(text, given)| (*text, since(text, given.pieces))).collect();
    }
}

pub(crate) fn how(via: Via) -> How {
    match via {
        Via::Start | Via::Prompt => How::Start,
        Via::Read => How::Read,
        Via::Refusal => How::Refusal,
        Via::Return => How::Return,
        Via::HostAtStart | Via::HostAtRead => How::Host,
        Via::Author => How::Author,
    }
}

pub(crate) fn why(reason: Unbriefed) -> &'static str {
    match reason {
        Unbriefed::NotHeld => "hook-hold is off",
        Unbriefed::TooLarge => "it was too long to send, and was named",
        Unbriefed::NoTurn => "it was sent, but the host showed no turn since",
        Unbriefed::TooManyRefusals => "the write had been refused too often",
    }
}

/// One file's write, or its passing.
pub(crate) struct WriteEntry<'a> {
    /// The file's position among those of the event.
    pub file: usize,
    pub event: Occasion,
    /// When the call began.
    pub since: Micros,
    /// What to say of a rule that the model had not read by then.
    pub unbriefed: &'a str,
}

pub(crate) struct Account {
    blank: Receipt,
    heads: HashMap<PathBuf, (Option<String>, Option<String>)>,
    pub lines: Vec<Receipt>,
}

impl Account {
    pub(crate) fn new(host: &str, call: &HookCall) -> Self {
        let context = [&call.session].into_iter().chain(&call.agent).map(|id| format!("{id:.100}"));
        let blank = Receipt {
            version: VERSION,
            time: format!("{:.3}", jiff::Timestamp::now()),
            host: host.into(),
            context: Vec::from_iter(context).join("/"),
            ..Receipt::default()
        };
        Self { blank, heads: HashMap::new(), lines: Vec::new() }
    }

    pub(crate) fn receipt(&mut self, top: &Path, path: Option<&str>) -> Receipt {
        let head = || GitDir::of(top).map(|git_dir| git_dir.head()).unwrap_or_default();
        let (commit, branch) = self.heads.entry(top.into()).or_insert_with(head).clone();
        Receipt {
            root: top.to_string_lossy().into(),
            path: path.map(String::from),
            commit,
            branch,
            ..self.blank.clone()
        }
    }

    /// A note of the hook's own is no rule, and has no receipt.
    pub(crate) fn delivery(&mut self, home: &Path, files: &[Located], brief: &Brief, how: How, bytes: usize) {
        if !brief.origin.is_empty() {
            let file = brief.files.iter().filter_map(|at| files.get(*at)).find(|file| !file.is_start);
            let receipt = self.receipt(file.map_or(home, |file| &file.top), file.map(|file| file.path.as_str()));
            let (rule, sha256) = (Some(brief.origin.clone()), Some(sha256_hex(brief.text.as_bytes())));
            self.lines.push(Receipt { rule, sha256, how: Some(how), bytes, ..receipt });
        }
    }

    /// A line for each rule of each file, or one without a rule.
    pub(crate) fn writes(
        &mut self,
        entries: &[WriteEntry<'_>],
        files: &[Located],
        briefs: &[Brief],
        (state, read): (&Briefing, &ReadSince),
    ) {
        let (known, mut of_file) = (by_digest(briefs), vec![Vec::new(); files.len()]);
        let digests =
            Vec::from_iter(briefs.iter().filter(|_| !entries.is_empty()).map(|it| sha256_hex(it.text.as_bytes())));
        for (brief, sha256) in briefs.iter().zip(&digests).filter(|(brief, _)| !brief.origin.is_empty()) {
            brief.files.iter().for_each(|file| of_file[*file].push((brief, sha256)));
        }
        // Past the limit, files with no rule are the first to go without a receipt.
        let mut entries = Vec::from_iter(entries);
        if entries.len() > MAX_FILES {
            entries.sort_by_key(|entry| std::cmp::Reverse(of_file[entry.file].len()));
        }
        for &WriteEntry { file, event, since, unbriefed } in entries.into_iter().take(MAX_FILES) {
            let blank = Receipt { event, ..self.receipt(&files[file].top, Some(&files[file].path)) };
            for (brief, sha256) in &of_file[file] {
                let holder = brief.within.and_then(|text| known.get(&text).copied());
                let sent = holder.unwrap_or(brief);
                let was_read =
                    read.0.get(&sent.digest).is_some_and(|(pieces, at)| *pieces >= sent.pieces.len() && *at <= since);
                let given = state.given.get(&sent.digest).filter(|given| was_read || given.via == Via::Author);
                let (how, why) = match given {
                    Some(given) => (how(given.via), holder.map(|holder| format!("within {}", holder.origin))),
                    None if sent.is_too_large => (How::Unbriefed, Some(why(Unbriefed::TooLarge).into())),
                    None => (How::Unbriefed, Some(unbriefed.into())),
                };
                let (rule, sha256) = (Some(brief.origin.clone()), Some((*sha256).clone()));
                self.lines.push(Receipt { rule, sha256, how: Some(how), why, ..blank.clone() });
            }
            if of_file[file].is_empty() {
                self.lines.push(blank);
            }
        }
    }
}
