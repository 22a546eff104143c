//! Which checkouts belong to the repository that a person trusted. No git is run, and only that
//! repository's own records are believed, never a stranger's `.git`. [HOOK-10]

use std::path::{Path, PathBuf};

use super::git_dir::{GitDir, record};
use super::tree::{Barred, Tree};

use crate::os;
use crate::root::{MAX_PATH_BYTES, Root};
use crate::text::paths::{below, down_to, join, normalise, parent};

const MAX_WORKTREES: usize = 1024;
const MAX_FOLDER_ENTRIES: usize = 4096;
const MAX_GITMODULES_BYTES: u64 = 1 << 20;

/// The way from `root`, which has no links, to a path that may be spelt through any.
pub(crate) fn relative_to(root: &Path, path: &Path) -> Option<String> {
    let text = |inside: &Path| Some(normalise(&inside.to_str()?.replace(std::path::MAIN_SEPARATOR, "/")));
    let is_inside = |inside: &String| below(inside, "..").is_none();
    // Each step below costs a look at the disk, and a host drops `a/..` by itself.
    let short = (path.as_os_str().len() > MAX_PATH_BYTES).then(|| text(path).map(PathBuf::from));
    let path =
        short.as_ref().map_or(Some(path), Option::as_deref).filter(|it| it.as_os_str().len() <= MAX_PATH_BYTES)?;
    if let Some(inside) = path.strip_prefix(root).ok().and_then(text).filter(is_inside) {
        return Some(inside);
    }
    if os::is_on_the_network(path) {
        let [root, path] = [root, path].map(|it| Root::parse(it.to_str()?).ok());
        return Some(root?.relative(&path?)?.replace('\\', "/"));
    }
    // From the top down, so that none of the repository's own links is followed.
    let starts = Vec::from_iter(path.ancestors()).into_iter().rev();
    let mut real = starts.map_while(|start| Some((start, os::canonical(start).ok()?)));
    real.find_map(|(start, real)| {
        text(&real.strip_prefix(root).ok()?.join(path.strip_prefix(start).ok()?)).filter(is_inside)
    })
}

/// The top of the trusted checkout that holds a path, and the path from there. `home` is the top of
/// the one that was trusted first, or a plain folder.
pub(crate) fn place_of(home: &Path, path: &Path) -> Option<(PathBuf, String)> {
    let within =
        |top: &Path| relative_to(top, path).filter(|inside| is_own(top, inside)).map(|it| (top.to_owned(), it));
    within(home).or_else(|| worktrees(home).iter().find_map(|top| within(top)))
}

/// The checkouts directly in a plain folder. A person who opens that folder has opened each of them.
pub(crate) fn clones_in(home: &Path) -> Vec<PathBuf> {
    let entries = GitDir::of(home).is_none().then(|| std::fs::read_dir(home).ok()).flatten();
    let entries = entries.into_iter().flatten().flatten().take(MAX_FOLDER_ENTRIES);
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path());
    folders.filter(|folder| folder.to_str().is_some() && GitDir::of(folder).is_some()).collect()
}

/// Whether every checkout on the way to a path is a submodule of the one around it.
fn is_own(top: &Path, path: &str) -> bool {
    let tree = Tree::at(top);
    let mut visit = tree.visit();
    let Some(folder) = down_to(parent(path)).map_while(|folder| visit.resolve(folder).ok()).last() else { return true };
    let mut outer = "";
    down_to(&folder.real).skip(1).filter(|folder| GitDir::of(&top.join(folder)).is_some()).all(|inner| {
        let listed =
            visit.resolve(&join(outer, ".gitmodules")).ok().and_then(|it| visit.read(&it, MAX_GITMODULES_BYTES).ok());
        let wanted = below(inner, std::mem::replace(&mut outer, inner));
        let names_it =
            |(key, value): (&str, &str)| key.trim() == "path" && Some(value.trim().trim_matches('"')) == wanted;
        listed.unwrap_or_default().lines().filter_map(|line| line.split_once('=')).any(names_it)
    })
}

/// The other checkouts of the repository at `home`.
fn worktrees(home: &Path) -> Vec<PathBuf> {
    let Some(common) = GitDir::of(home).and_then(|git_dir| os::canonical(git_dir.common).ok()) else {
        return Vec::new();
    };
    let records = std::fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten().take(MAX_WORKTREES);
    let dot_gits = records.filter_map(|entry| Some(entry.path().join(record(&entry.path().join("gitdir"))?)));
    let tops = dot_gits.chain([common.clone()]).filter(|git| git.ends_with(".git"));
    tops.filter_map(|git| os::canonical(git.parent()?).ok()).filter(|top| top != home).collect()
}

/// Whether a file below `root` can be written without a link leading the write elsewhere.
pub(crate) fn writable(root: &Path, file: &str) -> Result<(), String> {
    let tree =
        Tree::new(os::canonical(root).map_err(|error| format!("can't be found: {error}"))?, String::new(), root.into());
    let mut visit = tree.visit();
    match down_to(file).find_map(|part| Some((part, visit.resolve(part).err()?))) {
        Some((part, Barred::Missing)) if visit.resolve(parent(part)).is_ok_and(|place| !place.is_folder) => {
            Err(format!("can't be made: {} is a file, in a folder's place; remove that file", parent(part)))
        }
        Some((part, Barred::Missing)) if !visit.has_entry(part) => Ok(()),
        Some((_, barred)) => Err(barred.reason()),
        None => Ok(()),
    }
}

/// A folder that a person named, as an absolute path.
pub(crate) fn named_folder(folder: &Path) -> Result<PathBuf, String> {
    let whole = std::path::absolute(folder).ok().filter(|whole| whole.is_dir());
    whole.ok_or_else(|| format!("{} is not a folder", folder.display()))
}

#[cfg(test)]
#[test]
fn a_plain_subfolder_is_no_clone() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("plain")).unwrap();
    assert!(clones_in(folder.path()).is_empty());
}
