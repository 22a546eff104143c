//! Finds a checkout's git folders as git does, without running it.

use std::path::{Path, PathBuf};

use crate::os;
use crate::root::MAX_PATH_BYTES;

/// Where git keeps the records of one checkout.
#[derive(Clone, Debug)]
pub(crate) struct GitDir {
    /// This checkout's own: its `HEAD` and its index.
    pub private: PathBuf,
    /// Shared by all worktrees: objects, refs, `config` and `info/exclude`.
    pub common: PathBuf,
}

/// The content of one of git's one-line files.
pub(crate) fn record(path: &Path) -> Option<String> {
    Some(os::read_text(path, 2 * MAX_PATH_BYTES as u64).ok()?.trim().to_owned())
}

impl GitDir {
    /// `None` unless `folder` has a `.git` that git would accept. Sandboxes leave empty ones behind. [RULE-8]
    pub(crate) fn of(folder: &Path) -> Option<Self> {
        let dot_git = folder.join(".git");
        let private = if dot_git.metadata().ok()?.is_dir() {
            dot_git
        } else {
            folder.join(record(&dot_git)?.strip_prefix("gitdir:")?.trim())
        };
        if os::is_on_the_network(&private) && !os::is_on_the_network(folder) {
            return None;
        }
        let common = record(&private.join("commondir")).map_or_else(|| private.clone(), |path| private.join(path));
        let is_repository =
            is_head(&private.join("HEAD")) && common.join("objects").is_dir() && common.join("refs").is_dir();
        is_repository.then_some(Self { private, common })
    }

    /// The top of the main checkout, if this is a linked worktree.
    pub(crate) fn main_checkout(&self) -> Option<PathBuf> {
        let common = Some(&self.common).filter(|common| **common != self.private)?;
        let common = os::canonical(common).ok().filter(|common| common.ends_with(".git"))?;
        common.parent().map(Path::to_path_buf)
    }

    pub(crate) fn exclude_file(&self) -> PathBuf {
        self.common.join("info/exclude")
    }
}

fn is_head(path: &Path) -> bool {
    let is_commit = |text: &str| text.len() >= 40 && text.bytes().all(|digit| digit.is_ascii_hexdigit());
    let is_branch = |text: &str| text.strip_prefix("ref:").is_some_and(|name| name.trim().starts_with("refs/"));
    record(path).is_some_and(|text| is_branch(&text) || is_commit(&text))
        || path.read_link().is_ok_and(|target| target.starts_with("refs"))
}

/// A folder, and those above it in which git would look for a repository.
pub(crate) fn searched_from(folder: &Path) -> impl Iterator<Item = &Path> {
    let ceilings = std::env::var_os("GIT_CEILING_DIRECTORIES").unwrap_or_default();
    let ceilings = Vec::from_iter(std::env::split_paths(&ceilings).filter_map(|ceiling| os::canonical(ceiling).ok()));
    folder.ancestors().take_while(move |above| *above == folder || !ceilings.iter().any(|ceiling| ceiling == above))
}

/// The nearest folder, from this one up, that is the top of a git checkout.
pub(crate) fn checkout_of(folder: &Path) -> Option<&Path> {
    searched_from(folder).find(|folder| GitDir::of(folder).is_some())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_checkout_needs_a_head_objects_and_refs() {
        let id = "a".repeat(40);
        let head = |text: &str, folders: &[&str]| {
            let top = tempfile::tempdir().unwrap();
            folders.iter().for_each(|name| fs::create_dir_all(top.path().join(".git").join(name)).unwrap());
            fs::write(top.path().join(".git/HEAD"), text).unwrap();
            fs::write(top.path().join(".git/packed-refs"), format!("{id} refs/heads/main\nabc refs/heads/short\n"))
                .unwrap();
            GitDir::of(top.path()).map(|git_dir| git_dir.head())
        };
        let both = ["objects", "refs"];
        assert_eq!(head(&id, &both), Some((Some(id.clone()), None)));
        assert_eq!(head("ref: refs/heads/main", &both), Some((Some(id.clone()), Some("main".into()))));
        assert_eq!(head("ref: refs/heads/short", &both), Some((None, Some("short".into()))));
        assert_eq!(head("ref: refs/heads/../../HEAD", &both), Some((None, None)));
        assert_eq!([head("abc", &both), head(&id, &both[..1]), head(&id, &both[1..])], [None, None, None]);
    }
}
