//! One run of a hook: from a host's event to the machines' events.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::Value;

use super::account::{Account, WriteEntry, why};
use super::changes::{self, Changes, Written, micros};
use super::context::{ContextFile, notes_in};
use super::deliver::{Batch, ContextNotes, Delivery};
use super::guard::session::{COPIES_FOLDER, Guard, SESSIONS_FOLDER};
use super::guarding::Guarding;
use super::input::parse_event;
use super::locked::{by_age, prune};
use super::output::Answer;
use super::receipts::{How, Occasion, Receipt, Receipts};
use super::sources::{Located, Sources};
use super::texts::{Brief, pieces};
use crate::hosts::call::{HookCall, HookOutput, Moment, Opening, TurnSign};
use crate::hosts::facts::{Facts, Hooks, Shape};
use crate::hosts::loading::Loading;
use crate::hosts::tool_use::ToolUse;
use crate::machine::briefing::{Effect, Event, Via, context_name};
use crate::machine::commands::Micros;
use crate::machine::enforcement::{Reply, reply};
use crate::machine::offer::Offer;
use crate::os;
use crate::project::installation::Installation;
use crate::project::saved;
use crate::project::tenant::{CACHE_FOLDER, LAST_GOOD_FOLDER};
use crate::repo::change::{Change, PathKind};
use crate::repo::checkout::{clones_in, place_of, relative_to};
use crate::repo::git_dir::checkout_of;
use crate::root::{sha256_hex, sha256_u64};
use crate::text::paths::join;

/// Of the changed files that are kept for the end of the run, because they have rules still to send.
const MAX_OWED: usize = 2_000;

pub(crate) struct Hook<'a> {
    pub host: &'static Facts,
    pub installation: &'a Installation,
    /// The event's name, for a host whose input lacks it.
    pub event: &'a str,
    /// Tells the project's registration of the hook from the user's and a plugin's.
    pub registration: u8,
    /// Where its state and receipts are kept: the config folder, unless this is a rehearsal.
    pub state_folder: &'a Path,
}

pub(crate) fn contexts_folder(config_folder: &Path) -> PathBuf {
    config_folder.join("hooks/contexts")
}

/// When a hook of this host last ran for a context that began in this checkout.
pub(crate) fn last_run(config_folder: &Path, host: &str, root: &Path) -> Option<SystemTime> {
    let (top, _) = home_of(root)?;
    let is_its =
        |path: &Path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&format!("{host}.")));
    let is_here = |notes: ContextNotes| notes.home.is_some_and(|(home, _)| home == top) || notes.clones.contains(&top);
    by_age(&contexts_folder(config_folder))
        .into_iter()
        .rfind(|(.., path)| is_its(path) && is_here(notes_in(path)))
        .map(|it| it.0)
}

fn home_of(folder: &Path) -> Option<(PathBuf, String)> {
    let folder = os::canonical(folder).ok()?;
    let top = checkout_of(&folder).unwrap_or(&folder);
    Some((top.into(), relative_to(top, &folder)?))
}

impl Hook<'_> {
    /// Prints nothing unless there is something to give. An error lets the tool run. [HOOK-7]
    pub(crate) fn run(&self, bytes: &[u8], answer: &mut Answer<'_>) -> io::Result<()> {
        let (now, input) = (micros(SystemTime::now()), parse_event(bytes)?);
        let Some(hooks) = &self.host.hooks else { return Ok(()) };
        let Some(mut call) = (hooks.read)(&input, self.event) else { return Ok(()) };
        call.agent = call.agent.or_else(|| (hooks.find_agent)(&input));
        self.answer(hooks, &call, &input, (sha256_u64(bytes) ^ sha256_u64(self.event.as_bytes()), now), answer)
    }

    pub(crate) fn answer(
        &self,
        hooks: &'static Hooks,
        call: &HookCall,
        input: &Value,
        (call_id, now): (u64, Micros),
        answer: &mut Answer<'_>,
    ) -> io::Result<()> {
        let (mut account, name) =
            (Account::new(self.host.name, call), self.context_name(&call.session, call.agent.as_deref()));
        let mut is_kept = true;
        let done = ContextFile::<ContextNotes>::open(&self.context_file(&name)).and_then(|mut context| {
            is_kept = context.why_not_kept().is_none();

            if context.step(Event::Heard { call: call_id, hook: self.registration }).contains(&Effect::Echo) {
                return context.save();
            }
            let is_new = context.notes.home.is_none();
            if is_new {
                // A subagent trusts what its parent began in, wherever that has gone since.
                let parents_file = self.context_file(&self.context_name(&call.session, None));
                let parents: ContextNotes = call.agent.as_ref().map(|_| notes_in(&parents_file)).unwrap_or_default();
                let notes = &mut context.notes;
                (notes.home, notes.clones) = (parents.home, parents.clones);
                notes.prompted = if parents.prompted > 0 { parents.prompted } else { now };
                if notes.home.is_none() {
                    notes.home = home_of(&call.folder);
                    notes.clones = notes.home.as_ref().map(|(top, _)| clones_in(top)).unwrap_or_default();
                }
            }
            let Some((home, started_in)) = context.notes.home.clone() else { return Ok(()) };
            let roots = call.other_roots.iter().filter_map(|root| Some(home_of(root)?.0));
            let others = roots.chain(context.notes.clones.clone()).collect();
            let sources = Sources::new(self.installation, self.host.name, home, started_in, others);
            let delivery = Delivery { hooks, call, now, context, sources, account: &mut account, answer, lead: None };
            HookRun { hook: self, name: &name, is_kept, delivery, guard: None }.all(input, is_new)
        });
        if let (Err(error), Moment::Before(tool), true) = (&done, &call.moment, account.lines.is_empty()) {
            let home = home_of(&call.folder).unwrap_or_default().0;
            for (top, path) in tool.writes.iter().filter_map(|write| place_of(&home, &write.path)) {
                let (how, why) = (Some(How::Unbriefed), Some(format!("the hook failed: {error}")));
                let receipt = Receipt { event: Occasion::Pass, how, why, ..account.receipt(&top, Some(&path)) };
                account.lines.push(receipt);
            }
        }
        let recorded = Receipts::in_config_folder(self.state_folder).append(&account.lines);
        // The person has been told that the folder can't be written.
        done.and(if is_kept { recorded } else { Ok(()) })
    }

    fn context_name(&self, session: &str, agent: Option<&str>) -> String {
        format!("{}.{:.32}", self.host.name, sha256_hex(context_name(session, agent).as_bytes()))
    }

    fn context_file(&self, name: &str) -> PathBuf {
        contexts_folder(self.state_folder).join(format!("{name}.json"))
    }
}

struct HookRun<'a, 'o> {
    hook: &'a Hook<'a>,
    name: &'a str,
    /// False where the state can't be kept. Then nothing is held, and each write brings its rules.
    is_kept: bool,
    delivery: Delivery<'a, 'o>,
    /// `None` at an event that no guardrail is about.
    guard: Option<Guard>,
}

type Passing = (Batch, Option<&'static str>);

fn all_if(is_loaded: bool) -> usize {
    if is_loaded { usize::MAX } else { 0 }
}

impl<'a, 'o> HookRun<'a, 'o> {
    fn step(&mut self, event: Event) {
        self.delivery.context.step(event);
    }

    fn changes(&mut self) -> (Changes<'_>, &Sources<'a>) {
        let Delivery { context, sources, now, .. } = &mut self.delivery;
        let folder = self.hook.state_folder.join(changes::FOLDER);
        let copies = self.guard.as_ref().filter(|guard| guard.watches_files()).map(Guard::copies);
        (
            Changes {
                watch: &mut context.notes.watch,
                folder,
                context: self.name,
                now: *now,
                copies,
                homes: Vec::new(),
            },
            sources,
        )
    }

    fn guarding(&mut self) -> Option<Guarding<'_, 'a, 'o>> {
        self.guard.as_mut().map(|guard| Guarding { guard, delivery: &mut self.delivery })
    }

    /// Reads the guardrails that this event can meet.
    fn open_guard(&mut self) {
        let Delivery { hooks, call, now, context, .. } = &self.delivery;
        let is_idle = |tool: &ToolUse| tool.writes.is_empty() && !tool.is_command() && !tool.may_write_others;
        if matches!(call.moment, Moment::TurnEnded | Moment::Compacted) || call.tool().is_some_and(is_idle) {
            return;
        }
        let owner =
            call.agent.as_ref().filter(|_| hooks.ends_subagents).map_or(0, |agent| sha256_u64(agent.as_bytes()));
        let (folder, session) = (self.hook.state_folder, self.hook.context_name(&call.session, None));
        let guard = self.guard.insert(Guard::new(folder, &session, owner, context.notes.prompted, *now));
        Guarding { guard, delivery: &mut self.delivery }.open();
    }

    fn tops(&self) -> Vec<PathBuf> {
        self.delivery.sources.tops(&self.delivery.call.folder)
    }

    fn all(mut self, input: &Value, is_new: bool) -> io::Result<()> {
        let (hooks, call) = (self.delivery.hooks, self.delivery.call);
        let observed = (hooks.observe)(input, call, &mut self.delivery.context.notes.bookmark);
        if observed.is_compacted {
            self.step(Event::Compacted);
        }
        if observed.is_rewound {
            self.step(Event::Rewound);
        }
        self.step(Event::Lost { texts: observed.lost });
        match observed.turn {
            TurnSign::Key(key) => self.step(Event::Turn { key: Some(key) }),
            TurnSign::Unknown => self.step(Event::Turn { key: None }),
            TurnSign::Silent => {}
        }
        if is_new && !matches!(call.moment, Moment::Start(_)) {
            self.catch_up()?;
        }
        self.open_guard();
        match &call.moment {
            Moment::Start(opening) => self.open(*opening)?,
            Moment::Prompt { .. } => self.prompt()?,
            Moment::Before(tool) => self.before(tool)?,
            Moment::After(tool) => self.after(tool)?,
            Moment::TurnEnded => {
                self.step(Event::Turn { key: None });
                self.changes().0.end_turn();
                self.delivery.lead = self.delivery.context.notes.later.take();
                self.delivery.print_lead(Via::Prompt)?;
            }
            Moment::Compacted => self.step(Event::Compacted),
            Moment::Stop => self.stop(true)?,
            Moment::Pause => self.stop(false)?,
            Moment::WentOn => self.guard.iter_mut().for_each(Guard::withdraw),
            Moment::Idle => self.guarding().into_iter().for_each(|mut guarding| guarding.end()),
        }
        // Without its state, a session still has the guardrails that are on disk.
        self.guard.iter_mut().for_each(|guard| drop(guard.save()));
        let Delivery { mut context, now, .. } = self.delivery;
        context.notes.read_since.update(&context.state, now);
        if self.is_kept { context.save() } else { Ok(()) }
    }

    /// The rules of the folder that the host was started in.
    fn start_batch(&mut self, has_host_loaded: bool) -> Batch {
        let (host, hooks, files) = (self.hook.host, self.delivery.hooks, self.delivery.sources.start());
        let loaded = |rule: &Loading<'_>, _: &str| match has_host_loaded {
            true if (host.loads_at_start)(rule) => usize::MAX,
            true => (hooks.loads_in_part)(rule),
            false => 0,
        };
        Batch { briefs: self.delivery.sources.briefs(&files, &loaded), files }
    }

    fn with_notes(&mut self, mut batch: Batch) -> Batch {
        self.delivery.add_troubles(&mut batch);
        batch.briefs.insert(0, Sources::pointer(&batch.files, !matches!(self.hook.host.shape, Shape::NoServer)));
        batch
    }

    /// A context that had no start event has had the host's own files all the same.
    fn catch_up(&mut self) -> io::Result<()> {
        let mut batch = self.start_batch(true);
        let offer = self.delivery.offer(&batch, Via::Start);
        let effects = self.delivery.decide(Event::Start(Offer { room: 0, ..offer }), &mut batch);
        self.delivery.carry_out(&effects, &[], &batch).map(drop)
    }

    fn open(&mut self, opening: Opening) -> io::Result<()> {
        match opening {
            Opening::Whole => {}
            Opening::WithoutStart => self.step(Event::StartDropped),
            Opening::Cleared | Opening::Compacted => self.step(Event::Compacted),
        }
        let batch = self.start_batch(opening != Opening::Compacted);
        let mut batch = self.with_notes(batch);
        let mut offer = self.delivery.offer(&batch, Via::Start);
        let garbles = self.delivery.hooks.garbles_at_start;
        if batch.briefs.iter().any(|it| it.hosts_bytes < it.text.len() && (garbles(&it.text) || garbles(&it.heading())))
        {
            offer.room = 0;
        }
        let effects = self.delivery.decide(Event::Start(offer), &mut batch);
        self.delivery.carry_out(&effects, &[], &batch)?;
        self.delivery.context.notes.is_start_unfinished = !self.unsent(&batch).is_empty();
        if self.delivery.call.agent.is_none() {
            let config_folder = self.hook.state_folder;
            let caches = [saved::FOLDER, LAST_GOOD_FOLDER].map(|name| config_folder.join(CACHE_FOLDER).join(name));
            let states = [changes::FOLDER, SESSIONS_FOLDER, COPIES_FOLDER].map(|name| config_folder.join(name));
            for folder in caches.into_iter().chain(states).chain([contexts_folder(config_folder)]) {
                prune(&folder);
            }
        }
        Ok(())
    }

    /// The texts that are still to come.
    fn unsent<'b>(&self, batch: &'b Batch) -> Vec<&'b Brief> {
        let state = &self.delivery.context.state;
        batch
            .briefs
            .iter()
            .filter(|brief| brief.within.is_none() && !brief.is_too_large && !brief.is_whole_in(state))
            .collect()
    }

    fn prompt(&mut self) -> io::Result<()> {
        if self.delivery.context.notes.is_start_unfinished {
            let batch = self.start_batch(false);
            let mut batch = self.with_notes(batch);
            let event = Event::Prompt(self.delivery.offer(&batch, Via::Prompt));
            let effects = self.delivery.decide(event, &mut batch);
            self.delivery.carry_out(&effects, &[], &batch)?;
            self.delivery.context.notes.is_start_unfinished = !self.unsent(&batch).is_empty();
        }
        Ok(())
    }

    fn batch(&mut self, files: Vec<Located>, hosts_bytes: &dyn Fn(&Loading<'_>, &str) -> usize) -> Batch {
        Batch { briefs: self.delivery.sources.briefs(&files, hosts_bytes), files }
    }

    fn before(&mut self, tool: &ToolUse) -> io::Result<()> {
        let ruling = self.guarding().map(|mut guarding| guarding.attempt(tool)).unwrap_or_default();
        self.delivery.lead = ruling.refusal();
        let files = self.delivery.sources.locate_writes(tool);
        let (is_held, passing) = if self.is_kept && !files.is_empty() { self.holds(files)? } else { (false, None) };
        let reply = reply(&ruling.effects, is_held);
        if reply == Reply::Ask || ruling.refusal().is_some() {
            self.guarding().into_iter().for_each(|mut guarding| guarding.record(&ruling));
        }
        match (reply, self.delivery.hooks.ask.zip(ruling.question())) {
            (Reply::Deny, _) => return self.delivery.print_lead(Via::Refusal),
            (Reply::Ask, Some((ask, question))) => {
                self.delivery.answer.print(ask(self.delivery.call, &question).into())?
            }
            (Reply::Ask | Reply::Nothing, _) => {}
        }
        if !self.is_kept {
            let files = if self.delivery.hooks.takes_context_before {
                self.delivery.sources.locate_writes(tool)
            } else {
                Vec::new()
            };
            return self.tell(files, &[], tool);
        }
        if let Some((batch, unbriefed)) = passing {
            self.let_through(&batch, unbriefed);
        }
        if tool.may_write_others {
            self.watch(tool);
        }
        self.guard.iter_mut().for_each(|guard| guard.begin(tool));
        Ok(())
    }

    /// Prepares to find what a command changes.
    fn watch(&mut self, tool: &ToolUse) {
        self.step(Event::Shell);
        // A look may meet the first guardrails that need copies, and is then made again.
        for _ in 0..2 {
            let tops = self.tops();
            let (mut changes, sources) = self.changes();
            changes.prepare(sources, tops);
            let (had_copies, homes) = (changes.copies.is_some(), changes.homes);
            self.guarding().into_iter().for_each(|mut guarding| guarding.meet_folders(&homes));
            if had_copies == self.changes().0.copies.is_some() {
                break;
            }
        }
        self.changes().0.begin(tool.id);
        self.delivery.context.wait_for_file_clock(UNIX_EPOCH + Duration::from_micros(self.delivery.now));
    }

    /// Whether the write is refused until its rules are read; or else its files, and why their rules are unread.
    fn holds(&mut self, files: Vec<Located>) -> io::Result<(bool, Option<Passing>)> {
        let target = sha256_u64(Vec::from_iter(files.iter().map(|file| file.path.as_str())).join("\n").as_bytes());
        let mut batch = self.batch(files, &|_, _| 0);
        self.delivery.add_troubles(&mut batch);
        let (offer, may_hold) = (self.delivery.offer(&batch, Via::Refusal), self.delivery.sources.may_hold());
        let effects = self.delivery.decide(Event::Write { target, offer, may_hold }, &mut batch);
        if self.delivery.carry_out(&effects, &[], &batch)? {
            return Ok((true, None));
        }
        let unbriefed = match effects.last() {
            Some(Effect::Pass) => None,
            Some(Effect::PassUnbriefed(reason)) => Some(why(*reason)),
            _ => Some("the hook could not keep its state"),
        };
        Ok((false, Some((batch, unbriefed))))
    }

    fn let_through(&mut self, batch: &Batch, unbriefed: Option<&str>) {
        let since = self.delivery.now;
        let pass = |file| WriteEntry { file, event: Occasion::Pass, since, unbriefed: unbriefed.unwrap_or_default() };
        self.delivery.record(&Vec::from_iter((0..batch.files.len()).map(pass)), batch);
        for file in &batch.files {
            let texts = file.own_texts().iter().map(|(text, body)| (*text, pieces(body).len())).collect();
            self.step(Event::Editing { file: sha256_u64(file.path.as_bytes()), texts });
            self.changes().0.await_write(&file.top, &file.path, unbriefed);
        }
    }

    fn after(&mut self, tool: &ToolUse) -> io::Result<()> {
        // The arguments say which files to look at, and the disk says what became of them.
        let named = Vec::from_iter(self.delivery.sources.named(tool).into_iter().map(|file| (file.top, file.path)));
        if !self.is_kept {
            let named = named.into_iter().filter(|_| !self.delivery.hooks.takes_context_before).collect::<Vec<_>>();
            let files = named.into_iter().filter_map(|(top, path)| self.located(top, path, PathKind::File)).collect();
            return self.tell(files, &[], tool);
        }
        let tops = if tool.is_command() || tool.may_write_others { self.tops() } else { Vec::new() };
        let is_urgent = self.guard.as_ref().is_some_and(|guard| guard.waits_for(tool));
        let (mut changes, sources) = self.changes();
        let (mut written, mut unchanged) = (Vec::new(), Vec::new());
        // A look compares contents, so it knows better what a command did in the checkouts that it covers.
        for (top, path) in named.into_iter().filter(|(top, _)| !tool.is_command() || !tops.contains(top)) {
            match changes.confirm_write(&top, &path) {
                Some(file) => written.push(file),
                // The model will try this edit again.
                None if !tool.is_command() => unchanged.push((top, path)),
                None => {}
            }
        }
        let by_name = written.len();
        if tool.may_write_others {
            written.extend(changes.end(tool, is_urgent, sources, tops.clone()));
        }
        let (homes, looked_in) = (changes.homes, if tool.is_command() { &tops[..] } else { &[] });
        if let Some(mut guarding) = self.guarding() {
            guarding.meet_folders(&homes);
            guarding.delivery.lead = guarding.land(tool, &written[by_name..], looked_in).news();
        }
        let (mut files, entries) = self.locate_written(&written, by_name);
        for file in files.iter().take(by_name) {
            let texts = file.own_texts().iter().map(|(text, _)| *text).collect();
            self.step(Event::Authored {
                file: sha256_u64(file.path.as_bytes()),
                texts,
                is_by_command: tool.is_command(),
            });
        }
        files.extend(unchanged.into_iter().filter_map(|(top, path)| self.located(top, path, PathKind::File)));
        let read = tool.reads.iter().filter_map(|path| self.delivery.sources.locate(path));
        files.extend(read.filter(Located::is_file));
        if self.delivery.context.notes.is_start_unfinished {
            files.extend(self.delivery.sources.start());
        }
        self.tell(files, &entries, tool)?;
        self.delivery.print_lead(Via::Read)
    }

    fn located(&mut self, top: PathBuf, path: String, kind: PathKind) -> Option<Located> {
        self.delivery.sources.located(top, Change::of(path, kind))
    }

    /// The first `by_name` were named by a tool, and the others were found by a look.
    fn locate_written<'w>(&mut self, written: &'w [Written], by_name: usize) -> (Vec<Located>, Vec<WriteEntry<'w>>) {
        let (mut files, mut entries, mut last) = (Vec::new(), Vec::new(), None);
        for (at, Written { top, file, since, unbriefed }) in written.iter().enumerate() {
            // A submodule is looked at by itself, but its files have the rules of the checkout around it.
            if last.as_ref().is_none_or(|(known, _)| *known != top) {
                last = Some((top, self.delivery.sources.place_of_folder(top)));
            }
            let Some((_, Some((top, lead)))) = &last else { continue };
            let kind = if at < by_name || file.stamp.is_none() { PathKind::File } else { PathKind::Walked };
            let path = join(lead, &file.path);
            let Some(located) = self.located(top.clone(), path, kind) else { continue };
            let otherwise =
                if at < by_name { "it applies only since this write" } else { "it changed while a command ran" };
            let unbriefed = unbriefed.as_deref().unwrap_or(otherwise);
            entries.push(WriteEntry { file: files.len(), event: Occasion::Write, since: *since, unbriefed });
            files.push(located);
        }
        (files, entries)
    }

    /// Sends the rules of these files with a tool's result.
    fn tell(&mut self, files: Vec<Located>, entries: &[WriteEntry<'_>], tool: &ToolUse) -> io::Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let (call, loads) = (self.delivery.call, self.delivery.hooks.loads_at_read);
        let read = Vec::from_iter(files.iter().skip(entries.len()).filter(|it| !it.is_start).map(|it| it.path.clone()));
        let is_read = |path: &str| !tool.reads.is_empty() && read.iter().any(|read| read == path);
        let mut batch = self.batch(files, &|rule, path| all_if(is_read(path) && loads(rule, call, path)));
        self.delivery.add_troubles(&mut batch);
        let offer = self.delivery.offer(&batch, Via::Read);
        let room = if tool.takes_no_context { 0 } else { offer.room };
        let effects = self.delivery.decide(Event::Read(Offer { room, ..offer }), &mut batch);
        self.delivery.carry_out(&effects, entries, &batch)?;

        let waiting =
            std::collections::BTreeSet::from_iter(self.unsent(&batch).into_iter().flat_map(|brief| &brief.files));
        let notes = &mut self.delivery.context.notes;
        notes.is_start_unfinished &= waiting.iter().any(|at| batch.files[**at].is_start);
        let owed =
            waiting.into_iter().filter(|at| **at < entries.len() && tool.may_write_others).map(|at| &batch.files[*at]);
        notes.owed.extend(
            owed.map(|file| (file.top.clone(), file.path.clone())).take(MAX_OWED - notes.owed.len().min(MAX_OWED)),
        );
        Ok(())
    }

    /// Unless it `is_sure`, the model may go on after all.
    fn stop(&mut self, is_sure: bool) -> io::Result<()> {
        let tops = self.tops();
        let (mut changes, sources) = self.changes();
        let written = changes.stop(sources, tops);
        let (mut files, entries) = self.locate_written(&written, 0);
        for (top, path) in std::mem::take(&mut self.delivery.context.notes.owed) {
            files.extend(self.located(top, path, PathKind::File));
        }
        let mut batch = self.batch(files, &|_, _| 0);
        if let Some(text) = self.guarding().and_then(|mut guarding| guarding.stop(&written)) {
            // The rules wait for the next stop.
            self.delivery.record(&entries, &batch);
            let owed = batch.files.iter().take(MAX_OWED).map(|file| (file.top.clone(), file.path.clone()));
            self.delivery.context.notes.owed.extend(owed);
            let mut answer = (self.delivery.hooks.answer)(self.delivery.call, Via::Return, &text);
            if let (HookOutput::Json(answer), false) = (&mut answer, is_sure) {
                answer["isTentative"] = true.into();
            }
            return self.delivery.answer.print(answer);
        }
        let event =
            Event::Stop { offer: self.delivery.offer(&batch, Via::Return), may_hold: self.delivery.sources.may_hold() };
        let effects = self.delivery.decide(event, &mut batch);
        let is_sent_back = self.delivery.carry_out(&effects, &entries, &batch)?;
        match self.guarding() {
            Some(mut guarding) if is_sent_back => guarding.note_return(),
            Some(mut guarding) if is_sure => guarding.end(),
            _ => {}
        }
        Ok(())
    }
}
