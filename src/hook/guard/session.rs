//! Which guardrails a session has, and the state that it keeps for them.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::built_in;
use super::files::{CheckoutFiles, Versions};
use crate::guardrails::guardrail::{Guardrail, GuardrailKind};
use crate::guardrails::judge::Judge;
use crate::hook::changes::micros;
use crate::hook::locked::LockedFile;
use crate::hook::sources::Sources;
use crate::machine::commands::Micros;
use crate::machine::duties::Duties;
use crate::machine::enforcement::Enforcement;
use crate::machine::fixing::{Edition, Effect, Event, Fixed, transition};
use crate::machine::offer::Digest;
use crate::project::guardrails::GuardrailSource;
use crate::repo::copies::Copies;
use crate::root::sha256_u64;

/// In the config folder.
pub(crate) const SESSIONS_FOLDER: &str = "hooks/guardrails";
pub(crate) const COPIES_FOLDER: &str = "hooks/copies";
const MAX_HOMES: usize = 256;

/// The top of a checkout, and a folder of it that holds a `.mcp-guide`.
pub(crate) type Home = (PathBuf, String);

#[derive(Default, Serialize, Deserialize)]
pub(super) struct GuardState {
    fixed: Fixed,
    pub enforcement: Enforcement,
    pub duties: Duties,
    /// When the person last prompted.
    prompted: Micros,
    homes: BTreeSet<Home>,
    /// Each text that applies or is on disk, as it was parsed, with the top of its checkout.
    parsed: BTreeMap<Digest, (PathBuf, Result<Rc<Guardrail>, String>)>,
    pub checkouts: BTreeMap<PathBuf, CheckoutFiles>,
    /// The checkout, the path and the guardrail's id of each open breach.
    pub places: BTreeMap<Digest, (PathBuf, String, String)>,
}

pub(crate) struct Guard {
    file: PathBuf,
    /// `None` while the session has met no guardrail.
    locked: Option<LockedFile>,
    pub(super) state: GuardState,
    /// By the top of each checkout.
    pub(super) judges: BTreeMap<PathBuf, Judge>,
    pub(super) versions: Versions,
    /// Whose breaches this event's are.
    pub(super) context: Digest,
    /// The homes that this run of the hook has read, and their guardrails.
    read: BTreeMap<Home, Vec<Edition>>,
    now: Micros,
    /// For the person: the guardrails that were changed, and those that are broken, each with the reason.
    pub changed: Vec<String>,
    pub broken: Vec<(String, String)>,
}

impl Guard {
    /// `prompted` is what the context knows of the person's last prompt.
    pub(crate) fn new(config_folder: &Path, session: &str, context: Digest, prompted: Micros, now: Micros) -> Self {
        let mut guard = Self {
            file: config_folder.join(SESSIONS_FOLDER).join(format!("{session}.json")),
            locked: None,
            state: GuardState { prompted, ..GuardState::default() },
            judges: BTreeMap::new(),
            versions: Versions::new(config_folder.join(COPIES_FOLDER)),
            context,
            read: BTreeMap::new(),
            now,
            changed: Vec::new(),
            broken: Vec::new(),
        };
        if guard.file.exists() {
            guard.lock();
        }
        guard
    }

    /// Without its state a session still has the guardrails that are on disk.
    fn lock(&mut self) {
        let opened = LockedFile::open::<GuardState>(&self.file);
        let (locked, state) =
            opened.unwrap_or_else(|error| (LockedFile::unkept(error.to_string()), GuardState::default()));
        self.locked = Some(locked);
        if state.prompted > 0 {
            self.state = state;
        }
    }

    pub(super) fn is_kept(&self) -> bool {
        self.locked.as_ref().is_some_and(|locked| locked.file.is_ok())
    }

    pub(crate) fn copies(&self) -> &Copies {
        &self.versions.copies
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.judges.is_empty()
    }

    /// Its breaches are the session's, and not a subagent's.
    pub(super) fn is_session(&self) -> bool {
        self.context == 0
    }

    pub(crate) fn save(&mut self) -> io::Result<()> {
        self.locked.as_mut().map_or(Ok(()), |locked| locked.save(&self.state, false))
    }

    /// Whether any guardrail needs to know what a command changed.
    pub(crate) fn watches_files(&self) -> bool {
        let is_about_files =
            |it: &Rc<Guardrail>| !matches!(it.kind, GuardrailKind::Command(_) | GuardrailKind::OwnHooks);
        self.is_kept() && self.judges.values().any(|judge| judge.guardrails.iter().any(is_about_files))
    }

    pub(crate) fn step_fixed(&mut self, event: Event) -> Vec<Effect> {
        let effects;
        (self.state.fixed, effects) = transition(std::mem::take(&mut self.state.fixed), event);
        if effects.contains(&Effect::Renew) {
            self.state.prompted = self.now;
        }
        effects
    }

    /// Reads the guardrails of these homes, and of all that the session has met before. A home is met before
    /// anything can change its files, so one that is met late still shows what it held at the prompt.
    pub(crate) fn meet(&mut self, homes: impl IntoIterator<Item = Home>, sources: &mut Sources<'_>) {
        let (mut unread, before) = (Vec::from_iter(homes.into_iter().chain(self.state.homes.clone())), self.read.len());
        while let Some(home) = unread.pop().filter(|_| self.read.len() < MAX_HOMES) {
            if self.read.contains_key(&home) {
                continue;
            }
            let team = sources.team_at(&home.0, &home.1);
            let found =
                Vec::from_iter(team.iter().flat_map(|team| team.guardrails()).filter(|it| it.disabled_by.is_none()));
            if !found.is_empty() && self.locked.is_none() {
                self.lock();
                unread.extend(self.state.homes.clone());
            }
            self.state.homes.extend((!found.is_empty()).then(|| home.clone()));
            let time = |source: &GuardrailSource| team.as_ref()?.time_of(source).map(micros);
            let editions = self.editions(&home.0, &found, time);
            self.read.insert(home, editions);
        }
        if self.locked.is_some() && self.read.len() > before {
            self.apply();
        }
    }

    fn editions(
        &mut self,
        top: &Path,
        found: &[GuardrailSource],
        time: impl Fn(&GuardrailSource) -> Option<Micros>,
    ) -> Vec<Edition> {
        let mut editions = Vec::new();
        for source in found {
            let name =
                sha256_u64(format!("{}\0{}\0{}", top.display(), source.placement.home, source.placement.id).as_bytes());
            let text = source.text.as_ref().unwrap_or_else(|reason| reason);
            let text = name ^ sha256_u64(format!("{text}\0{}", source.placement.scope.join("\0")).as_bytes());
            let parse =
                || source.guardrail().map_err(|(line, reason)| format!("{}, line {line}: {reason:.200}", source.file));
            match &self.state.parsed.entry(text).or_insert_with(|| (top.into(), parse())).1 {
                Ok(_) => {
                    let is_known = self.state.prompted == self.now || self.state.fixed.texts.contains_key(&name);
                    editions.push(Edition {
                        name,
                        text,
                        is_draft: !is_known && time(source) > Some(self.state.prompted),
                    });
                }
                Err(reason) => self.broken.push((source.placement.id.clone(), reason.clone())),
            }
        }
        editions
    }

    fn apply(&mut self) {
        let editions = Vec::from_iter(self.read.values().flatten().copied());
        let mut by_top = BTreeMap::<PathBuf, Vec<Rc<Guardrail>>>::new();
        for effect in self.step_fixed(Event::Found(editions.clone())) {
            let known =
                |text: &Digest| self.state.parsed.get(text).and_then(|(top, it)| Some((top, it.as_ref().ok()?)));
            match effect {
                Effect::Report(text) => self.changed.extend(known(&text).map(|(_, guardrail)| guardrail.id.clone())),
                Effect::Apply(texts) => {
                    for (top, guardrail) in texts.iter().filter_map(known) {
                        by_top.entry(top.clone()).or_default().push(guardrail.clone());
                    }
                    let wanted = BTreeSet::from_iter(texts.into_iter().chain(editions.iter().map(|it| it.text)));
                    self.state.parsed.retain(|text, (_, parsed)| {
                        wanted.contains(text) || (parsed.is_err() && self.state.prompted != self.now)
                    });
                }
                Effect::Renew => {}
            }
        }
        let judge = |(top, mut guardrails): (PathBuf, Vec<Rc<Guardrail>>)| {
            guardrails.sort_by(|a, b| a.id.cmp(&b.id));
            guardrails.extend(built_in::of_checkout());
            (top, Judge::new(guardrails))
        };
        self.judges = by_top.into_iter().map(judge).collect();
    }
}
