//! Asks git what its commits hold. Only commands that read objects are run, and nothing that a
//! repository's settings name: no monitor, hook, filter or fetch.

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom};
use std::process::{Command, Stdio};

use super::git_dir::{GitDir, record};
use crate::os;

const MAX_LOG_BYTES: u64 = 1 << 20;
const MAX_PACKED_REFS_BYTES: u64 = 64 << 20;
/// Of the commits that one command made, and of the stashes that it may have applied.
const MAX_COMMITS: usize = 32;

const HALFWAY_MARKS: [&str; 6] =
    ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "SQUASH_MSG", "rebase-merge", "rebase-apply"];

fn is_id(text: &str) -> bool {
    [40, 64].contains(&text.len()) && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

impl GitDir {
    fn git(&self, arguments: &[&str]) -> Result<String, String> {
        let mut git = Command::new("git");
        git.args(["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "protocol.allow=never", "--git-dir"]);
        git.arg(&self.private).args(arguments).env("GIT_NO_LAZY_FETCH", "1").env_remove("GIT_INDEX_FILE");
        let output = git.stdin(Stdio::null()).output().map_err(|error| format!("git can't be run: {error}"))?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr).trim().into()) }
    }

    /// Each path that a `diff-tree` or `diff-index` lists, with the id of its new content.
    fn differences(&self, arguments: &[&str]) -> Result<BTreeMap<String, String>, String> {
        let listed =
            self.git(&[&arguments[..1], &["-r", "-z", "--raw", "--no-renames"], &arguments[1..], &["--"]].concat())?;
        let fields = Vec::from_iter(listed.split('\0'));
        let pair = |fields: &[&str]| Some((fields[1].to_owned(), fields[0].rsplit(' ').nth(1)?.to_owned()));
        Ok(fields.chunks_exact(2).filter_map(pair).collect())
    }

    /// Of a merge, only the files that differ from every parent.
    fn of_commit(&self, commit: &str) -> BTreeMap<String, String> {
        self.differences(&["diff-tree", "-c", "--root", "--no-commit-id", commit]).unwrap_or_default()
    }

    /// Where the log of `HEAD` ends now.
    pub(crate) fn log_length(&self) -> u64 {
        self.private.join("logs/HEAD").metadata().map_or(0, |log| log.len())
    }

    /// The files that were staged, or committed here since the log had that length. What a merge, a
    /// rebase or a checkout brought is in neither. `None` if git can't tell.
    ///
    /// While git is halfway through such work it has staged files itself, so only those that `was_dirty` count.
    pub(crate) fn staged_or_committed(
        &self,
        log_length: u64,
        was_dirty: impl Fn(&str) -> bool,
    ) -> Option<BTreeMap<String, String>> {
        let mut files = self.differences(&["diff-index", "--cached", "HEAD"]).ok()?;
        if HALFWAY_MARKS.iter().any(|mark| self.private.join(mark).exists()) {
            files.retain(|path, _| was_dirty(path));
        }
        let mut log = Vec::new();
        if let Ok(mut file) = os::open_regular(&self.private.join("logs/HEAD")) {
            file.seek(SeekFrom::Start(log_length)).and_then(|_| file.take(MAX_LOG_BYTES).read_to_end(&mut log)).ok()?;
        }
        for line in String::from_utf8_lossy(&log).lines().rev().take(MAX_COMMITS) {
            let is_own = line.split_once('\t').is_some_and(|(_, what)| what.starts_with("commit"));
            if let Some(commit) = line.split(' ').nth(1).filter(|commit| is_own && is_id(commit)) {
                files.extend(self.of_commit(commit));
            }
        }
        Some(files)
    }

    /// The newest stashes.
    pub(crate) fn stashes(&self) -> Vec<String> {
        let log = os::read_lossy(&self.common.join("logs/refs/stash"), MAX_LOG_BYTES).unwrap_or_default();
        let ids = log.lines().rev().filter_map(|line| line.split(' ').nth(1)).filter(|id| is_id(id));
        ids.take(4).map(String::from).collect()
    }

    /// Each file that a stash holds, untracked ones included, with the id of its content.
    pub(crate) fn stashed(&self, stash: &str) -> BTreeMap<String, String> {
        let mut files = self.differences(&["diff-tree", &format!("{stash}^1"), stash]).unwrap_or_default();
        files.extend(self.of_commit(&format!("{stash}^3")));
        files
    }

    /// The files that `HEAD` has changed since it parted from `base`, and when that commit was made.
    pub(crate) fn changed_on_branch(&self, base: &str) -> Result<(Vec<String>, i64), String> {
        let commit = self.git(&["rev-parse", "--verify", "--end-of-options", &format!("{base}^{{commit}}")]);
        let commit = commit.map_err(|reason| format!("it names no commit here ({reason}); fetch it, or correct it"))?;
        let fork = self.git(&["merge-base", commit.trim(), "HEAD"]);
        let fork =
            fork.map_err(|_| "it shares no commit with HEAD; in a shallow clone, run `git fetch --unshallow`")?;
        let time = self.git(&["rev-list", "--timestamp", "--max-count=1", fork.trim()])?;
        let time = time.split(' ').next().and_then(|seconds| seconds.parse().ok()).unwrap_or_default();
        Ok((self.differences(&["diff-tree", fork.trim(), "HEAD"])?.into_keys().collect(), time))
    }

    /// The commit and the branch that are checked out. This runs at each write, so it reads git's files itself.
    pub(crate) fn head(&self) -> (Option<String>, Option<String>) {
        let head = record(&self.private.join("HEAD")).unwrap_or_default();
        let Some(name) = head.strip_prefix("ref:").map(str::trim) else {
            return (Some(head).filter(|id| is_id(id)), None);
        };
        let packed = || {
            let refs = os::read_lossy(&self.common.join("packed-refs"), MAX_PACKED_REFS_BYTES).ok()?;
            refs.lines().find_map(|line| Some(line.strip_suffix(name)?.strip_suffix(' ')?.to_owned()))
        };
        let branch = name.strip_prefix("refs/heads/").filter(|branch| !branch.contains("..") && *branch != ".invalid");
        let commit = branch.and_then(|_| record(&self.common.join(name)).or_else(packed));
        (commit.filter(|id| is_id(id)), branch.map(|branch| format!("{branch:.200}")))
    }
}
