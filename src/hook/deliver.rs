//! Gives the briefing machine an offer, and runs its effects: the print, the receipts and the notices.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::account::{Account, ReadSince, WriteEntry, how};
use super::changes::Watch;
use super::context::ContextFile;
use super::message::{FRAME_BYTES, Subjects, compose, text_of};
use super::output::Answer;
use super::receipts::{How, Occasion};
use super::sources::{Located, Sources};
use super::texts::{Brief, by_digest, mark_unsent, needs};
use crate::hosts::call::{Bookmark, HookCall, HookOutput};
use crate::hosts::facts::Hooks;
use crate::machine::briefing::{Effect, Event, Part, Via};
use crate::machine::commands::Micros;
use crate::machine::offer::{Digest, Offer};
use crate::os;
use crate::root::sha256_u64;
use crate::text::wording::some_of;

const MAX_TOLD: usize = 1_024;
const MAX_NAMED_TO_PERSON: usize = 5;

/// What is kept with a context, beside the briefing machine's state.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct ContextNotes {
    /// The top of the checkout that it began in, and its folder from there.
    pub home: Option<(PathBuf, String)>,
    /// The clones that lay directly in that folder then. One that the agent makes later is a stranger's.
    pub clones: Vec<PathBuf>,
    /// When the person last prompted, or else when the context began.
    pub prompted: Micros,
    pub bookmark: Bookmark,
    pub watch: Watch,
    pub read_since: ReadSince,
    /// The start had no room for all of its rules.
    pub is_start_unfinished: bool,
    /// Files that commands changed, and whose rules have not all been sent.
    pub owed: Vec<(PathBuf, String)>,
    /// A guardrail's words that wait for the end of the turn.
    pub later: Option<String>,
    /// What the person has been told.
    told: BTreeSet<Digest>,
}

pub(crate) struct Delivery<'a, 'o> {
    pub hooks: &'static Hooks,
    pub call: &'a HookCall,
    pub now: Micros,
    pub context: ContextFile<ContextNotes>,
    pub sources: Sources<'a>,
    pub account: &'a mut Account,
    pub answer: &'a mut Answer<'o>,
    /// What a guardrail has to say. It goes before the rules of the next message.
    pub lead: Option<String>,
}

/// The files of one event, and their texts.
pub(crate) struct Batch {
    pub files: Vec<Located>,
    pub briefs: Vec<Brief>,
}

impl Delivery<'_, '_> {
    /// Tells the person, once in a context. Gives whether that was now.
    pub(crate) fn notify(&mut self, topic: &str, notice: String) -> bool {
        let told = &mut self.context.notes.told;
        let is_news = told.len() < MAX_TOLD && told.insert(sha256_u64(topic.as_bytes()));
        if is_news {
            self.answer.notify(notice);
        }
        is_news
    }

    /// Gives a guardrail's words, unless a message has taken them along.
    pub(crate) fn print_lead(&mut self, via: Via) -> io::Result<()> {
        self.lead.take().map_or(Ok(()), |lead| self.send(via, lead))
    }

    fn send(&mut self, via: Via, message: String) -> io::Result<()> {
        match (self.hooks.answer)(self.call, via, &message) {
            HookOutput::Later => self.context.notes.later = Some(message.clone()),
            output => self.answer.print(output)?,
        }
        self.answer.sent = Some(message);
        Ok(())
    }

    /// Adds a note for each rule that can't be read, which the person is told of too.
    pub(crate) fn add_troubles(&mut self, batch: &mut Batch) {
        for trouble in Sources::troubles(&batch.files) {
            self.notify(&trouble, trouble.clone());
            batch.briefs.insert(0, Brief::note(trouble));
        }
    }

    pub(crate) fn offer(&mut self, batch: &Batch, via: Via) -> Offer {
        let room = (self.hooks.room)(via);
        let needs = needs(&batch.briefs, room, &self.context.state);
        let lead = self.lead.as_ref().map_or(0, |lead| if room.is_escaped { 2 * lead.len() } else { lead.len() });
        Offer { needs, room: room.bytes.saturating_sub(FRAME_BYTES + lead), budget: self.sources.budget() }
    }

    /// Lets the machine decide. `batch` then shows what it folded, shortened or named.
    pub(crate) fn decide(&mut self, event: Event, batch: &mut Batch) -> Vec<Effect> {
        let effects = self.context.step(event);
        mark_unsent(&mut batch.briefs, &effects);
        let unsent = batch.briefs.iter().filter(|brief| brief.is_too_large && !brief.is_whole_in(&self.context.state));
        let names = Vec::from_iter(unsent.map(Brief::name));
        if !names.is_empty() {
            let names = some_of(&names, MAX_NAMED_TO_PERSON);
            self.notify(
                "budget",
                format!("There was no room for these rules, so the model was only given their names: {names}."),
            );
        }
        effects
    }

    pub(crate) fn record(&mut self, entries: &[WriteEntry<'_>], batch: &Batch) {
        self.context.notes.read_since.update(&self.context.state, self.now);
        let known = (&self.context.state, &self.context.notes.read_since);
        self.account.writes(entries, &batch.files, &batch.briefs, known);
    }

    /// Records what happened before this event's message, and then gives that. Tells whether it printed.
    pub(crate) fn carry_out(
        &mut self,
        effects: &[Effect],
        entries: &[WriteEntry<'_>],
        batch: &Batch,
    ) -> io::Result<bool> {
        self.record(entries, batch);
        let (known, mut has_printed) = (by_digest(&batch.briefs), false);
        for effect in effects {
            match effect {
                Effect::Assume(text) => {
                    self.account.delivery(&self.sources.home, &batch.files, known[text], How::Host, 0)
                }
                Effect::Print(via, parts) => {
                    let have_changed = entries.iter().any(|entry| entry.event == Occasion::Write);
                    has_printed = self.print(*via, parts, batch, have_changed)?;
                    for part in parts.iter().filter(|_| has_printed) {
                        let (brief, home) = (known[&part.text], &self.sources.home);
                        self.account.delivery(home, &batch.files, brief, how(*via), text_of(brief, part).len());
                    }
                }
                _ => {}
            }
        }
        Ok(has_printed)
    }

    /// A refusal or a return that could not be counted might be repeated for ever, so the state is saved
    /// before the print. A text counts as given only after it.
    fn print(&mut self, via: Via, parts: &[Part], batch: &Batch, have_changed: bool) -> io::Result<bool> {
        let is_told = |brief: &&Brief| {
            parts.is_empty() || brief.is_too_large || parts.iter().any(|part| part.text == brief.digest)
        };
        let mut concerned =
            BTreeSet::from_iter(batch.briefs.iter().filter(is_told).flat_map(|brief| brief.files.clone()));
        if concerned.is_empty() {
            concerned.extend(0..batch.files.len());
        }
        let files = concerned.into_iter().map(|at| &batch.files[at]).filter(|file| !file.is_start);
        let subjects = Subjects {
            paths: files.map(|file| file.path.as_str()).collect(),
            have_changed,
            is_refused: self.lead.is_some(),
        };
        let is_marked = self.hooks.may_lose_refusals && via == Via::Refusal && !parts.is_empty();
        let mark = is_marked.then(|| format!("{:06x}", os::random_number() >> 40));
        let message = compose(via, &subjects, &batch.briefs, parts, mark.as_deref());
        let texts = || parts.iter().map(|part| part.text).collect();
        self.context.notes.bookmark.awaited.extend(mark.map(|mark| (mark, texts())));
        if let Err(error) = self.context.save() {
            self.answer.notify(format!("No write is held, since the hook can't keep its state: {error}."));
            if matches!(via, Via::Refusal | Via::Return) {
                return Ok(false);
            }
        }
        let message = match self.lead.take() {
            Some(lead) if parts.is_empty() => lead,
            Some(lead) => format!("{lead}\n{message}"),
            None => message,
        };
        self.send(via, message)?;
        self.context.step(Event::Printed { via, parts: parts.into() });
        Ok(true)
    }
}
