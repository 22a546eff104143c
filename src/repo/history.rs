//! Asks git what its commits hold.

use std::io::{Read, Seek, SeekFrom};

use super::differences::{Differences, parse_raw};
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
    fn between(&self, arguments: &[&str]) -> Result<Differences, String> {
        Ok(parse_raw(&self.git(&[&["diff-tree", "-r", "-z", "--raw", "--no-renames"], arguments, &["--"]].concat())?))
    }

    /// Of a merge, only the files that differ from every parent.
    pub(crate) fn of_commit(&self, commit: &str) -> Result<Differences, String> {
        self.between(&["-c", "--root", "--no-commit-id", commit])
    }

    pub(crate) fn commit_of(&self, name: &str) -> Result<String, String> {
        let commit = self.git(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]);
        // A plain `git fetch` brings no other branch into a clone of one.
        let fix = "correct it, or run `git fetch origin '+refs/heads/*:refs/remotes/origin/*'`";
        commit.map(|id| id.trim().into()).map_err(|reason| format!("it names no commit here ({reason}); {fix}"))
    }

    /// Where the working tree parted from a commit. During a merge, it holds the work of both sides.
    pub(crate) fn fork_from(&self, commit: &str) -> Result<String, String> {
        self.merge_base(commit, self.merging().as_deref())
    }

    fn merge_base(&self, commit: &str, merged: Option<&str>) -> Result<String, String> {
        let fork = self.git(&[&["merge-base", commit, "HEAD"], merged.as_slice()].concat()).map(|id| id.trim().into());
        fork.map_err(|_| "it shares no commit with HEAD; in a shallow clone, run `git fetch --unshallow`".into())
    }

    /// The commit that is being merged in, while a merge waits to be committed.
    pub(crate) fn merging(&self) -> Option<String> {
        record(&self.private.join("MERGE_HEAD")).filter(|id| is_id(id))
    }

    /// The newest commits that are no merges, each with its date and subject.
    pub(crate) fn last_commits(&self, count: usize) -> Result<Vec<(String, String)>, String> {
        let listed = self.git(&[
            "rev-list",
            "--no-merges",
            &format!("--max-count={count}"),
            "--format=%x00%as %s",
            "HEAD",
            "--",
        ])?;
        let lines = Vec::from_iter(listed.split('\n'));
        let commit =
            |lines: &[&str]| Some((lines[0].strip_prefix("commit ")?.into(), lines[1].strip_prefix('\0')?.into()));
        Ok(lines.chunks_exact(2).filter_map(commit).collect())
    }

    /// The files at or below these paths that some commit deleted or moved away.
    pub(crate) fn once_held(&self, paths: &[&str]) -> Vec<String> {
        let log = [
            "--literal-pathspecs",
            "log",
            "--no-show-signature",
            "--no-renames",
            "--diff-filter=D",
            "--name-only",
            "--format=",
            "-z",
        ];
        let listed = self.git(&[&log[..], &["HEAD", "--"], paths].concat()).unwrap_or_default();
        listed.split('\0').map(|path| path.trim_start_matches('\n').into()).collect()
    }

    /// The commits whose parents a shallow clone lacks.
    pub(crate) fn shallow_ends(&self) -> Vec<String> {
        os::read_lossy(&self.common.join("shallow"), MAX_PACKED_REFS_BYTES)
            .unwrap_or_default()
            .lines()
            .map(String::from)
            .collect()
    }

    /// Where the log of `HEAD` ends now.
    pub(crate) fn log_length(&self) -> u64 {
        self.private.join("logs/HEAD").metadata().map_or(0, |log| log.len())
    }

    /// The files that are `staged`, or were committed here since the log had that length. What a merge, a
    /// rebase or a checkout brought is in neither. `None` if git can't tell.
    ///
    /// While git is halfway through such work it has staged files itself, so only those that `was_dirty` count.
    pub(crate) fn staged_or_committed(
        &self,
        staged: &Differences,
        log_length: u64,
        was_dirty: impl Fn(&str) -> bool,
    ) -> Option<Differences> {
        let mut files = staged.clone();
        if HALFWAY_MARKS.iter().any(|mark| self.private.join(mark).exists()) {
            files.retain(|path, _| was_dirty(path));
        }
        let mut log = Vec::new();
        if let Ok(mut file) = os::open_regular(&self.private.join("logs/HEAD")) {
            file.seek(SeekFrom::Start(log_length)).and_then(|_| file.take(MAX_LOG_BYTES).read_to_end(&mut log)).ok()?;
        }
        for line in String::from_utf8_lossy(&log).lines().rev().take(MAX_COMMITS) {
            let is_own = line.split_once('\t').is_some_and(|(_, what)| what.starts_with("commit"));
            // An amended commit also holds what it held before, so it is compared with that.
            let changed = match Vec::from_iter(line.splitn(3, ' '))[..] {
                [old, new, rest] if is_own && is_id(old) && is_id(new) && rest.contains("\tcommit (amend)") => {
                    self.between(&[old, new])
                }
                [_, new, _] if is_own && is_id(new) => self.of_commit(new),
                _ => continue,
            };
            // The newest commit comes first, so the oldest has the last word on the old version.
            for (path, (old, new)) in changed.unwrap_or_default() {
                files.entry(path).or_insert((old.clone(), new)).0 = old.clone();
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

    /// Each file that a stash holds, untracked ones included.
    pub(crate) fn stashed(&self, stash: &str) -> Differences {
        let mut files = self.between(&[&format!("{stash}^1"), stash]).unwrap_or_default();
        files.extend(self.of_commit(&format!("{stash}^3")).unwrap_or_default());
        files
    }

    /// The files that `HEAD` has changed since it parted from `base`, and the time of the commit that this work began on.
    pub(crate) fn changed_on_branch(&self, base: &str) -> Result<(Vec<String>, i64), String> {
        let fork = self.merge_base(&self.commit_of(base)?, None)?;
        let earliest = |arguments: &[&str]| {
            let listed = self.git(&[&["rev-list"], arguments, &["--"]].concat()).ok()?;
            listed.lines().filter_map(|line| line.parse::<i64>().ok()).min()
        };
        let time_of = |commit: &str| earliest(&["--format=%ct", "--max-count=1", commit]);
        // A merge or a rebase moves the fork past the first work. It keeps the author's dates, and the log of `HEAD`
        // tells what was checked out before the earliest.
        let first_commit = earliest(&["--format=%at", &format!("{fork}..HEAD")]);
        let began = first_commit.and_then(|time| time_of(&format!("HEAD@{{{}}}", time.saturating_sub(1))));
        let time = time_of(&fork).into_iter().chain(began).min().unwrap_or_default();
        Ok((self.between(&[&fork, "HEAD"])?.into_keys().collect(), time))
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
