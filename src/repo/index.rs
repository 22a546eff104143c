//! Git's index: the files that a checkout tracks, and what each held when git last looked.

use std::fs::Metadata;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::UNIX_EPOCH;

use gix_index::entry::{Flags, Mode};
use gix_index::hash::Kind;

use crate::os::{self, Stamp};

const MAX_BYTES: u64 = 1 << 30;

/// Read when it is first needed, and again once it has changed.
#[derive(Debug)]
pub(crate) struct IndexFile {
    pub path: PathBuf,
    hash: Kind,
    read: Mutex<Option<(Stamp, Arc<Tracked>)>>,
}

#[derive(Debug)]
pub(crate) struct Tracked(gix_index::File);

#[derive(Clone, Copy)]
pub(crate) struct TrackedFile<'a>(&'a gix_index::Entry);

impl IndexFile {
    pub(crate) fn new(path: PathBuf, is_sha256: bool) -> Self {
        Self { path, hash: if is_sha256 { Kind::Sha256 } else { Kind::Sha1 }, read: Mutex::default() }
    }

    /// `None` if there is no index, or it can't be read. Then no file counts as tracked.
    pub(crate) fn tracked(&self) -> Option<Arc<Tracked>> {
        let metadata = self.path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_BYTES)?;
        let (stamp, mut read) = (Stamp::of(&metadata), os::lock(&self.read));
        if read.as_ref().is_none_or(|(known, _)| *known != stamp) {
            let limit = usize::try_from(MAX_BYTES).ok();
            let options =
                gix_index::decode::Options { thread_limit: Some(1), alloc_limit_bytes: limit, ..Default::default() };
            let index = gix_index::File::at(&self.path, self.hash, true, options).ok()?;
            *read = Some((stamp, Arc::new(Tracked(index))));
        }
        read.as_ref().map(|(_, tracked)| tracked.clone())
    }

    /// The id that git gives a file with this content.
    pub(crate) fn id_of(&self, content: &[u8]) -> Option<String> {
        gix_object::compute_hash(self.hash, gix_object::Kind::Blob, content).ok().map(|id| id.to_string())
    }
}

impl Tracked {
    /// Whether it tracks this file, or any file in this folder.
    pub(crate) fn has(&self, path: &str, is_folder: bool) -> bool {
        self.0.entry_index_by_path(path.into()).is_ok() || (is_folder && self.0.path_is_directory(path.into()))
    }

    /// Whether git has been told not to look at this file on disk.
    pub(crate) fn is_skipped(&self, path: &str) -> bool {
        self.0.entry_by_path(path.into()).is_some_and(|entry| entry.flags.contains(Flags::SKIP_WORKTREE))
    }

    /// Regular files whose content it has, and that belong on disk: no link, no submodule, and none that a sparse checkout leaves out.
    pub(crate) fn files(&self) -> impl Iterator<Item = (&str, TrackedFile<'_>)> {
        let is_on_disk = |entry: &&gix_index::Entry| {
            matches!(entry.mode, Mode::FILE | Mode::FILE_EXECUTABLE)
                && !entry.flags.intersects(Flags::SKIP_WORKTREE | Flags::INTENT_TO_ADD)
        };
        let entries = self.0.entries().iter().filter(is_on_disk);
        entries.filter_map(|entry| Some((str::from_utf8(entry.path(&self.0)).ok()?, TrackedFile(entry))))
    }
}

impl TrackedFile<'_> {
    pub(crate) fn id(self) -> String {
        self.0.id.to_string()
    }

    /// A merge stopped at a conflict in it.
    pub(crate) fn is_unmerged(self) -> bool {
        self.0.stage_raw() != 0
    }

    /// Whether nothing has written the file since git wrote or added it. The index keeps 32 bits of each number.
    pub(crate) fn is_untouched(self, metadata: &Metadata) -> bool {
        let (stat, modified) =
            (&self.0.stat, metadata.modified().ok().and_then(|it| it.duration_since(UNIX_EPOCH).ok()));
        stat.size == metadata.len() as u32
            && modified.is_some_and(|time| {
                stat.mtime.secs == time.as_secs() as u32 && [0, time.subsec_nanos()].contains(&stat.mtime.nsecs)
            })
    }
}

#[cfg(test)]
#[test]
#[ignore = "needs git"]
fn an_index_is_read_once_and_tells_a_folder_from_a_file() {
    let top = tempfile::tempdir().unwrap();
    std::fs::create_dir(top.path().join("a")).unwrap();
    std::fs::write(top.path().join("a/b"), "").unwrap();
    for step in [["init", "-q"], ["add", "."]] {
        let mut git = std::process::Command::new("git");
        assert!(
            git.args(step)
                .env_remove("GIT_INDEX_FILE")
                .env_remove("GIT_DIR")
                .current_dir(&top)
                .status()
                .unwrap()
                .success()
        );
    }
    let index = IndexFile::new(top.path().join(".git/index"), false);
    let tracked = index.tracked().unwrap();
    assert!(Arc::ptr_eq(&tracked, &index.tracked().unwrap()));
    assert_eq!(
        [("a", true), ("a", false), ("c", true)].map(|(path, is_folder)| tracked.has(path, is_folder)),
        [true, false, false]
    );
}
