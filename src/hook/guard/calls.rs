//! Gives the enforcement machine a call before and after it runs, and the end of a run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::built_in;
use super::files::{CheckoutFiles, FileStep, Hearing, real_path};
use super::session::Guard;

use crate::guardrails::judge::{Breach, Judge, Judgement};
use crate::hook::receipts::Outcome;
use crate::hook::sources::NamedFile;
use crate::hosts::facts::Hooks;
use crate::hosts::tool_use::ToolUse;
use crate::machine::duties;
use crate::machine::enforcement::{Effect, Event, Level, Sighting, transition};
use crate::machine::offer::Digest;
use crate::repo::change::Edit;
use crate::repo::differences::FileVersion;
use crate::repo::file_text::FileText;
use crate::repo::tree::{Tree, Visit};
use crate::repo::walk::walk;
use crate::root::sha256_u64;
use crate::text::paths::{file_name, join, parent};
use crate::text::shell::programs::invocations;

/// Of a folder that a command removes. The rest are found after it.
const MAX_REMOVED: usize = 10_000;
const MAX_AWAITED: usize = 4_096;

/// What became of a breach, or of a file that could not be judged.
pub(crate) struct Ruled {
    pub outcome: Outcome,
    pub top: PathBuf,
    pub path: String,
    pub id: String,
    /// What the model is told, if it is told.
    pub breach: Option<Breach>,
}

#[derive(Default)]
pub(crate) struct Ruling {
    pub effects: Vec<Effect>,
    pub ruled: Vec<Ruled>,
}

/// The breaches of one event, each with the top of its checkout.
#[derive(Default)]
struct Seen {
    breaches: BTreeMap<Digest, (PathBuf, Breach)>,
    sightings: Vec<Sighting>,
    /// Each with the reason in place of an id.
    unjudged: Vec<Ruled>,
}

type Steps = BTreeMap<PathBuf, BTreeMap<String, FileStep>>;

/// The machines know a breach by this, since two checkouts may have the same one.
fn handle(top: &Path, breach: &Breach) -> Digest {
    breach.key ^ sha256_u64(top.as_os_str().as_encoded_bytes())
}

fn call_id(tool: &ToolUse) -> Digest {
    tool.writes.iter().fold(tool.id, |id, write| id ^ sha256_u64(write.path.as_os_str().as_encoded_bytes()))
}

impl Seen {
    fn add(&mut self, top: &Path, breach: Breach, was_there: bool) {
        self.sightings.push(Sighting { breach: handle(top, &breach), level: breach.level(), was_there });
        self.breaches.insert(handle(top, &breach), (top.into(), breach));
    }

    fn add_all(&mut self, top: &Path, Judgement { breaches, unjudged }: Judgement, inherited: &BTreeSet<u64>) {
        breaches.into_iter().for_each(|breach| self.add(top, breach.clone(), inherited.contains(&breach.key)));
        let ruled = |(path, id)| Ruled { outcome: Outcome::NotJudged, top: top.into(), path, id, breach: None };
        self.unjudged.extend(unjudged.into_iter().map(ruled));
    }
}

/// The paths that an edit of this one changes: for the removal of a folder, its files. A removal follows no link.
fn affected(visit: &mut Visit<'_>, NamedFile { path, edit, .. }: &NamedFile<'_>) -> Vec<String> {
    let real = match edit {
        Edit::Delete => real_path(visit, parent(path)).map(|folder| join(&folder, file_name(path))),
        _ => real_path(visit, path),
    };
    let Some(real) = real else { return Vec::new() };
    if !visit.tree.top.join(&real).symlink_metadata().is_ok_and(|it| it.is_dir()) {
        return vec![real];
    }
    let mut files = Vec::new();
    if matches!(edit, Edit::Delete) && !visit.is_ignored(&real, true) {
        walk(visit, &real, |walked| {
            files
                .extend((files.len() < MAX_REMOVED && !walked.is_folder && !walked.is_ignored()).then(|| walked.path()))
        });
    }
    files
}

impl Guard {
    fn step(&mut self, event: Event, seen: &Seen, ruling: &mut Ruling) {
        let effects;
        (self.state.enforcement, effects) =
            transition(std::mem::take(&mut self.state.enforcement), self.context, event);
        for effect in &effects {
            let (outcome, handles) = match effect {
                Effect::Refuse(handles) => (Outcome::Refused, handles),
                Effect::Ask(handles) => (Outcome::Asked, handles),
                Effect::Tell(handles) => (Outcome::Told, handles),
                Effect::Fixed(handles) => (Outcome::Fixed, handles),
                Effect::Return(handles) => (Outcome::SentBack, handles),
                Effect::Leave(handles) => (Outcome::LeftOpen, handles),
            };
            for handle in handles {
                let found = seen.breaches.get(handle);
                let place = found.map(|(top, it)| (top.clone(), it.path.clone(), it.guardrail.id.clone()));
                let Some((top, path, id)) = place.or_else(|| self.state.places.get(handle).cloned()) else { continue };
                self.state.places.insert(*handle, (top.clone(), path.clone(), id.clone()));
                let outcome =
                    if found.is_some_and(|(_, it)| it.level() == Level::Remind) { Outcome::Reminded } else { outcome };
                ruling.ruled.push(Ruled { outcome, top, path, id, breach: found.map(|(_, breach)| breach.clone()) });
            }
        }
        self.state.places.retain(|handle, _| self.state.enforcement.open.contains_key(handle));
        ruling.effects.extend(effects);
    }

    fn step_duties(&mut self, event: duties::Event) {
        self.state.duties = duties::transition(std::mem::take(&mut self.state.duties), event);
    }

    fn hear<T>(&self, top: &Path, work: impl FnOnce(Hearing<'_>) -> T) -> Option<T> {
        let none = CheckoutFiles::default();
        let files = self.state.checkouts.get(top).unwrap_or(&none);
        Some(work(Hearing { top, judge: self.judges.get(top)?, files, versions: &self.versions }))
    }

    fn judge_steps(&self, top: &Path, steps: &[FileStep], seen: &mut Seen) {
        if let Some((judgement, inherited)) = self.hear(top, |hearing| hearing.steps(steps)) {
            seen.add_all(top, judgement, &inherited);
        }
    }

    /// The person's own file of hooks lies in no checkout, so it gets a judge of its own.
    pub(crate) fn add_users_file<'t>(&mut self, hooks: &Hooks, tool: &'t ToolUse, named: &mut Vec<NamedFile<'t>>) {
        for write in &tool.writes {
            if let Some((top, path, guardrail)) = built_in::of_user(hooks, &write.path) {
                self.judges.entry(top.clone()).or_insert_with(|| Judge::new(vec![guardrail]));
                named.push(NamedFile { top, path, edit: &write.edit, is_by_hand: true });
            }
        }
    }

    /// What the call's arguments say that it will do.
    fn planned(&mut self, named: &[NamedFile<'_>]) -> Steps {
        let (mut steps, mut unsure, is_kept) = (Steps::new(), Vec::new(), self.is_kept());
        for file in named {
            let Some(judge) = self.judges.get(&file.top) else { continue };
            let (tree, is_removal) = (Tree::at(&file.top), matches!(file.edit, Edit::Delete));
            let (mut visit, of_top) = (tree.visit(), steps.entry(file.top.clone()).or_default());
            for path in affected(&mut visit, file).into_iter().filter(|path| is_removal || judge.is_about(path)) {
                // Of two edits of one file, the second starts from the first.
                let current = FileText::read(&file.top.join(&path));
                let start = of_top.get(&path).and_then(|step| step.after.clone()).unwrap_or_else(|| current.clone());
                if of_top.contains_key(&path) && is_removal != (start == FileText::Missing) {
                    unsure.push((file.top.clone(), path.clone()));
                }
                let old = || start.text().or((start == FileText::Missing).then_some(""));
                let after = match file.edit {
                    Edit::Delete => FileText::Missing,
                    Edit::None => FileText::Unread("".into()),
                    edit => edit.apply(old).map_or(FileText::Unread("".into()), |text| FileText::of(&text)),
                };
                // Without state, a file that git does not track may be the agent's own.
                let is_own = !is_kept
                    && !visit.index_at_top().and_then(|it| it.tracked()).is_some_and(|it| it.has(&path, false));
                let (is_by_hand, is_ignored) = (file.is_by_hand, visit.is_ignored(&path, false));
                let before = match () {
                    _ if is_own && !judge.covering(&path).iter().any(|it| it.kind.reads_text()) => FileVersion::Missing,
                    _ if is_removal && path != file.path || !is_kept => FileVersion::OnDisk,
                    _ => self.versions.keep(&file.top.join(&path), judge.needs_text(&path, is_ignored)),
                };
                let awaited = &mut self.state.checkouts.entry(file.top.clone()).or_default().awaited;
                if awaited.len() >= MAX_AWAITED {
                    awaited.clear();
                }
                awaited.extend((before != FileVersion::OnDisk).then(|| (path.clone(), before.clone())));
                if !current.is_same(&after) {
                    of_top.insert(path.clone(), FileStep { path, before, after: Some(after), is_by_hand, is_ignored });
                }
            }
        }
        // One command both writes and removes these, in an order that is not known.
        for (top, path) in unsure {
            steps.get_mut(&top).map(|of_top| of_top.remove(&path));
        }
        steps
    }

    /// `folders` are where the command runs: each the top of a checkout, and a folder of it.
    pub(crate) fn attempt(
        &mut self,
        tool: &ToolUse,
        named: &[NamedFile<'_>],
        folders: &[(PathBuf, String)],
        can_ask: bool,
    ) -> Ruling {
        let (mut seen, mut ruling) = (Seen::default(), Ruling::default());

        for (top, steps) in self.planned(named) {
            self.judge_steps(&top, &Vec::from_iter(steps.into_values()), &mut seen);
        }
        let (programs, mut ids) = (invocations(&tool.command, tool.dialect()), BTreeSet::new());
        for (top, judge) in &self.judges {
            let applies =
                |it: &Breach| folders.iter().any(|(at, folder)| at == top && judge.holds_in(&it.guardrail, folder));
            for breach in judge.commands(&programs).into_iter().filter(|it| applies(it) && ids.insert(it.key)) {
                seen.add(top, breach, false);
            }
        }
        // A reminder that can't be remembered would never let the retry pass.
        let sightings =
            seen.sightings.iter().copied().filter(|it| self.is_kept() || it.level != Level::Remind).collect();
        self.step(Event::Attempt { call: call_id(tool), seen: sightings, can_ask }, &seen, &mut ruling);
        ruling
    }

    /// The command has been let through.
    pub(crate) fn begin(&mut self, tool: &ToolUse) {
        let programs = if self.judges.is_empty() { Vec::new() } else { invocations(&tool.command, tool.dialect()) };
        let runs = self.judges.iter().flat_map(|(top, judge)| {
            judge.runs(&programs).into_iter().map(move |it| handle(top, &Breach::of_duty(it, "")))
        });
        self.step_duties(duties::Event::Began { call: call_id(tool), guardrails: runs.collect() });
    }

    /// Whether this command meets a `run` guardrail, so that what changed before its end must be known now.
    pub(crate) fn waits_for(&self, tool: &ToolUse) -> bool {
        self.state.duties.running.contains_key(&call_id(tool))
    }

    /// `found` are the files that a look found changed, each with its checkout and its earlier version.
    /// `looked_in` are the checkouts in which a look covers what this call names.
    pub(crate) fn land(
        &mut self,
        tool: &ToolUse,
        named: &[NamedFile<'_>],
        found: Vec<(PathBuf, String, FileVersion)>,
        looked_in: &[PathBuf],
    ) -> Ruling {
        let (mut seen, mut ruling, call) = (Seen::default(), Ruling::default(), call_id(tool));
        if !self.is_kept() {
            return ruling;
        }
        let (mut due, mut heard) = (Vec::new(), BTreeSet::new());
        for (top, steps) in self.happened(named, found, looked_in) {
            let steps = Vec::from_iter(steps.into_values());
            self.judge_steps(&top, &steps, &mut seen);
            let (judge, files) = (&self.judges[&top], self.state.checkouts.entry(top.clone()).or_default());
            files.calls += 1;
            for step in steps {
                files.remember(&step, top.join(&step.path).symlink_metadata().is_err());
                let duties = judge.covering(&step.path).into_iter().filter(|it| it.kind.is_duty() && !step.is_ignored);
                due.extend(duties.map(|it| handle(&top, &Breach::of_duty(it, ""))));
                heard.insert((top.clone(), step.path));
            }
        }
        due.sort_unstable();
        due.dedup();
        self.step_duties(duties::Event::Changed { call, guardrails: due });
        self.step_duties(duties::Event::Returned { call, has_succeeded: !tool.has_failed && !tool.is_left_running });
        self.close(&seen, |top, path| heard.contains(&(top.clone(), path.clone())), &mut ruling);
        self.step(Event::Landed { call, seen: seen.sightings.clone() }, &seen, &mut ruling);
        ruling.ruled.append(&mut seen.unjudged);
        ruling
    }

    fn happened(
        &mut self,
        named: &[NamedFile<'_>],
        found: Vec<(PathBuf, String, FileVersion)>,
        looked_in: &[PathBuf],
    ) -> Steps {
        let (mut steps, mut by_hand) = (Steps::new(), BTreeSet::new());
        for file in named.iter().filter(|file| self.judges.contains_key(&file.top)) {
            let tree = Tree::at(&file.top);
            let mut visit = tree.visit();
            let Some(path) = real_path(&mut visit, &file.path) else { continue };
            by_hand.extend(file.is_by_hand.then(|| (file.top.clone(), path.clone())));
            let awaited = &mut self.state.checkouts.entry(file.top.clone()).or_default().awaited;
            let Some(before) = awaited.get(&path).cloned() else { continue };
            // A second edit of the same turn may land after this event, and starts from here.
            let is_ignored = visit.is_ignored(&path, false);
            let now = self.versions.keep(&file.top.join(&path), self.judges[&file.top].needs_text(&path, is_ignored));
            if now != before && (is_ignored || !looked_in.contains(&file.top)) {
                let step =
                    FileStep { path: path.clone(), before, after: None, is_by_hand: file.is_by_hand, is_ignored };
                steps.entry(file.top.clone()).or_default().insert(path.clone(), step);
            }
            awaited.insert(path, now);
        }
        for (top, path, before) in found {
            // Any deleted file may have been renamed.
            if self.judges.get(&top).is_some_and(|judge| judge.is_about(&path) || !top.join(&path).exists()) {
                let is_by_hand =
                    crate::text::paths::down_to(&path).any(|part| by_hand.contains(&(top.clone(), part.into())));
                let step = FileStep { path: path.clone(), before, after: None, is_by_hand, is_ignored: false };
                steps.entry(top).or_default().entry(path).or_insert(step);
            }
        }
        steps
    }

    /// Closes the open breaches that were not seen in files that were judged.
    fn close(&mut self, seen: &Seen, was_heard: impl Fn(&PathBuf, &String) -> bool, ruling: &mut Ruling) {
        let is_unjudged =
            |top: &PathBuf, path: &String| seen.unjudged.iter().any(|it| it.top == *top && it.path == *path);
        let gone = self.state.places.iter().filter(|(handle, (top, path, _))| {
            !seen.breaches.contains_key(handle) && was_heard(top, path) && !is_unjudged(top, path)
        });
        self.step(Event::Gone { breaches: gone.map(|(handle, _)| *handle).collect() }, seen, ruling);
    }

    /// Looks again at all that is open or due. A subagent answers only for its own breaches.
    fn review(&mut self, ruling: &mut Ruling) -> (Seen, Vec<Sighting>) {
        let (mut seen, mut unmet, mut open) =
            (Seen::default(), Vec::new(), BTreeMap::<&PathBuf, BTreeSet<&String>>::new());
        for (top, path, _) in self.state.places.values() {
            open.entry(top).or_default().insert(path);
        }
        for (top, paths) in open {
            seen.add_all(top, self.hear(top, |hearing| hearing.again(&paths)).unwrap_or_default(), &BTreeSet::new());
        }
        self.close(&seen, |_, _| true, ruling);
        for top in self.judges.keys().filter(|_| self.is_session() && !self.state.duties.due.is_empty()) {
            for breach in self.hear(top, |hearing| hearing.duties()).unwrap_or_default() {
                if self.state.duties.due.contains(&handle(top, &breach)) {
                    seen.add(top, breach, false);
                    unmet.extend(seen.sightings.last());
                }
            }
        }
        (seen, unmet)
    }

    pub(crate) fn stop(&mut self, ruling: &mut Ruling) {
        let (seen, unmet) = self.review(ruling);
        self.step(Event::Stop { unmet }, &seen, ruling);
    }

    pub(crate) fn end(&mut self, ruling: &mut Ruling) {
        let (seen, unmet) = self.review(ruling);
        self.step(Event::Ended { unmet }, &seen, ruling);
        if self.is_session() {
            self.step_duties(duties::Event::Ended);
            self.state.checkouts.values_mut().for_each(|files| files.awaited.clear());
        }
    }

    pub(crate) fn withdraw(&mut self) {
        self.step(Event::Withdrawn, &Seen::default(), &mut Ruling::default());
    }
}

#[cfg(test)]
#[test]
fn calls_that_write_other_files_are_other_calls() {
    let id = |first: usize| {
        let files = Vec::from_iter((first..first + 100).map(|number| number.to_string()));
        call_id(&ToolUse::new(
            crate::hosts::tool_use::ToolKind::Write,
            &serde_json::json!({"files": files}),
            "/".as_ref(),
        ))
    };
    assert!(id(0) == id(0) && id(0) != id(1));
}
