//! Tells whether what was made from thousands of files still holds, without reading them again.
//!
//! The answer always comes from stamps. Where the system reports changes, and has reported none
//! since the stamps were last compared, the comparison is skipped.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

use super::events::Events;
use super::stamp::Stamp;
use super::sync::lock;
use super::system;

/// A user's programs share one allowance of watches. Past this, stamps are compared at each call.
const MAX_WATCHED_FOLDERS: usize = 16_384;

/// Receives the system's change reports for some folders. The default watches nothing, which suits a short process:
/// closing the channel costs more than the stamp checks that it would save.
#[derive(Default)]
pub(crate) struct Watcher(Option<Mutex<Reports>>);

struct Reports {
    events: Events,
    folders: HashSet<PathBuf>,
    /// The round starts at 1, and grows with each batch of reports.
    round: u64,
}

impl Watcher {
    pub(crate) fn listening() -> Self {
        Self(Some(Mutex::new(Reports { events: Events::default(), folders: HashSet::new(), round: 1 })))
    }

    /// Takes in what has been reported. Called once a request, before `Evidence::holds`.
    pub(crate) fn catch_up(&self) {
        if let Some(mut reports) = self.0.as_ref().map(lock) {
            reports.round += u64::from(reports.events.drain());
        }
    }
}

impl Reports {
    fn watch(&mut self, folder: &Path) -> bool {
        if self.folders.len() < MAX_WATCHED_FOLDERS {
            self.folders.insert(folder.into());
        }
        self.folders.contains(folder) && self.events.add(folder)
    }
}

/// The files and folders that something was made from.
#[derive(Debug, Default)]
pub(crate) struct Evidence {
    /// A change to any of these entries is reported by the watch on its folder.
    reported: HashMap<PathBuf, Stamp>,
    /// No watch covers these entries: the topmost folders, the targets of links, and files with several hard links.
    unreported: HashMap<PathBuf, Option<Stamp>>,
    folders: HashSet<PathBuf>,
    /// Something was read so soon after an edit that the next edit might leave its stamp as it is.
    is_unsettled: bool,
    /// The watcher's round in which all stamps last agreed.
    confirmed_in: AtomicU64,
}

/// Evidence that another run of the same build can check: the paths, and one digest of all their stamps.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct SealedEvidence {
    /// Each folder is paired with its entries' names, joined by `/`. Links among these entries are not followed.
    entries: Vec<(PathBuf, String)>,
    followed: Vec<PathBuf>,
    digest: u64,
}

impl SealedEvidence {
    pub(crate) fn holds(&self) -> bool {
        let mut stamps = DefaultHasher::new();
        for (folder, names) in &self.entries {
            system::stamps_in(folder, names.split('/')).for_each(|stamp| stamp.map(Stamp::from).hash(&mut stamps));
        }
        self.followed.iter().for_each(|path| Stamp::read(path).hash(&mut stamps));
        stamps.finish() == self.digest
    }
}

impl Evidence {
    /// Looks at an entry without following it. Call it before reading the entry.
    pub(crate) fn note(&mut self, path: &Path) -> io::Result<Metadata> {
        let found = fs::symlink_metadata(path);
        let is_covered = path.parent().is_some_and(|parent| self.folders.contains(parent));
        match &found {
            Ok(metadata) if is_covered && !system::has_other_names(metadata) => {
                let stamp = self.stamp(path, metadata);
                self.reported.entry(path.into()).or_insert(stamp);
            }
            // A missing entry needs no stamp, since creating it would change its folder's stamp.
            Err(_) if is_covered => {}
            _ => self.keep_unreported(path, found.as_ref().ok()),
        }
        found
    }

    /// As `note`, but a link is followed.
    pub(crate) fn note_followed(&mut self, path: &Path) -> io::Result<Metadata> {
        let own = self.note(path)?;
        if !own.is_symlink() {
            return Ok(own);
        }
        let found = fs::metadata(path);
        if self.unreported.get(path) == Some(&Some(Stamp::of(&own))) {
            self.unreported.remove(path);
        }
        self.keep_unreported(path, found.as_ref().ok());
        found
    }

    /// Adds the files and folders that `other` has recorded.
    pub(crate) fn absorb(&mut self, other: &Self) {
        for (path, stamp) in &other.reported {
            self.reported.entry(path.clone()).or_insert(*stamp);
        }
        for (path, stamp) in &other.unreported {
            self.unreported.entry(path.clone()).or_insert(*stamp);
        }
        self.folders.extend(other.folders.iter().cloned());
        self.is_unsettled |= other.is_unsettled;
    }

    /// Seals the evidence for a cache on disk. Returns `None` if an edit could still go unnoticed.
    pub(crate) fn sealed(&self) -> Option<SealedEvidence> {
        let mut by_folder = BTreeMap::<&Path, Vec<(&str, Stamp)>>::new();
        for (path, stamp) in &self.reported {
            by_folder.entry(path.parent()?).or_default().push((path.file_name()?.to_str()?, *stamp));
        }
        let mut stamps = DefaultHasher::new();
        let mut sealed = SealedEvidence::default();
        for (folder, entries) in by_folder {
            entries.iter().for_each(|(_, stamp)| Some(*stamp).hash(&mut stamps));
            sealed.entries.push((folder.into(), Vec::from_iter(entries.iter().map(|(name, _)| *name)).join("/")));
        }
        for (path, stamp) in &self.unreported {
            stamp.hash(&mut stamps);
            sealed.followed.push(path.clone());
        }
        (!self.is_unsettled).then(|| SealedEvidence { digest: stamps.finish(), ..sealed })
    }

    fn keep_unreported(&mut self, path: &Path, metadata: Option<&Metadata>) {
        let stamp = metadata.map(|metadata| self.stamp(path, metadata));
        self.unreported.entry(path.into()).or_insert(stamp);
    }

    fn stamp(&mut self, path: &Path, metadata: &Metadata) -> Stamp {
        let stamp = Stamp::of(metadata);
        self.is_unsettled |= !stamp.is_settled();
        self.folders.extend(metadata.is_dir().then(|| path.into()));
        stamp
    }

    pub(crate) fn holds(&self, watcher: &Watcher) -> bool {
        if self.is_unsettled || !self.are_unreported_same() {
            return false;
        }
        let mut watched_in = 0;
        if let Some(mut reports) = watcher.0.as_ref().map(lock) {
            if self.confirmed_in.load(Relaxed) == reports.round {
                return true;
            }
            if self.folders.iter().all(|folder| reports.watch(folder)) {
                watched_in = reports.round;
            }
        }
        // Stamps are compared after the watches have started, so that no edit can fall between the two.
        let is_same = |(path, stamp): (&PathBuf, &Stamp)| {
            fs::symlink_metadata(path).is_ok_and(|metadata| Stamp::of(&metadata) == *stamp)
        };
        let holds = self.reported.iter().all(is_same) && self.are_unreported_same();
        self.confirmed_in.store(if holds { watched_in } else { 0 }, Relaxed);
        holds
    }

    fn are_unreported_same(&self) -> bool {
        self.unreported.iter().all(|(path, stamp)| Stamp::read(path) == *stamp)
    }

    /// Starts the watches, if there are to be any.
    pub(crate) fn watched(self, watcher: &Watcher) -> Self {
        if watcher.0.is_some() {
            self.holds(watcher);
        }
        self
    }
}

#[cfg(all(test, unix))]
#[test]
fn every_kind_of_change_shows_with_and_without_reports() {
    let changes: [fn(&Path) -> io::Result<()>; 6] = [
        |top| fs::write(top.join("in/a"), "edited"),
        |top| fs::write(top.join("in/missing"), ""),
        |top| fs::remove_file(top.join("in/a")),
        |top| fs::write(top.join("linked"), "behind a symlink"),
        |top| fs::write(top.join("twin"), "under another name"),
        |top| fs::rename(top.join("in"), top.join("gone")),
    ];
    for (change, watcher) in changes.iter().flat_map(|it| [(it, Watcher::default()), (it, Watcher::listening())]) {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path();
        fs::create_dir(top.join("in")).unwrap();
        ["in/a", "linked", "twin"].iter().for_each(|name| fs::write(top.join(name), "").unwrap());
        std::os::unix::fs::symlink("../linked", top.join("in/link")).unwrap();
        fs::hard_link(top.join("twin"), top.join("in/twin")).unwrap();
        let look = || {
            let mut evidence = Evidence::default();
            ["in", "in/a", "in/missing", "in/link", "in/twin"]
                .iter()
                .for_each(|it| drop(evidence.note_followed(&top.join(it))));
            evidence
        };
        let evidence = std::iter::repeat_with(look).find(|evidence| !evidence.is_unsettled).unwrap().watched(&watcher);
        watcher.catch_up();
        assert!(evidence.holds(&watcher));
        change(top).unwrap();
        watcher.catch_up();
        assert!(!evidence.holds(&watcher));
    }
}
