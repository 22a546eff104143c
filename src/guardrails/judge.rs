//! The one judge: guardrails and changes in, breaches out. [GUARD-2]

use std::cell::{LazyCell, OnceCell};
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use super::command::CommandPattern;
use super::guardrail::{Exemption, Guardrail, GuardrailKind, Verb};
use super::language::{Deadline, TOO_SLOW, language_of};
use super::matches::{Occurrence, Scanned, Unpaired, line_key};
use super::own_hooks::are_weakened;
use super::text::TextPattern;
use crate::machine::enforcement::Level;
use crate::machine::offer::Digest;
use crate::repo::file_text::FileText;
use crate::root::sha256_u64;
use crate::rules::finder::FOLDER;
use crate::rules::matcher::Matcher;
use crate::text::markdown::has_words;
use crate::text::paths::{below, join};
use crate::text::shell::programs::Invocation;

/// Of a line that is shown.
const MAX_EXCERPT_BYTES: usize = 200;

/// A text is asked for only when a guardrail needs it.
pub(crate) type LazyText<'a> = Box<dyn Fn() -> FileText + 'a>;

pub struct FileChange<'a> {
    /// From the top of the checkout.
    pub path: String,
    pub old: LazyText<'a>,
    pub new: LazyText<'a>,
    /// The agent wrote it itself, and no program did.
    pub is_by_hand: bool,
    /// Git ignores it, so only `change` is about it.
    pub is_ignored: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Offence {
    Match,
    /// A match beside what looks like a waiver, and is none for this guardrail.
    MatchBesideWaiver,
    /// A waiver was added, or a match under one.
    Waiver,
    Lack,
    Change(Verb),
    NoCompanion,
    NotRun,
    Command,
    HooksOut,
}

/// A line, or a piece of a long one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Excerpt {
    /// From 1; or 0 for a command.
    pub line: usize,
    pub text: String,
    pub matched: Range<usize>,
}

#[derive(Clone, Debug)]
pub struct Breach {
    /// The same for as long as this breach is there, wherever its line moves.
    pub(crate) key: Digest,
    pub(crate) guardrail: Rc<Guardrail>,
    /// Empty for a command.
    pub(crate) path: String,
    pub(crate) offence: Offence,
    pub(crate) excerpt: Option<Excerpt>,
}

#[derive(Debug, Default)]
pub struct Judgement {
    pub breaches: Vec<Breach>,
    /// Each file that could not be judged, and why. It is not clean.
    pub unjudged: Vec<(String, String)>,
}

pub struct Judge {
    pub(crate) guardrails: Vec<Rc<Guardrail>>,
    files: Matcher,
    companions: Matcher,
    scopes: Matcher,
}

impl Excerpt {
    fn of(line: usize, text: &str, matched: Range<usize>) -> Self {
        let start =
            if text.len() > MAX_EXCERPT_BYTES { text.floor_char_boundary(matched.start.saturating_sub(40)) } else { 0 };
        let text = &text[start..text.floor_char_boundary(start + MAX_EXCERPT_BYTES)];
        let within = |at: usize| text.floor_char_boundary(at.saturating_sub(start));
        Self { line, text: text.into(), matched: within(matched.start)..within(matched.end) }
    }
}

impl Breach {
    fn new(guardrail: &Rc<Guardrail>, path: &str, offence: Offence, detail: &str) -> Self {
        let key = sha256_u64(format!("{}\0{}\0{path}\0{detail}", guardrail.home, guardrail.id).as_bytes());
        Self { key, guardrail: guardrail.clone(), path: path.into(), offence, excerpt: None }
    }

    /// Of a `with` or `run` guardrail, which has one breach however many files changed.
    pub(crate) fn of_duty(guardrail: &Rc<Guardrail>, path: &str) -> Self {
        let offence =
            if matches!(guardrail.kind, GuardrailKind::Run(_)) { Offence::NotRun } else { Offence::NoCompanion };
        Self { path: path.into(), ..Self::new(guardrail, "", offence, "") }
    }

    /// Only a person can waive.
    pub(crate) fn level(&self) -> Level {
        if self.offence == Offence::Waiver { Level::Ask } else { self.guardrail.level }
    }

    pub(crate) fn line(&self) -> Option<usize> {
        self.excerpt.as_ref().map(|excerpt| excerpt.line).filter(|line| *line > 0)
    }
}

impl FileChange<'_> {
    pub fn of(path: &str, old: FileText, new: FileText) -> Self {
        let (old, new): (LazyText<'_>, LazyText<'_>) = (Box::new(move || old.clone()), Box::new(move || new.clone()));
        Self { path: path.into(), old, new, is_by_hand: false, is_ignored: false }
    }

    pub(crate) fn verb(&self) -> Option<Verb> {
        verb(&(self.old)(), &(self.new)())
    }
}

fn verb(old: &FileText, new: &FileText) -> Option<Verb> {
    match (old, new) {
        _ if old.is_same(new) => None,
        (FileText::Missing, _) => Some(Verb::Create),
        (_, FileText::Missing) => Some(Verb::Delete),
        _ => Some(Verb::Edit),
    }
}

fn line_keys(text: &str) -> impl Iterator<Item = Digest> {
    text.lines().filter(|line| !line.trim().is_empty()).map(line_key).chain(text.trim().is_empty().then_some(0))
}

/// Whether at least half of a new file's lines are among these.
fn is_renamed(text: &str, deleted_lines: &HashSet<Digest>) -> bool {
    !deleted_lines.is_empty()
        && line_keys(text).map(|key| if deleted_lines.contains(&key) { 1 } else { -1 }).sum::<i64>() >= 0
}

/// The files that a change deletes. A new file that is mostly their lines was renamed, and brings their matches along.
struct Deleted<'a> {
    changes: &'a [FileChange<'a>],
    files: OnceCell<Vec<(&'a str, Rc<str>)>>,
    lines: OnceCell<HashSet<Digest>>,
    /// By the address of a guardrail.
    unpaired: HashMap<*const Guardrail, Unpaired>,
    lacking_lines: HashMap<*const TextPattern, HashSet<Digest>>,
}

impl<'a> Deleted<'a> {
    fn files(&self) -> &[(&'a str, Rc<str>)] {
        let text = |change: &'a FileChange<'a>| {
            if let FileText::Text(text) = (change.old)() { Some((&*change.path, text)) } else { None }
        };
        self.files
            .get_or_init(|| self.changes.iter().filter(|it| (it.new)() == FileText::Missing).filter_map(text).collect())
    }

    fn had_most_of(&self, text: &str) -> bool {
        is_renamed(text, self.lines.get_or_init(|| self.files().iter().flat_map(|(_, text)| line_keys(text)).collect()))
    }

    fn unpaired(&mut self, guardrail: &Guardrail, is_late: Deadline<'_>) -> Result<&mut Unpaired, String> {
        if !self.unpaired.contains_key(&std::ptr::from_ref(guardrail)) {
            let mut all = Unpaired::default();
            for (path, text) in self.files() {
                all.add(Scanned::new(path, text, is_late).occurrences(&[guardrail])?.concat());
            }
            self.unpaired.insert(guardrail, all);
        }
        Ok(self.unpaired.entry(guardrail).or_default())
    }

    fn lacked_it_too(&mut self, pattern: &TextPattern, text: &str) -> bool {
        if !self.lacking_lines.contains_key(&std::ptr::from_ref(pattern)) {
            let lines = self
                .files()
                .iter()
                .filter(|(_, text)| !pattern.is_in(text))
                .flat_map(|(_, text)| line_keys(text))
                .collect();
            self.lacking_lines.insert(pattern, lines);
        }
        is_renamed(text, self.lacking_lines.entry(pattern).or_default())
    }
}

/// One file's trial by the guardrails that read its text.
struct Trial<'a> {
    path: &'a str,
    old: &'a dyn Fn() -> FileText,
    new: Scanned<'a>,
    is_late: Deadline<'a>,
}

impl Trial<'_> {
    fn lack(
        &self,
        guardrail: &Rc<Guardrail>,
        pattern: &TextPattern,
        deleted: &mut Deleted<'_>,
    ) -> Result<Option<Breach>, String> {
        if pattern.is_in(self.new.text) {
            return Ok(None);
        }
        let old = (self.old)();
        let is_waived = |text: &Scanned<'_>| text.waivers(&guardrail.id).map(|waivers| !waivers.is_empty());
        let is_old = match &old {
            FileText::Missing => deleted.lacked_it_too(pattern, self.new.text),
            FileText::Text(old) => !pattern.is_in(old) || is_waived(&Scanned::new(self.path, old, self.is_late))?,
            FileText::Binary(_) => true,
            FileText::Unread(reason) => return Err(reason.to_string()),
        };
        let (offence, detail) = if is_waived(&self.new)? { (Offence::Waiver, "waived") } else { (Offence::Lack, "") };
        Ok((!is_old).then(|| Breach::new(guardrail, self.path, offence, detail)))
    }

    fn new_matches(&self, guardrails: &[&Rc<Guardrail>], deleted: &mut Deleted<'_>) -> Result<Vec<Breach>, String> {
        let found = self.new.occurrences(&Vec::from_iter(guardrails.iter().map(|it| &***it)))?;
        let found = Vec::from_iter(guardrails.iter().copied().zip(found).filter(|(_, found)| !found.is_empty()));
        if found.is_empty() {
            return Ok(Vec::new());
        }
        let old = (self.old)();
        if let FileText::Unread(reason) = &old {
            return Err(reason.to_string());
        }
        // Unless one of these lines was there, the old text need not be parsed.
        let earlier = old.text().filter(|old| has_any_line(old, found.iter().flat_map(|(_, found)| found)));
        let earlier = Scanned::new(self.path, earlier.unwrap_or_default(), self.is_late);
        let mut olds = earlier.occurrences(&Vec::from_iter(found.iter().map(|(it, _)| &***it)))?.into_iter();
        let kept_lines = LazyCell::new(|| self.new.lines_kept_from(&earlier));
        let is_renamed = old == FileText::Missing && deleted.had_most_of(self.new.text);
        let mut breaches = Vec::new();
        for (guardrail, mut all) in found {
            let (mut own, olds) = (Unpaired::default(), olds.next().unwrap_or_default());
            // Of several alike, those that stayed where they were are paired first.
            if !olds.is_empty() && HashSet::<Digest>::from_iter(all.iter().map(|it| it.key)).len() < all.len() {
                all.sort_by_key(|it| !kept_lines.contains(&it.line));
            }
            own.add(olds);
            let unpaired = if is_renamed { deleted.unpaired(guardrail, self.is_late)? } else { &mut own };
            breaches.extend(self.breaches(guardrail, &all, unpaired.pair(all.clone())));
        }
        Ok(breaches)
    }

    /// Of several alike, the new ones take the highest numbers. So a key does not depend on the old text.
    fn breaches(&self, guardrail: &Rc<Guardrail>, all: &[Occurrence], new: Vec<Occurrence>) -> Vec<Breach> {
        let mut numbers = HashMap::<_, usize>::new();
        all.iter().for_each(|it| *numbers.entry((it.key, it.is_waiver)).or_default() += 1);
        // A new waiver and the new match that it waives are one breach.
        let waived = HashSet::<usize>::from_iter(new.iter().filter(|it| it.is_waived).map(|it| it.line));
        let new = new
            .into_iter()
            .filter(|it| !it.is_waiver || !(waived.contains(&it.line) || waived.contains(&(it.line + 1))));
        let breach = |it: Occurrence| {
            let number = numbers.entry((it.key, it.is_waiver)).or_default();
            let (detail, line) = (format!("{} {} {number}", it.key, it.is_waiver), self.new.line_range(it.line));
            *number -= 1;
            let matched = it.range.start.saturating_sub(line.start)..it.range.end.saturating_sub(line.start);
            let offence = match it.is_waiver || it.is_waived {
                true => Offence::Waiver,
                false if self.new.mentions_waiver_for(it.line) => Offence::MatchBesideWaiver,
                false => Offence::Match,
            };
            let excerpt = Some(Excerpt::of(it.line + 1, &self.new.text[line], matched));
            Breach { excerpt, ..Breach::new(guardrail, self.path, offence, &detail) }
        };
        new.rev().map(breach).collect()
    }
}

fn has_any_line<'a>(text: &str, occurrences: impl Iterator<Item = &'a Occurrence>) -> bool {
    let keys = HashSet::<Digest>::from_iter(occurrences.map(|it| it.key));
    text.split('\n').any(|line| keys.contains(&line_key(line)))
}

impl Judge {
    pub fn new(guardrails: Vec<Rc<Guardrail>>) -> Self {
        let numbered = || guardrails.iter().enumerate();
        let files = Matcher::of_sound(numbered().map(|(at, guardrail)| (at, &guardrail.files)));
        let companions = Matcher::of_sound(numbered().filter_map(|(at, guardrail)| match &guardrail.kind {
            GuardrailKind::With(globs) => Some((at, globs)),
            _ => None,
        }));
        let scopes = Matcher::of_sound(numbered().map(|(at, guardrail)| (at, &guardrail.scope)));
        Self { guardrails, files, companions, scopes }
    }

    fn owners(&self, matcher: &Matcher, path: &str) -> Vec<&Rc<Guardrail>> {
        let mut owners = Vec::from_iter(matcher.matches(path).into_iter().map(|(owner, _)| owner));
        owners.dedup();
        owners.into_iter().map(|at| &self.guardrails[at]).collect()
    }

    /// The guardrails whose `files` take this path. A pattern is not sought where it is bound to be quoted.
    pub(crate) fn covering(&self, path: &str) -> Vec<&Rc<Guardrail>> {
        let is_ours = path.split('/').any(|name| name == FOLDER);
        let mut found = self.owners(&self.files, path);
        let in_scope = self.owners(&self.scopes, path);
        found.retain(|it| it.scope.is_empty() || in_scope.iter().any(|other| Rc::ptr_eq(it, other)));
        found.retain(|it| match &it.kind {
            GuardrailKind::Command(_) => false,
            GuardrailKind::Syntax(_) if language_of(path).is_none() => false,
            kind => !kind.reads_text() || !(is_ours || it.rule.as_ref().is_some_and(|rule| rule.file == path)),
        });
        found
    }

    /// Whether a `command` guardrail is for a command that runs in this folder.
    pub(crate) fn holds_in(&self, guardrail: &Rc<Guardrail>, folder: &str) -> bool {
        // No glob can hold this name, so only a wildcard matches it.
        let is_in_scope =
            || self.owners(&self.scopes, &join(folder, "\u{1}")).iter().any(|it| Rc::ptr_eq(it, guardrail));
        below(folder, &guardrail.home).is_some() && (guardrail.scope.is_empty() || is_in_scope())
    }

    pub(crate) fn is_about(&self, path: &str) -> bool {
        !self.covering(path).is_empty() || !self.companions.matches(path).is_empty()
    }

    /// All kinds that are about one file at a time. `is_late` is asked with the position of the change at hand.
    pub fn files(&self, changes: &[FileChange<'_>], is_late: &dyn Fn(usize) -> bool) -> Judgement {
        let (files, lines, unpaired, lacking_lines) = Default::default();
        let (mut judgement, mut deleted) =
            (Judgement::default(), Deleted { changes, files, lines, unpaired, lacking_lines });
        for (at, change) in changes.iter().enumerate() {
            if let Err(reason) = self.file(change, &mut deleted, &|| is_late(at), &mut judgement.breaches) {
                judgement.unjudged.push((change.path.clone(), reason));
            }
        }
        judgement
    }

    /// Whether any guardrail reads this file, or only asks whether it changed. [GUARD-2]
    pub(crate) fn needs_text(&self, path: &str, is_ignored: bool) -> bool {
        !is_ignored || self.covering(path).iter().any(|it| matches!(it.kind, GuardrailKind::OwnHooks))
    }

    fn file(
        &self,
        change: &FileChange<'_>,
        deleted: &mut Deleted<'_>,
        is_late: Deadline<'_>,
        breaches: &mut Vec<Breach>,
    ) -> Result<(), String> {
        let (path, old, new) = (&change.path, LazyCell::new(&change.old), LazyCell::new(&change.new));
        let mut readers = self.covering(path);
        if readers.iter().any(|it| !it.kind.is_duty()) && is_late() {
            return Err(TOO_SLOW.into());
        }
        for guardrail in &readers {
            let offence = match &guardrail.kind {
                GuardrailKind::Change { verbs, only_by_hand } if change.is_by_hand || !only_by_hand => {
                    verb(&old, &new).filter(|verb| verbs.contains(verb)).map(Offence::Change)
                }
                GuardrailKind::OwnHooks => are_weakened(&old, &new).then_some(Offence::HooksOut),
                _ => None,
            };
            breaches.extend(offence.map(|offence| Breach::new(guardrail, path, offence, "")));
        }
        readers.retain(|it| !change.is_ignored && it.kind.reads_text());
        if readers.is_empty() {
            return Ok(());
        }
        let new = match &*new {
            FileText::Text(text) => Scanned::new(path, text, is_late),
            FileText::Unread(reason) => return Err(reason.to_string()),
            FileText::Missing | FileText::Binary(_) => return Ok(()),
        };
        // Through a link or a copy, a rule file has more names than the one that `rule` gives.
        let is_prose = path.ends_with(".md") || path.ends_with(".mdc");
        let (text, first) = (new.text, breaches.len());
        let (trial, mut patterns) = (Trial { path, old: &|| old.clone(), new, is_late }, Vec::new());
        for guardrail in readers {
            match &guardrail.kind {
                GuardrailKind::Needs(pattern) => breaches.extend(trial.lack(guardrail, pattern, deleted)?),
                _ => patterns.push(guardrail),
            }
        }
        breaches.extend(trial.new_matches(&patterns, deleted)?);
        let is_its_rule = |it: &mut Breach| it.guardrail.rule.as_ref().is_some_and(|rule| has_words(text, &rule.says));
        breaches.extract_if(first.., |it| is_prose && is_its_rule(it)).for_each(drop);
        Ok(())
    }

    /// A breach for each `with` guardrail whose companion did not change, and for each `run` guardrail whose
    /// files did. Whether its command has run is for the caller to know.
    pub(crate) fn duties(&self, changes: &[FileChange<'_>]) -> Vec<Breach> {
        let (mut due, mut met) = (Vec::<Breach>::new(), Vec::new());
        for change in changes.iter().filter(|change| !change.is_ignored) {
            let has_changed = LazyCell::new(|| change.verb().is_some());
            for guardrail in self.covering(&change.path).into_iter().filter(|it| it.kind.is_duty()) {
                if !due.iter().any(|breach| Rc::ptr_eq(&breach.guardrail, guardrail)) && *has_changed {
                    due.push(Breach::of_duty(guardrail, &change.path));
                }
            }
            for guardrail in self.owners(&self.companions, &change.path) {
                if !met.iter().any(|known| Rc::ptr_eq(known, guardrail)) && *has_changed {
                    met.push(guardrail.clone());
                }
            }
        }
        due.retain(|breach| !met.iter().any(|guardrail| Rc::ptr_eq(guardrail, &breach.guardrail)));
        due
    }

    /// A breach for each `command` guardrail that one of these matches.
    pub fn commands(&self, invocations: &[Invocation]) -> Vec<Breach> {
        let breach = |guardrail: &Rc<Guardrail>| {
            let GuardrailKind::Command(patterns) = &guardrail.kind else { return None };
            let fits =
                |patterns: &[CommandPattern], it: &Invocation| patterns.iter().any(|pattern| pattern.matches(it));
            let is_exempt =
                |it: &Invocation| matches!(&guardrail.unless, Some(Exemption::Command(others)) if fits(others, it));
            let found = invocations.iter().find(|it| !it.is_managed && fits(patterns, it) && !is_exempt(it))?;
            let words = [&found.path].into_iter().chain(found.arguments.iter().map(|word| &word.text));
            let text = Vec::from_iter(words.map(String::as_str)).join(" ");
            Some(Breach {
                excerpt: Some(Excerpt::of(0, &text, 0..text.len())),
                ..Breach::new(guardrail, "", Offence::Command, &text)
            })
        };
        self.guardrails.iter().filter_map(breach).collect()
    }

    /// The `run` guardrails that these would meet.
    pub(crate) fn runs(&self, invocations: &[Invocation]) -> Vec<&Rc<Guardrail>> {
        let is_met = |guardrail: &&Rc<Guardrail>| {
            let GuardrailKind::Run(patterns) = &guardrail.kind else { return false };
            invocations.iter().any(|it| !it.is_in_background && patterns.iter().any(|pattern| pattern.matches(it)))
        };
        self.guardrails.iter().filter(is_met).collect()
    }
}
