//! Lets a hook read only those rules of a pack that are about its files. A pack may have thousands.
//!
//! The index is a cache on disk. It holds while each file and folder of the pack has the stamp that it had.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::packs::{read_files, read_pack};
use super::team::folder::Team;
use crate::os::{self, SealedEvidence};
use crate::root::sha256_hex;
use crate::rules::formats::Trigger;
use crate::rules::matcher::Matcher;
use crate::rules::scope::Scope;
use crate::text::paths::{below, join};
use crate::text::problem::Problem;

const MAX_BYTES: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
struct SavedIndex {
    evidence: SealedEvidence,
    /// The rule files that any event may need.
    general: Vec<String>,
    /// The others that are on, each with its globs.
    scoped: Vec<(String, Vec<String>)>,
    problems: Vec<Problem>,
}

/// The rules of one pack that are read only when a path matches their globs.
pub(super) struct PackIndex {
    order: usize,
    files: Vec<String>,
    /// Owners are positions in `files`.
    matcher: Matcher,
    lead: String,
    read: HashMap<BTreeSet<usize>, Arc<Scope>>,
}

fn save(file: &Path, team: &Team, order: usize, whole: &Scope) -> Option<()> {
    let (folder, mut general, mut scoped) = (team.tree.shown(&team.packs[order].1), Vec::new(), Vec::new());
    for rule in &whole.rules {
        let path = below(&rule.path, &folder)?.to_owned();
        // An `AGENTS.md` depends on the override beside it, so only the rules of a folder of rules stand alone.
        match &rule.trigger {
            Trigger::Globs(globs) if !rule.format.endings.is_empty() => scoped.push((path, globs.clone())),
            Trigger::Off if !rule.format.endings.is_empty() => {}
            _ => general.push(path),
        }
    }
    let index = SavedIndex { evidence: whole.evidence.sealed()?, general, scoped, problems: whole.problems.clone() };
    os::replace_cache(file, &serde_json::to_vec(&index).ok()?).ok()
}

impl PackIndex {
    /// The pack's general rules and an index of the others; or, until there is an index, all of its rules.
    pub(super) fn open(cache: &Path, team: &Team, order: usize) -> (Scope, Option<Self>) {
        // All that is no file of the pack and decides its rules. The build stands for the format.
        let key = (env!("SOURCE_DIGEST"), &team.tree.top, &team.tree.base, &team.packs[order], &team.file.text);
        let file = cache.join(&sha256_hex(format!("{key:?}").as_bytes())[..32]);
        let saved = os::read_bytes(&file, MAX_BYTES).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let Some(SavedIndex { general, scoped, problems, .. }) = saved.filter(|it: &SavedIndex| it.evidence.holds())
        else {
            let whole = read_pack(team, order);
            // If it fails, the next hook reads the whole pack again.
            let _ = save(&file, team, order, &whole);
            return (whole, None);
        };
        let matcher = Matcher::of_sound(scoped.iter().map(|(_, globs)| globs).enumerate());
        let (general, files) = (read_files(team, order, &general), scoped.into_iter().map(|(file, _)| file).collect());
        let index = Self { order, files, matcher, lead: general.lead.clone(), read: HashMap::new() };
        (Scope { problems, ..general }, Some(index))
    }

    /// The rules that may be about a path from the root. Without a path, all of them.
    pub(super) fn rules_about(&mut self, team: &Team, path: Option<&str>, is_folder: bool) -> Arc<Scope> {
        let Some(path) = path.map(|path| join(&self.lead, path)) else {
            return self.rules(team, (0..self.files.len()).collect());
        };
        let mut wanted = BTreeSet::from_iter(self.matcher.matches(&path).into_iter().map(|(at, _)| at));
        if is_folder {
            wanted.extend(self.matcher.matches_folder(&path).into_iter().map(|(at, _)| at));
            wanted.extend(self.matcher.may_match_in(&path));
        }
        self.rules(team, wanted)
    }

    fn rules(&mut self, team: &Team, wanted: BTreeSet<usize>) -> Arc<Scope> {
        let read = |wanted: &BTreeSet<usize>| {
            let files = Vec::from_iter(wanted.iter().map(|at| self.files[*at].clone()));
            // The general rules carry the whole pack's problems.
            Scope { problems: Vec::new(), ..read_files(team, self.order, &files) }.into()
        };
        self.read.entry(wanted).or_insert_with_key(read).clone()
    }
}
