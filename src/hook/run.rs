//! One run of a hook: from a host's event to the machine's, and from its effects to an answer.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::context::{ContextFile, notes_in, prune};
use super::message::{FRAME_BYTES, compose, text_of};
use super::receipts::{self, How, Occasion, Receipt, Receipts};
use super::sources::{Located, Sources};
use super::texts::{Brief, by_digest, mark_unsent, needs, pieces};
use crate::hosts::call::{Bookmark, HookCall, Moment, Opening, ToolKind, ToolUse, TurnSign};
use crate::hosts::facts::{Facts, Hooks};
use crate::machine::briefing::{Effect, Event, Part, Unbriefed, Via, context_name};
use crate::machine::offer::Offer;
use crate::os;
use crate::project::installation::Installation;
use crate::project::saved;
use crate::project::tenant::CACHE_FOLDER;
use crate::repo::checkout::{changed_since, place_of, relative_to};
use crate::repo::git_dir::checkout_of;
use crate::root::{sha256_hex, sha256_u64};
use crate::text::patch::without_patch_marks;

/// Of one file's rules. With the smallest room for a refusal, that is four refusals.
const MAX_TOTAL_BYTES: usize = 128_000;
const MAX_RECEIPTS_OF_A_RETURN: usize = 200;
/// The times of files come from a clock that lags by up to a tick.
const TICK: Duration = Duration::from_millis(20);

pub(crate) struct Hook<'a> {
    pub host: &'static Facts,
    pub installation: &'a Installation,
    /// The event's name, for a host whose input lacks it.
    pub event: &'a str,
    /// Tells the user's registration of the hook from the project's.
    pub is_users: bool,
}

/// What is kept with a context, beside the machine's state.
#[derive(Default, Serialize, Deserialize)]
struct ContextNotes {
    /// The top of the checkout that it began in, and its folder from there.
    home: Option<(PathBuf, String)>,
    bookmark: Bookmark,
}

pub(crate) fn contexts_folder(config_folder: &Path) -> PathBuf {
    config_folder.join("hooks/contexts")
}

fn home_of(folder: &Path) -> Option<(PathBuf, String)> {
    let folder = os::canonical(folder).ok()?;
    let top = checkout_of(&folder).unwrap_or(&folder);
    Some((top.into(), relative_to(top, &folder)?))
}

/// In ASCII, since Windows PowerShell passes a program's output through the console's code page.
fn line_of(answer: &Value) -> String {
    let mut line = String::new();
    for c in answer.to_string().chars().chain(['\n']) {
        match c.is_ascii() {
            true => line.push(c),
            false => line.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}"))),
        }
    }
    line
}

impl Hook<'_> {
    /// Prints nothing unless there is something to give. An error lets the tool run. [HOOK-7]
    pub(crate) fn run(&self, bytes: &[u8], output: &mut dyn Write) -> io::Result<()> {
        let input: Value = serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))?;
        let Some((hooks, mut call)) =
            self.host.hooks.as_ref().and_then(|it| Some((it, (it.read)(&input, self.event)?)))
        else {
            return Ok(());
        };
        call.agent = call.agent.or_else(|| (hooks.find_agent)(&input));
        let mut receipts = Vec::new();
        let opened = ContextFile::open(&self.context_file(&call.session, call.agent.as_deref()));
        let done = opened.and_then(|mut context: ContextFile<ContextNotes>| {
            let call_id = sha256_u64(bytes) ^ sha256_u64(self.event.as_bytes());
            if context.step(Event::Heard { call: call_id, hook: self.is_users.into() }).contains(&Effect::Echo) {
                return context.save();
            }
            let is_new = context.notes.home.is_none();
            // A subagent trusts what its parent began in, wherever that has gone since.
            let parents = || {
                call.agent.as_ref().and_then(|_| notes_in::<ContextNotes>(&self.context_file(&call.session, None)).home)
            };
            let Some((home, started_in)) =
                context.notes.home.clone().or_else(parents).or_else(|| home_of(&call.folder))
            else {
                return Ok(());
            };
            context.notes.home = Some((home.clone(), started_in.clone()));
            let sources = Sources::new(self.installation, home, started_in);
            HookRun { hook: self, hooks, call: &call, context, sources, receipts: &mut receipts, output }
                .all(&input, is_new)
        });
        if let (Err(error), Moment::Before(tool)) = (&done, &call.moment) {
            let home = home_of(&call.folder).unwrap_or_default().0;
            receipts =
                Vec::from_iter(tool.writes.iter().filter_map(|path| place_of(&home, path)).map(|(top, path)| {
                    Receipt {
                        event: Occasion::Write,
                        how: Some(How::Unbriefed),
                        why: Some(format!("the hook failed: {error}")),
                        ..self.receipt(&call, &top, Some(path))
                    }
                }));
        }
        done.and(Receipts::in_config_folder(&self.installation.config_folder).append(&receipts))
    }

    fn context_file(&self, session: &str, agent: Option<&str>) -> PathBuf {
        let digest = sha256_hex(context_name(session, agent).as_bytes());
        contexts_folder(&self.installation.config_folder).join(format!("{}.{digest:.32}.json", self.host.name))
    }

    fn receipt(&self, call: &HookCall, top: &Path, path: Option<String>) -> Receipt {
        let context = [&call.session].into_iter().chain(&call.agent).map(|id| format!("{id:.100}"));
        Receipt {
            version: receipts::VERSION,
            time: format!("{:.3}", jiff::Timestamp::now()),
            host: self.host.name.into(),
            context: Vec::from_iter(context).join("/"),
            root: top.to_string_lossy().into(),
            path,
            ..Receipt::default()
        }
    }
}

struct HookRun<'a> {
    hook: &'a Hook<'a>,
    hooks: &'static Hooks,
    call: &'a HookCall,
    context: ContextFile<ContextNotes>,
    sources: Sources<'a>,
    receipts: &'a mut Vec<Receipt>,
    output: &'a mut dyn Write,
}

fn how(via: Via) -> How {
    match via {
        Via::Start => How::Start,
        Via::Read => How::Read,
        Via::Refusal => How::Refusal,
        Via::Return => How::Return,
        Via::HostAtStart | Via::HostAtRead => How::Host,
        Via::Author => How::Author,
    }
}

fn why(reason: Unbriefed) -> &'static str {
    match reason {
        Unbriefed::NotHeld => "hook-hold is off",
        Unbriefed::TooLarge => "it was too long to send, and was named",
        Unbriefed::NoTurn => "it was sent, but the host showed no turn since",
        Unbriefed::TooManyRefusals => "the write had been refused too often",
    }
}

impl HookRun<'_> {
    fn all(mut self, input: &Value, is_new: bool) -> io::Result<()> {
        let observed = (self.hooks.observe)(input, self.call, &mut self.context.notes.bookmark);
        if observed.is_compacted {
            self.context.step(Event::Compacted);
        }
        self.context.step(Event::Lost { texts: observed.lost });
        match observed.turn {
            TurnSign::Key(key) => drop(self.context.step(Event::Turn { key: Some(key) })),
            TurnSign::Unknown => drop(self.context.step(Event::Turn { key: None })),
            TurnSign::Silent => {}
        }
        if is_new && !matches!(self.call.moment, Moment::Start(_)) {
            // It had no start event, but the host has loaded its own files all the same.
            self.start(true, 0)?;
        }
        match &self.call.moment {
            Moment::Start(opening) => self.open(*opening)?,
            Moment::Before(tool) => self.before(tool)?,
            Moment::After(tool) => self.after(tool)?,
            Moment::TurnEnded => drop(self.context.step(Event::Turn { key: None })),
            Moment::Compacted => drop(self.context.step(Event::Compacted)),
            Moment::Stop => self.stop()?,
        }
        self.context.save()
    }

    fn room(&self, via: Via) -> usize {
        (self.hooks.room)(via).bytes - FRAME_BYTES
    }

    fn offer(&self, briefs: &[Brief], via: Via) -> Offer {
        let needs = needs(briefs, (self.hooks.room)(via), &self.context.state);
        Offer { needs, room: self.room(via), budget: MAX_TOTAL_BYTES }
    }

    fn open(&mut self, opening: Opening) -> io::Result<()> {
        match opening {
            Opening::Whole => {}
            Opening::WithoutStart => drop(self.context.step(Event::StartDropped)),
            Opening::Cleared | Opening::Compacted => drop(self.context.step(Event::Compacted)),
        }
        self.start(opening != Opening::Compacted, self.room(Via::Start))?;
        if self.call.agent.is_none() {
            let config_folder = &self.hook.installation.config_folder;
            prune(&contexts_folder(config_folder));
            prune(&config_folder.join(CACHE_FOLDER).join(saved::FOLDER));
        }
        Ok(())
    }

    fn start(&mut self, has_host_loaded: bool, room: usize) -> io::Result<()> {
        let (start, loads) = (self.sources.start(), self.hook.host.loads_at_start);
        let mut briefs = self.sources.briefs(&start, &|rule, _| has_host_loaded && loads(rule));
        briefs.insert(0, self.sources.pointer(&start));
        self.apply(Event::Start(Offer { room, ..self.offer(&briefs, Via::Start) }), &[], briefs).map(drop)
    }

    fn before(&mut self, tool: &ToolUse) -> io::Result<()> {
        let files = self.sources.locate(&tool.writes, Some(without_patch_marks(&tool.text).into()));
        if !files.is_empty() {
            let briefs = self.sources.briefs(&files, &|_, _| false);
            let target = sha256_u64(Vec::from_iter(files.iter().map(|file| file.path.as_str())).join("\n").as_bytes());
            let (offer, may_hold) = (self.offer(&briefs, Via::Refusal), self.sources.may_hold());
            if self.apply(Event::Write { target, offer, may_hold }, &files, briefs)? {
                return Ok(());
            }
            for file in &files {
                let texts = file.own_texts().iter().map(|(text, body)| (*text, pieces(body).len())).collect();
                self.context.step(Event::Editing { file: sha256_u64(file.path.as_bytes()), texts });
            }
        }
        if matches!(tool.kind, ToolKind::Shell | ToolKind::Opaque) {
            self.note_shell();
        }
        Ok(())
    }

    fn note_shell(&mut self) {
        let now = (SystemTime::now() - TICK).duration_since(UNIX_EPOCH).unwrap_or_default();
        self.context.step(Event::Shell { now: now.as_millis() as u64 });
    }

    fn after(&mut self, tool: &ToolUse) -> io::Result<()> {
        let written = self.sources.locate(&tool.writes, None);
        let is_by_command = tool.kind == ToolKind::Shell;
        for file in &written {
            let texts = file.own_texts().iter().map(|(text, _)| *text).collect();
            self.context.step(Event::Authored { file: sha256_u64(file.path.as_bytes()), texts, is_by_command });
        }

        let mut files = self.sources.locate(&tool.reads, None);
        files.retain(|file| file.is_file());
        let read = Vec::from_iter(files.iter().map(|file| file.path.clone()));
        // What was not held back before it happened is told now.
        files.extend(written);
        let may_hold = self.sources.may_hold();
        if is_by_command && self.context.step(Event::Ran { may_hold }).contains(&Effect::Look) {
            files.extend(self.changed());
        }
        let (call, loads) = (self.call, self.hooks.loads_at_read);
        let briefs =
            self.sources.briefs(&files, &|rule, path| read.iter().any(|it| it == path) && loads(rule, call, path));
        self.apply(Event::Read(self.offer(&briefs, Via::Read)), &files, briefs).map(drop)
    }

    /// In the checkout that the context began in, and in the one that it is in now.
    fn changed(&mut self) -> Vec<Located> {
        let Some(since) = self.context.state.shell_since else { return Vec::new() };
        let mut tops = vec![self.sources.home.clone()];
        tops.extend(place_of(&tops[0], &self.call.folder.join("-")).map(|(top, _)| top).filter(|top| *top != tops[0]));
        let changed = |top: &PathBuf| {
            let files = changed_since(top, UNIX_EPOCH + Duration::from_millis(since));
            Vec::from_iter(files.iter().map(|file| top.join(file)))
        };
        self.sources.locate(&Vec::from_iter(tops.iter().flat_map(changed)), None)
    }

    fn stop(&mut self) -> io::Result<()> {
        let files = self.changed();
        let briefs = self.sources.briefs(&files, &|_, _| false);
        let event = Event::Stop { offer: self.offer(&briefs, Via::Return), may_hold: self.sources.may_hold() };
        self.apply(event, &files, briefs).map(drop)
    }

    /// Runs an event's effects, and tells whether anything was printed.
    fn apply(&mut self, event: Event, files: &[Located], mut briefs: Vec<Brief>) -> io::Result<bool> {
        let is_stop = matches!(event, Event::Stop { .. });
        let effects = self.context.step(event);
        mark_unsent(&mut briefs, &effects);
        let (briefs, known, mut has_printed) = (&briefs, by_digest(&briefs), false);
        for (number, file) in files.iter().enumerate().take(MAX_RECEIPTS_OF_A_RETURN).filter(|_| is_stop) {
            let state = &self.context.state;
            let is_unsent = |it: &&Brief| it.within.is_none() && !state.has_whole(it.digest, it.pieces().len());
            if briefs.iter().filter(is_unsent).any(|brief| brief.files.contains(&number)) {
                self.note_write(number, file, briefs, Some("it changed while a command ran"));
            }
        }
        for effect in effects {
            match effect {
                Effect::Assume(text) => {
                    known.get(&text).into_iter().for_each(|it| self.note_delivery(files, it, How::Host, 0))
                }
                Effect::Print(via, parts) => {
                    self.print(via, &parts, files, briefs)?;
                    for (brief, part) in parts.iter().filter_map(|part| Some((known.get(&part.text)?, part))) {
                        self.note_delivery(files, brief, how(via), text_of(brief, part).0.len());
                    }
                    has_printed = true;
                }
                Effect::Pass | Effect::PassUnbriefed(_) => {
                    let reason = if let Effect::PassUnbriefed(reason) = effect { Some(why(reason)) } else { None };
                    files.iter().enumerate().for_each(|(number, file)| self.note_write(number, file, briefs, reason));
                }
                Effect::Fold(..) | Effect::Name(..) | Effect::Look | Effect::Echo | Effect::End => {}
            }
        }
        Ok(has_printed)
    }

    fn print(&mut self, via: Via, parts: &[Part], files: &[Located], briefs: &[Brief]) -> io::Result<()> {
        let is_told =
            |brief: &&Brief| parts.is_empty() || brief.is_too_large || parts.iter().any(|it| it.text == brief.digest);
        let concerned =
            std::collections::BTreeSet::from_iter(briefs.iter().filter(is_told).flat_map(|brief| &brief.files));
        let paths = Vec::from_iter(concerned.into_iter().filter_map(|at| Some(files.get(*at)?.path.clone())));
        let is_marked = self.hooks.may_lose_refusals && via == Via::Refusal && !parts.is_empty();
        let mark = is_marked.then(|| format!("{:06x}", os::random_number() >> 40));
        let answer = (self.hooks.answer)(self.call, via, &compose(via, &paths, briefs, parts, mark.as_deref()));
        self.context
            .notes
            .bookmark
            .awaited
            .extend(mark.map(|mark| (mark, parts.iter().map(|part| part.text).collect())));
        let output = &mut *self.output;
        self.context
            .print(via, parts.into(), || output.write_all(line_of(&answer).as_bytes()).and_then(|()| output.flush()))
    }

    fn receipt(&self, file: Option<&Located>, brief: Option<&Brief>) -> Receipt {
        let top = file.map_or(&self.sources.home, |file| &file.top);
        Receipt {
            rule: brief.map(|brief| brief.origin.clone()),
            sha256: brief.map(|brief| sha256_hex(brief.text.as_bytes())),
            ..self.hook.receipt(self.call, top, file.map(|file| file.path.clone()))
        }
    }

    fn note_delivery(&mut self, files: &[Located], brief: &Brief, how: How, bytes: usize) {
        let receipt = self.receipt(brief.files.first().and_then(|at| files.get(*at)), Some(brief));
        self.receipts.extend((!brief.origin.is_empty()).then_some(Receipt { how: Some(how), bytes, ..receipt }));
    }

    /// A line for each of the file's rules, or one without a rule.
    fn note_write(&mut self, number: usize, file: &Located, briefs: &[Brief], unbriefed: Option<&str>) {
        let (known, state) = (by_digest(briefs), &self.context.state);
        let line = |brief: &Brief| {
            let holder = brief.within.and_then(|text| known.get(&text).copied());
            let sent = holder.unwrap_or(brief);
            let via = state.given.get(&sent.digest).filter(|_| state.has_seen(sent.digest, sent.pieces().len()));
            let (how, why) = match via {
                Some(given) => (how(given.via), holder.map(|holder| format!("within {}", holder.origin))),
                None => (How::Unbriefed, unbriefed.map(String::from)),
            };
            Receipt { how: Some(how), why, ..self.receipt(Some(file), Some(brief)) }
        };
        let mut lines = Vec::from_iter(briefs.iter().filter(|brief| brief.files.contains(&number)).map(line));
        if lines.is_empty() {
            lines.push(self.receipt(Some(file), None));
        }
        self.receipts.extend(lines.into_iter().map(|line| Receipt { event: Occasion::Write, ..line }));
    }
}
