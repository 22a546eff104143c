//! Finds which files of one checkout changed while a command ran, and were not put there by git. [HOOK-5]
//!
//! A file's time says when it was written. Git's index, and a ledger of the files that differ from it,
//! say whether its content changed, what it was before, and which files are gone.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::Metadata;
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::copies::Copies;
use super::differences::{Differences, FileVersion};
use super::git_dir::GitDir;
use super::index::{IndexFile, TrackedFile};
use super::tree::Tree;
use super::walk::{Walked, walk_one_checkout};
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
    /// What the index had that `HEAD` has not.
    staged: Differences,
    index: Option<Stamp>,
    log_length: u64,
    stashes: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ChangedFile {
    pub path: String,
    /// `None` if it was deleted.
    pub stamp: Option<Stamp>,
    pub time: SystemTime,
    pub before: FileVersion,
}

pub(crate) struct Survey {
    pub changed: Vec<ChangedFile>,
    pub ledger: FileLedger,
    /// How many entries the walk met.
    pub files: usize,
    /// The checkouts inside this one, which were not entered.
    pub inner: Vec<String>,
    /// The folders that hold an entry with the name that was sought.
    pub holders: Vec<String>,
}

pub(crate) struct Surveyor<'a> {
    pub top: &'a Path,
    pub before: &'a FileLedger,
    /// Whether a command of the agent's was running at a time.
    pub was_running: &'a dyn Fn(SystemTime) -> bool,
    /// Where to keep the contents that git lacks, so that a later change can be compared with them.
    pub copies: Option<&'a Copies>,
    pub sought: &'a str,
}

/// A file with a new time and a new content, which git may yet turn out to have brought.
struct WrittenFile {
    file: ChangedFile,
    /// The index has it as it is now.
    is_indexed: bool,
    id: Option<String>,
}

/// What the walk has found so far.
struct Findings<'a> {
    index: &'a IndexFile,
    ledger: FileLedger,
    written: Vec<WrittenFile>,
    /// New files with an old time.
    arrived: Vec<String>,
    bytes_left: u64,
    files_left: usize,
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

impl FileLedger {
    /// What a file held at this look, if that was not what `HEAD` has.
    fn version_of(&self, path: &str) -> Option<FileVersion> {
        let differing =
            self.differing.get(path).map(|(_, id)| id.clone().map_or(FileVersion::Unknown, FileVersion::Id));
        let missing = || self.missing.contains(path).then_some(FileVersion::Missing);
        differing.or_else(missing).or_else(|| Some(self.staged.get(path)?.1.clone()))
    }
}

impl Surveyor<'_> {
    pub(crate) fn survey(&self) -> Survey {
        let (tree, git_dir, before) = (Tree::at(self.top), GitDir::of(self.top), self.before);
        let mut visit = tree.visit();
        let index = visit.index_at_top().unwrap_or_else(|| IndexFile::new(Default::default(), false).into());
        let tracked = index.tracked();
        let mut unmet: HashMap<&str, TrackedFile<'_>> = tracked.iter().flat_map(|tracked| tracked.files()).collect();
        let ledger = FileLedger {
            index: Stamp::read(&index.path),
            log_length: git_dir.as_ref().map_or(0, GitDir::log_length),
            stashes: git_dir.as_ref().map(GitDir::stashes).unwrap_or_default(),
            staged: before.staged.clone(),
            ..FileLedger::default()
        };
        let (written, arrived, bytes_left, files_left) = (Vec::new(), Vec::new(), MAX_READ_BYTES, MAX_READ_FILES);
        let mut found = Findings { index: &index, ledger, written, arrived, bytes_left, files_left };
        let mut gone = BTreeMap::from_iter(before.differing.keys().map(|path| (path.clone(), FileVersion::Unknown)));
        let (mut files, mut holders) = (0, Vec::new());
        let (inner, _) = walk_one_checkout(&mut visit, |walked| {
            files += 1;
            holders.extend((walked.name == self.sought).then(|| walked.folder.to_owned()));
            let path = walked.path();
            gone.remove(&path);
            let entry = unmet.remove(path.as_str());
            self.see(walked, path, entry, &mut found);
        });
        found.ledger.missing = unmet.keys().copied().map(String::from).collect();
        gone.extend(unmet.into_iter().map(|(path, entry)| (path.into(), FileVersion::Id(entry.id()))));

        // While git has not moved, it has brought nothing, and need not be asked.
        let has_moved = (found.ledger.index, found.ledger.log_length) != (before.index, before.log_length);
        let (own, stashed) = match git_dir.filter(|_| has_moved) {
            Some(git_dir) => self.leave_out_gits(&git_dir, &mut found),
            None => Default::default(),
        };
        let Findings { mut ledger, written, mut arrived, .. } = found;
        let mut changed =
            Vec::from_iter(written.into_iter().filter(|it| has_moved || !it.is_indexed).map(|it| it.file));
        // `git rm` takes a file out of the index too.
        for (path, (old, _)) in own.iter().filter(|(_, (_, new))| *new == FileVersion::Missing) {
            gone.insert(path.clone(), old.clone());
            ledger.missing.insert(path.clone());
        }
        gone.retain(|path, _| !before.missing.contains(path) && !stashed.contains(path) && is_inside(path));
        for (path, old) in gone {
            let time = self.top.join(&path).symlink_metadata().is_err().then(|| time_of_removal(self.top, &path));
            if let Some(time) = time.flatten().filter(|time| (self.was_running)(*time)) {
                changed.push(ChangedFile { before: before.version_of(&path).unwrap_or(old), path, stamp: None, time });
            }
        }
        arrived.extend(
            own.into_iter().filter(|(path, (old, _))| is_inside(path) && *old == FileVersion::Missing).map(|it| it.0),
        );
        changed.extend(self.moved_with_their_folder(arrived, &changed));
        changed.sort_by(|a, b| a.path.cmp(&b.path));
        Survey { changed, ledger, files, inner, holders }
    }

    fn see(&self, walked: &Walked<'_>, path: String, entry: Option<TrackedFile<'_>>, found: &mut Findings<'_>) {
        if walked.is_folder || (entry.is_none() && walked.is_ignored()) {
            return;
        }
        let Some(metadata) = walked.entry.metadata().ok().filter(Metadata::is_file) else { return };
        let (stamp, time, known) = (Stamp::of(&metadata), os::changed(&metadata), self.before.differing.get(&path));
        let is_indexed = entry.is_some_and(|entry| entry.is_untouched(&metadata));
        // Git wrote a conflict that the last look did not see.
        let is_new_conflict = known.is_none() && entry.is_some_and(TrackedFile::is_unmerged);
        let is_written = known.is_none_or(|(old, _)| *old != stamp) && (self.was_running)(time) && !is_new_conflict;
        if entry.is_none() && known.is_none() && !is_written {
            found.arrived.push(path.clone());
        }
        if is_indexed && !is_written {
            return;
        }
        let lacks_copy = |id: &Option<String>| self.copies.zip(id.as_ref()).is_some_and(|(copies, id)| !copies.has(id));
        let id = match known {
            Some((old, id)) if *old == stamp && !lacks_copy(id) => id.clone(),
            _ if is_indexed && known.is_none() => None,
            _ => self.id(&path, metadata.len(), entry, found),
        };
        let in_index = match entry {
            Some(_) if is_indexed => FileVersion::Unknown,
            Some(entry) => FileVersion::Id(entry.id()),
            None => FileVersion::Missing,
        };
        let before = self.before.version_of(&path).unwrap_or(in_index);
        if is_written && id.clone().map(FileVersion::Id).as_ref() != Some(&before) {
            let file = ChangedFile { path: path.clone(), stamp: Some(stamp), time, before };
            found.written.push(WrittenFile { file, is_indexed, id: id.clone() });
        }
        if !is_indexed {
            found.ledger.differing.insert(path, (stamp, id));
        }
    }

    /// Git may hold a file with LF that it writes with CRLF. That file has not changed.
    fn id(&self, path: &str, length: u64, entry: Option<TrackedFile<'_>>, found: &mut Findings<'_>) -> Option<String> {
        (found.bytes_left, found.files_left) =
            (found.bytes_left.checked_sub(length)?, found.files_left.checked_sub(1)?);
        let bytes = os::read_bytes(&self.top.join(path), length).ok()?;
        let with_lf = str::from_utf8(&bytes).ok().filter(|text| entry.is_some() && text.contains("\r\n"));
        let as_tracked = with_lf.and_then(|text| found.index.id_of(text.replace("\r\n", "\n").as_bytes()));
        let id = as_tracked
            .filter(|id| Some(id) == entry.map(TrackedFile::id).as_ref())
            .or_else(|| found.index.id_of(&bytes))?;
        self.copies.inspect(|copies| copies.keep(&id, &bytes));
        Some(id)
    }

    /// Takes out of `written` what git put there. Gives what was staged or committed, and the files of
    /// the stashes that were made or popped.
    fn leave_out_gits(&self, git_dir: &GitDir, found: &mut Findings<'_>) -> (Differences, BTreeSet<String>) {
        let (before, ledger) = (self.before, &mut found.ledger);
        let staged = git_dir.staged(Some("HEAD"), None).or_else(|_| git_dir.staged(None, None)).ok();
        let was_dirty = |path: &str| before.differing.contains_key(path);
        let own = staged.as_ref().and_then(|staged| git_dir.staged_or_committed(staged, before.log_length, was_dirty));
        ledger.staged = staged.unwrap_or_default();
        // Each file of a stash that was made or popped is git's. Of one that stays, only an exact copy is.
        let (mut stashed, mut copied) = (BTreeSet::new(), Vec::new());
        for stash in BTreeSet::from_iter(before.stashes.iter().chain(&ledger.stashes)) {
            match before.stashes.contains(stash) && ledger.stashes.contains(stash) {
                true => copied.extend((!found.written.is_empty()).then(|| git_dir.stashed(stash))),
                false => stashed.extend(git_dir.stashed(stash).into_keys()),
            }
        }
        found.written.retain_mut(|WrittenFile { file, is_indexed, id }| {
            let versions = own.as_ref().and_then(|own| own.get(&file.path));
            if let Some((old, _)) = versions.filter(|_| before.version_of(&file.path).is_none()) {
                file.before = old.clone();
            }
            let id = id.clone().map(FileVersion::Id).or(versions.filter(|_| *is_indexed).map(|(_, new)| new.clone()));
            let is_copy =
                copied.iter().filter_map(|stash| stash.get(&file.path)).any(|(_, new)| Some(new) == id.as_ref());
            let is_own = !*is_indexed || own.is_none() || versions.is_some();
            is_own && !is_copy && !stashed.contains(&file.path) && id.as_ref() != Some(&file.before)
        });
        (own.unwrap_or_default(), stashed)
    }

    /// Moving a folder changes the time of none of its files. They are the new files that have the name of a
    /// deleted one, in a folder that changed while a command ran.
    fn moved_with_their_folder(&self, arrived: Vec<String>, changed: &[ChangedFile]) -> Vec<ChangedFile> {
        let names =
            BTreeSet::from_iter(changed.iter().filter(|file| file.stamp.is_none()).map(|file| file_name(&file.path)));
        let known = BTreeSet::from_iter(changed.iter().map(|file| &file.path));
        let moved = |path: String| {
            let folders = down_to(parent(&path)).skip(1).filter_map(|it| self.top.join(it).symlink_metadata().ok());
            let time = folders.map(|folder| os::changed(&folder)).find(|time| (self.was_running)(*time))?;
            let stamp = Some(Stamp::read(&self.top.join(&path))?);
            Some(ChangedFile { stamp, path, time, before: FileVersion::Missing })
        };
        let candidates = arrived.into_iter().filter(|path| names.contains(file_name(path)) && !known.contains(path));
        candidates.filter_map(moved).collect()
    }
}

#[cfg(test)]
#[test]
fn a_look_counts_its_entries_keeps_its_copies_and_stays_inside() {
    let [top, kept] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let (top, copies) = (os::canonical(top.path()).unwrap(), Copies(kept.path().into()));
    std::fs::write(top.join("a"), "a").unwrap();
    let look = |before: &FileLedger| {
        Surveyor { top: &top, before, was_running: &|_| true, copies: Some(&copies), sought: "" }.survey()
    };
    let mut first = look(&FileLedger::default());
    let (stamp, id) = first.ledger.differing["a"].clone();
    let id = id.unwrap();
    assert!(first.files == 1 && copies.has(&id));

    std::fs::remove_file(kept.path().join(&id)).unwrap();
    first.ledger.differing.extend(["../gone", "/gone"].map(|path| (path.into(), (stamp, None))));
    let mut second = look(&first.ledger);
    assert!(second.changed.is_empty() && copies.has(&id));

    // A file with the same stamp is not read again.
    copies.keep("known", b"a");
    second.ledger.differing.insert("a".into(), (stamp, Some("known".into())));
    assert_eq!(look(&second.ledger).ledger.differing["a"].1.as_deref(), Some("known"));
}
