//! Finds which files of one checkout changed while a command ran, and were not put there by git. [HOOK-5]
//!
//! A file's time says when it was written. Git's index, and a ledger of the files that differ from it,
//! say whether its content changed, and which files are gone.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::Metadata;
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::git_dir::GitDir;
use super::index::{IndexFile, TrackedFile};
use super::tree::Tree;
use super::walk::walk_one_checkout;
use crate::os::{self, Stamp};
use crate::text::paths::{climbs, down_to, file_name, is_absolute, parent};

/// One look reads at most this much to compare contents. Past it, a written file counts as changed.
const MAX_READ_BYTES: u64 = 16 << 20;
const MAX_READ_FILES: usize = 2_000;

/// What one look found of the files that are not as git's index has them.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct FileLedger {
    /// Each with the id of its content, if that was read.
    differing: BTreeMap<String, (Stamp, Option<String>)>,
    missing: BTreeSet<String>,
    index: Option<Stamp>,
    log_length: u64,
    stashes: Vec<String>,
}

pub(crate) struct ChangedFile {
    pub path: String,
    /// `None` if it was deleted.
    pub stamp: Option<Stamp>,
    pub time: SystemTime,
}

pub(crate) struct Survey {
    pub changed: Vec<ChangedFile>,
    pub ledger: FileLedger,
    /// How many entries the walk met.
    pub files: usize,
    /// The checkouts inside this one, which were not entered.
    pub inner: Vec<String>,
}

struct Contents<'a> {
    top: &'a Path,
    index: &'a IndexFile,
    bytes: u64,
    files: usize,
}

impl Contents<'_> {
    /// Git may hold a file with LF that it writes with CRLF. That file has not changed.
    fn id(&mut self, path: &str, length: u64, entry: Option<TrackedFile<'_>>) -> Option<String> {
        (self.bytes, self.files) = (self.bytes.checked_sub(length)?, self.files.checked_sub(1)?);
        let bytes = os::read_bytes(&self.top.join(path), length).ok()?;
        let with_lf = str::from_utf8(&bytes).ok().filter(|text| entry.is_some() && text.contains("\r\n"));
        let as_tracked = with_lf.and_then(|text| self.index.id_of(text.replace("\r\n", "\n").as_bytes()));
        as_tracked.filter(|id| Some(id) == entry.map(TrackedFile::id).as_ref()).or_else(|| self.index.id_of(&bytes))
    }
}

/// A folder's time changes when an entry leaves it. If the folder is gone too, the nearest above it tells.
fn time_of_removal(top: &Path, path: &str) -> Option<SystemTime> {
    let folders = Vec::from_iter(down_to(parent(path)));
    folders.iter().rev().find_map(|folder| top.join(folder).symlink_metadata().ok()).map(|folder| os::changed(&folder))
}

/// A path from the index or from a commit is a stranger's.
fn is_inside(path: &str) -> bool {
    !is_absolute(path) && !climbs(path)
}

/// Moving a folder changes the time of none of its files. They are the new files that have the name of a
/// deleted one, in a folder that changed while a command ran.
fn moved_with_their_folder(
    top: &Path,
    arrived: Vec<String>,
    changed: &[ChangedFile],
    was_running: &dyn Fn(SystemTime) -> bool,
) -> Vec<ChangedFile> {
    let names =
        BTreeSet::from_iter(changed.iter().filter(|file| file.stamp.is_none()).map(|file| file_name(&file.path)));
    let known = BTreeSet::from_iter(changed.iter().map(|file| &file.path));
    let moved = |path: String| {
        let folders = down_to(parent(&path)).skip(1).filter_map(|folder| top.join(folder).symlink_metadata().ok());
        let time = folders.map(|folder| os::changed(&folder)).find(|time| was_running(*time))?;
        Some(ChangedFile { stamp: Some(Stamp::read(&top.join(&path))?), path, time })
    };
    arrived
        .into_iter()
        .filter(|path| names.contains(file_name(path)) && !known.contains(path))
        .filter_map(moved)
        .collect()
}

/// `was_running` tells whether a command of the agent's was running at a time.
pub(crate) fn survey(top: &Path, before: &FileLedger, was_running: &dyn Fn(SystemTime) -> bool) -> Survey {
    let (tree, git_dir) = (Tree::at(top), GitDir::of(top));
    let mut visit = tree.visit();
    let index = visit.index_at_top().unwrap_or_else(|| IndexFile::new(Default::default(), false).into());
    let tracked = index.tracked();
    let mut unmet: HashMap<&str, TrackedFile<'_>> = tracked.iter().flat_map(|tracked| tracked.files()).collect();
    let mut contents = Contents { top, index: &index, bytes: MAX_READ_BYTES, files: MAX_READ_FILES };
    let mut ledger = FileLedger {
        index: Stamp::read(&index.path),
        log_length: git_dir.as_ref().map_or(0, GitDir::log_length),
        stashes: git_dir.as_ref().map(GitDir::stashes).unwrap_or_default(),
        ..FileLedger::default()
    };
    // Each written file, and whether the index has it as it is now.
    let (mut written, mut gone) = (Vec::new(), BTreeSet::from_iter(before.differing.keys().map(String::as_str)));
    let (mut files, mut arrived) = (0, Vec::new());
    let inner = walk_one_checkout(&mut visit, |walked| {
        files += 1;
        let path = walked.path();
        let entry = unmet.remove(path.as_str());
        let known = before.differing.get(&path);
        if known.is_some() {
            gone.remove(path.as_str());
        }
        if walked.is_folder || (entry.is_none() && walked.is_ignored()) {
            return;
        }
        let Some(metadata) = walked.entry.metadata().ok().filter(Metadata::is_file) else { return };
        let (stamp, time) = (Stamp::of(&metadata), os::changed(&metadata));
        let is_indexed = entry.is_some_and(|entry| entry.is_untouched(&metadata));
        // Git wrote a conflict that the last look did not see.
        let is_new_conflict = known.is_none() && entry.is_some_and(TrackedFile::is_unmerged);
        let is_written = known.is_none_or(|(old, _)| *old != stamp) && was_running(time) && !is_new_conflict;
        if entry.is_none() && known.is_none() && !is_written {
            arrived.push(path.clone());
        }
        if is_indexed && !is_written {
            return;
        }
        let id = match known {
            Some((old, id)) if *old == stamp => id.clone(),
            _ if is_indexed && known.is_none() => None,
            _ => contents.id(&path, metadata.len(), entry),
        };
        let old_id = known.map_or_else(|| entry.filter(|_| !is_indexed).map(TrackedFile::id), |(_, id)| id.clone());
        if is_written && (id.is_none() || id != old_id || before.missing.contains(&path)) {
            written.push((ChangedFile { path: path.clone(), stamp: Some(stamp), time }, is_indexed, id.clone()));
        }
        if !is_indexed {
            ledger.differing.insert(path, (stamp, id));
        }
    });
    ledger.missing = unmet.into_keys().map(String::from).collect();
    let mut gone = BTreeSet::from_iter(gone.into_iter().map(String::from));
    gone.extend(ledger.missing.iter().cloned());

    // While git has not moved, it has brought nothing, and need not be asked.
    let has_moved = (ledger.index, ledger.log_length) != (before.index, before.log_length);
    let asked = git_dir.as_ref().filter(|_| has_moved);
    let own = asked
        .and_then(|git_dir| git_dir.staged_or_committed(before.log_length, |path| before.differing.contains_key(path)));
    // Each file of a stash that was made or popped is git's. Of one that stays, only an exact copy is.
    let (mut stashed, mut copied) = (BTreeSet::new(), BTreeSet::new());
    for stash in BTreeSet::from_iter(before.stashes.iter().chain(&ledger.stashes)) {
        let stays = before.stashes.contains(stash) && ledger.stashes.contains(stash);
        let files =
            asked.filter(|_| !stays || !written.is_empty()).map(|git_dir| git_dir.stashed(stash)).unwrap_or_default();
        if stays { copied.extend(files) } else { stashed.extend(files.into_keys()) }
    }
    written.retain(|(file, is_indexed, id)| {
        let is_stashed =
            stashed.contains(&file.path) || id.clone().is_some_and(|id| copied.contains(&(file.path.clone(), id)));
        let is_own = own.as_ref().map_or(has_moved, |own| own.contains_key(&file.path));
        !is_stashed && (!is_indexed || is_own)
    });
    // `git rm` takes a file out of the index too. Git gives a deleted file an id of zeros.
    let removed = own.iter().flatten().filter(|(_, id)| id.bytes().all(|digit| digit == b'0'));
    let removed = BTreeSet::from_iter(removed.map(|(path, _)| path.clone()));
    gone.extend(removed.iter().cloned());
    ledger.missing.extend(removed);

    let mut changed = Vec::from_iter(written.into_iter().map(|(file, ..)| file));
    for path in
        gone.into_iter().filter(|path| !before.missing.contains(path) && !stashed.contains(path) && is_inside(path))
    {
        let time = top.join(&path).symlink_metadata().is_err().then(|| time_of_removal(top, &path)).flatten();
        changed.extend(time.filter(|time| was_running(*time)).map(|time| ChangedFile { path, stamp: None, time }));
    }
    arrived.extend(own.into_iter().flatten().map(|(path, _)| path).filter(|path| is_inside(path)));
    changed.extend(moved_with_their_folder(top, arrived, &changed, was_running));
    changed.sort_by(|a, b| a.path.cmp(&b.path));
    Survey { changed, ledger, files, inner }
}
