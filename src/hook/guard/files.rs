//! The files that a session has changed: what each held when it was found, and what that makes of a change.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::guardrails::judge::{Breach, FileChange, Judge, Judgement, LazyText, Offence};
use crate::repo::blobs::Blobs;
use crate::repo::copies::Copies;
use crate::repo::differences::FileVersion;
use crate::repo::file_text::FileText;
use crate::repo::git_dir::{GitDir, checkout_of};
use crate::repo::tree::{Tree, Visit};
use crate::root::sha256_hex;
use crate::text::paths::{below, down_to, join, normalise};

/// Hosts give a hook 10 seconds.
const TIME_TO_JUDGE: Duration = Duration::from_secs(4);
/// Past this many, a file's earlier text is what it held before the last call.
const MAX_FOUND: usize = 50_000;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct FoundFile {
    version: FileVersion,
    is_deleted: bool,
    is_ignored: bool,
    is_by_hand: bool,
    /// The number of the last call that changed it.
    call: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct CheckoutFiles {
    /// Each file that the session has changed, as it was before that.
    found: BTreeMap<String, FoundFile>,
    /// How many calls have changed files.
    pub calls: u64,
    /// Each file that a tool is about to change, as it is.
    pub awaited: BTreeMap<String, FileVersion>,
}

/// What one call does to one file.
pub(super) struct FileStep {
    pub path: String,
    pub before: FileVersion,
    /// `None` for what is on disk.
    pub after: Option<FileText>,
    pub is_by_hand: bool,
    pub is_ignored: bool,
}

/// Gives the text of any version of a file.
pub(crate) struct Versions {
    pub copies: Copies,
    blobs: RefCell<HashMap<PathBuf, Option<Blobs>>>,
    started: Instant,
}

/// Where a write of this path would land. `None` if a link leads it out of the checkout.
pub(crate) fn real_path(visit: &mut Visit<'_>, path: &str) -> Option<String> {
    let (part, place) = down_to(path).map_while(|part| Some((part, visit.resolve(part).ok()?))).last()?;
    let rest = below(path, part)?;
    let is_barred = !rest.is_empty() && visit.has_entry(&join(part, rest.split('/').next()?));
    (!is_barred).then(|| normalise(&join(&place.real, rest)))
}

impl Versions {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { copies: Copies(folder), blobs: RefCell::default(), started: Instant::now() }
    }

    /// What the file holds now, kept so that it can be compared later.
    pub(super) fn keep(&self, file: &Path, needs_text: bool) -> FileVersion {
        match FileText::bytes_at(file) {
            Ok(bytes) if !needs_text => {
                FileText::of_bytes(&bytes).digest().map_or(FileVersion::Unknown, FileVersion::Digest)
            }
            Ok(bytes) => {
                let id = sha256_hex(&bytes);
                self.copies.keep(&id, &bytes);
                FileVersion::Id(id)
            }
            Err(FileText::Missing) => FileVersion::Missing,
            Err(_) => FileVersion::Unknown,
        }
    }

    pub(super) fn text(&self, top: &Path, path: &str, version: &FileVersion) -> FileText {
        let of_git = |id: &str| {
            let (mut blobs, file) = (self.blobs.borrow_mut(), top.join(path));
            let checkout = checkout_of(file.parent()?)?;
            Some(
                blobs
                    .entry(checkout.into())
                    .or_insert_with(|| GitDir::of(checkout).as_ref().map(Blobs::of))
                    .as_ref()?
                    .text(id),
            )
        };
        let text = match version {
            FileVersion::Missing => Some(FileText::Missing),
            FileVersion::OnDisk => match real_path(&mut Tree::at(top).visit(), path) {
                Some(real) if real.eq_ignore_ascii_case(path) => Some(FileText::read(&top.join(path))),
                _ => Some(FileText::Missing),
            },
            FileVersion::Id(id) => self.copies.text(id).or_else(|| of_git(id)),
            FileVersion::Digest(digest) => Some(FileText::Binary(*digest)),
            FileVersion::Unknown => None,
        };
        text.unwrap_or_else(|| FileText::Unread("its earlier text was not kept".into()))
    }
}

/// One checkout's files before its judge.
pub(super) struct Hearing<'a> {
    pub top: &'a Path,
    pub judge: &'a Judge,
    pub files: &'a CheckoutFiles,
    pub versions: &'a Versions,
}

impl CheckoutFiles {
    pub(super) fn remember(&mut self, step: &FileStep, is_deleted: bool) {
        if self.found.len() < MAX_FOUND || self.found.contains_key(&step.path) {
            let FileStep { is_by_hand, is_ignored, .. } = *step;
            let first = FoundFile { version: step.before.clone(), is_deleted, is_ignored, is_by_hand, call: 0 };
            let found = self.found.entry(step.path.clone()).or_insert(first);
            (found.is_deleted, found.is_by_hand, found.call) = (is_deleted, found.is_by_hand || is_by_hand, self.calls);
        }
    }
}

impl<'a> Hearing<'a> {
    fn lazy(&self, path: &'a str, version: &'a FileVersion) -> LazyText<'a> {
        let (versions, top) = (self.versions, self.top);
        Box::new(move || versions.text(top, path, version))
    }

    fn change(&self, step: &'a FileStep, old: &'a FileVersion) -> FileChange<'a> {
        let new: LazyText<'a> = match &step.after {
            Some(text) => Box::new(|| text.clone()),
            None => self.lazy(&step.path, &FileVersion::OnDisk),
        };
        FileChange {
            path: step.path.clone(),
            old: self.lazy(&step.path, old),
            new,
            is_by_hand: step.is_by_hand,
            is_ignored: step.is_ignored,
        }
    }

    /// From the file as it was found to the file on disk.
    fn net_change(&self, (path, found): (&'a String, &'a FoundFile)) -> FileChange<'a> {
        let (old, new) = (self.lazy(path, &found.version), self.lazy(path, &FileVersion::OnDisk));
        FileChange { path: path.clone(), old, new, is_by_hand: found.is_by_hand, is_ignored: found.is_ignored }
    }

    fn found(&self, step: &'a FileStep) -> &'a FileVersion {
        self.files.found.get(&step.path).map_or(&step.before, |found| &found.version)
    }

    /// The files that the session has deleted are shown to the judge too, since one may have been renamed.
    fn judge_with_deleted(&self, mut changes: Vec<FileChange<'a>>) -> Judgement {
        let paths = BTreeSet::from_iter(changes.iter().map(|change| change.path.clone()));
        let deleted = self.files.found.iter().filter(|(path, found)| found.is_deleted && !paths.contains(*path));
        changes.extend(deleted.map(|file| self.net_change(file)));
        let mut judgement = self.judge.files(&changes, &|_| self.versions.started.elapsed() > TIME_TO_JUDGE);
        judgement.breaches.retain(|breach| paths.contains(&breach.path));
        judgement.unjudged.retain(|(path, _)| paths.contains(path));
        judgement
    }

    /// The breaches that these files have and did not have when they were found; and the keys of those among
    /// them that were there before these steps, and so are not their doing. [GUARD-2]
    pub(super) fn steps(&self, steps: &'a [FileStep]) -> (Judgement, BTreeSet<u64>) {
        let mut net = self.judge_with_deleted(steps.iter().map(|step| self.change(step, self.found(step))).collect());
        let by_path = HashMap::<&str, &FileStep>::from_iter(steps.iter().map(|step| (&*step.path, step)));
        let has_history =
            |breach: &&Breach| by_path.get(&*breach.path).is_some_and(|step| *self.found(step) != step.before);
        let (of_verb, of_text): (Vec<&Breach>, Vec<&Breach>) =
            net.breaches.iter().filter(has_history).partition(|breach| matches!(breach.offence, Offence::Change(_)));
        let (mut inherited, mut added) = (BTreeSet::new(), HashMap::new());
        if !of_text.is_empty() {
            let paths = BTreeSet::from_iter(of_text.iter().map(|breach| &breach.path));
            let recent =
                steps.iter().filter(|step| paths.contains(&step.path)).map(|step| self.change(step, &step.before));
            added.extend(self.judge_with_deleted(recent.collect()).breaches.into_iter().map(|it| (it.key, it)));
            inherited.extend(of_text.iter().map(|breach| breach.key).filter(|key| !added.contains_key(key)));
        }
        // A write whose text can't be told may be the one that restores the file.
        let may_restore = |breach: &&Breach| {
            let step = by_path[&*breach.path];
            let text = |version| self.versions.text(self.top, &step.path, version);
            matches!(step.after, Some(FileText::Unread(_)))
                && *self.found(step) != FileVersion::Missing
                && !breach.guardrail.kind.is_only_for_hooks()
                && !text(self.found(step)).is_same(&text(&step.before))
        };
        inherited.extend(of_verb.into_iter().filter(may_restore).map(|breach| breach.key));
        // Of several alike, only the last step knows which line it added.
        net.breaches = net.breaches.into_iter().map(|breach| added.remove(&breach.key).unwrap_or(breach)).collect();
        (net, inherited)
    }

    /// What these files have now.
    pub(super) fn again(&self, paths: &BTreeSet<&String>) -> Judgement {
        self.judge_with_deleted(
            paths
                .iter()
                .filter_map(|path| self.files.found.get_key_value(*path))
                .map(|file| self.net_change(file))
                .collect(),
        )
    }

    /// A breach names the file that was changed last, since a command may have succeeded after the others.
    pub(super) fn duties(&self) -> Vec<Breach> {
        let mut found = Vec::from_iter(&self.files.found);
        found.sort_by_key(|(_, file)| std::cmp::Reverse(file.call));
        self.judge.duties(&Vec::from_iter(found.into_iter().map(|file| self.net_change(file))))
    }
}

#[cfg(test)]
#[test]
fn no_more_files_are_remembered_than_the_limit() {
    let mut files = CheckoutFiles::default();
    for number in 0..=MAX_FOUND {
        let (path, before) = (number.to_string(), FileVersion::Missing);
        files.remember(&FileStep { path, before, after: None, is_by_hand: false, is_ignored: false }, false);
    }
    assert_eq!(files.found.len(), MAX_FOUND);
}
