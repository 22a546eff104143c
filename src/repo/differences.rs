//! Which files differ between a commit and another, the index or the working tree.

use std::collections::{BTreeMap, HashMap};
use std::fs::Metadata;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::git_dir::GitDir;
use super::index::TrackedFile;
use super::tree::Tree;
use super::walk::walk_one_checkout;
use crate::os;

/// Where to find what a file held.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum FileVersion {
    Missing,
    /// The id of its content.
    Id(String),
    /// Only this digest of its text was kept, since the text may be a secret.
    Digest(u64),
    OnDisk,
    Unknown,
}

/// For each path, its old and its new version. They may turn out to have the same text.
pub(crate) type Differences = BTreeMap<String, (FileVersion, FileVersion)>;

/// Links and submodules have no text.
fn version(mode: &str, id: &str) -> FileVersion {
    if mode.trim_start_matches(':').starts_with("100") { FileVersion::Id(id.into()) } else { FileVersion::Missing }
}

/// Reads what `diff-tree` or `diff-index` prints with `-z --raw`. A merge's file has no one old version.
pub(super) fn parse_raw(listed: &str) -> Differences {
    let entry = |fields: &[&str]| {
        let versions = match Vec::from_iter(fields[0].split(' '))[..] {
            [old_mode, _, old, _, "U"] => (version(old_mode, old), FileVersion::OnDisk),
            [old_mode, new_mode, old, new, _] => (version(old_mode, old), version(new_mode, new)),
            ref words => (
                FileVersion::Unknown,
                version(words.get((words.len() / 2).checked_sub(1)?)?, words.iter().nth_back(1)?),
            ),
        };
        Some((fields[1].to_owned(), versions)).filter(|(_, (old, new))| old != new)
    };
    Vec::from_iter(listed.split('\0')).chunks_exact(2).filter_map(entry).collect()
}

impl GitDir {
    /// The index against a commit; or, before the first commit, against nothing. A pre-commit hook is
    /// given an index of its own, which `index_file` names.
    pub(crate) fn staged(&self, commit: Option<&str>, index_file: Option<&Path>) -> Result<Differences, String> {
        let empty = || self.git(&["hash-object", "-t", "tree", "--stdin"]).map(|id| id.trim().to_owned());
        let base = commit.map_or_else(empty, |commit| Ok(commit.into()))?;
        let mut git = self.command(&[
            "diff-index",
            "--cached",
            "--ita-invisible-in-index",
            "-z",
            "--raw",
            "--no-renames",
            &base,
            "--",
        ]);
        git.envs(index_file.map(|file| ("GIT_INDEX_FILE", file)));
        Ok(parse_raw(&super::plumbing::output_of(git)?))
    }

    /// The working tree, untracked files included. Git is not asked about that, since it would run filters.
    pub(crate) fn worked(&self, top: &Path, commit: Option<&str>) -> Result<Differences, String> {
        let (mut found, tree) = (self.staged(commit, None)?, Tree::at(top));
        let mut visit = tree.visit();
        let index = visit.index_at_top().ok_or("git's index can't be found")?;
        let (indexed_at, tracked) = (index.path.metadata().ok().map(|it| os::changed(&it)), index.tracked());
        if indexed_at.is_some() && tracked.is_none() {
            return Err(format!("{} can't be read; run `git status` to see why", index.path.display()));
        }
        let mut unmet: HashMap<&str, TrackedFile<'_>> = tracked.iter().flat_map(|it| it.files()).collect();
        let mut note = |path: String, entry: Option<TrackedFile<'_>>, new: FileVersion| {
            let old = entry.filter(|it| !it.is_unmerged()).map_or(FileVersion::Missing, |it| FileVersion::Id(it.id()));
            found.entry(path).or_insert((old, FileVersion::Unknown)).1 = new;
        };
        let (_, cut) = walk_one_checkout(&mut visit, |walked| {
            let Some(metadata) = walked.entry.metadata().ok().filter(Metadata::is_file) else { return };
            let path = walked.path();
            // A file that was written in the same tick as the index may have changed unseen.
            let is_indexed =
                |entry: TrackedFile<'_>| entry.is_untouched(&metadata) && Some(os::changed(&metadata)) < indexed_at;
            match unmet.remove(path.as_str()) {
                Some(entry) if is_indexed(entry) => {}
                None if walked.is_ignored() || tracked.as_ref().is_some_and(|it| it.is_skipped(&path)) => {}
                entry => note(path, entry, FileVersion::OnDisk),
            }
        });
        if let Some(problem) = cut.iter().chain(&visit.unusable).next() {
            return Err(problem.to_string());
        }
        for (path, entry) in unmet {
            // The walk may know it by another case or spelling, or leave it out as a checkout's inside.
            let is_there =
                visit.resolve(path).is_ok_and(|place| !place.is_folder && place.real.eq_ignore_ascii_case(path));
            note(path.into(), Some(entry), if is_there { FileVersion::OnDisk } else { FileVersion::Missing });
        }
        found.retain(|_, (old, new)| old != new);
        Ok(found)
    }

    /// Every file and link of a commit, with the id of its content and whether it is a link.
    pub(crate) fn entries_of(&self, commit: &str) -> Result<Vec<(String, String, bool)>, String> {
        let entry = |line: &str| {
            let (facts, path) = line.split_once('\t')?;
            let [mode, "blob", id] = Vec::from_iter(facts.split(' '))[..] else { return None };
            Some((path.into(), id.into(), mode == "120000"))
        };
        Ok(self.git(&["ls-tree", "-r", "-z", "--full-tree", commit])?.split('\0').filter_map(entry).collect())
    }

    pub(crate) fn files_of(&self, commit: &str) -> Result<BTreeMap<String, String>, String> {
        Ok(self
            .entries_of(commit)?
            .into_iter()
            .filter(|(.., is_link)| !is_link)
            .map(|(path, id, _)| (path, id))
            .collect())
    }
}

#[cfg(test)]
#[test]
fn a_merges_file_has_its_new_version_and_no_one_old_one() {
    let found = parse_raw("::100644 100644 100644 a b c MM\0file\0");
    assert_eq!(found["file"], (FileVersion::Unknown, FileVersion::Id("c".into())));
}
