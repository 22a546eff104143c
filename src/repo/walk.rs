//! Every entry of a repository that git would not ignore. It follows no symlink.

use std::fs::DirEntry;

use super::git_dir::GitDir;
use super::tree::{Ignores, MAX_DEPTH, TreePlace, Visit, is_git};
use crate::text::paths::{depth, down_to, join, parent};
use crate::text::problem::{Problem, ProblemKind};

pub(crate) const MAX_ENTRIES: usize = 2_000_000;

pub(crate) struct Walked<'a> {
    pub folder: &'a str,
    pub name: &'a str,
    pub entry: &'a DirEntry,
    pub is_folder: bool,
    ignores: &'a Ignores,
    /// Its folder matches an ignore file, and was entered only for the files that git tracks.
    is_in_ignored: bool,
}

impl Walked<'_> {
    pub(crate) fn path(&self) -> String {
        join(self.folder, self.name)
    }

    pub(crate) fn is_ignored(&self) -> bool {
        self.is_covered() && !self.ignores.tracks(&self.path(), self.is_folder)
    }

    fn is_covered(&self) -> bool {
        self.is_in_ignored || self.ignores.cover(&self.path(), self.is_folder)
    }
}

/// Shows `see` each entry below a resolved folder, and enters no ignored one, nor another worktree. Gives what it cut.
pub(crate) fn walk(visit: &mut Visit<'_>, start: &str, see: impl FnMut(&Walked<'_>)) -> Vec<Problem> {
    let top = &visit.tree.top;
    walk_from(visit, start, see, |checkout| GitDir::of(&top.join(checkout)).is_none_or(|git| git.private == git.common))
}

/// As `walk` from the top, but it enters no checkout inside this one. Gives those checkouts, and what it cut.
pub(crate) fn walk_one_checkout(visit: &mut Visit<'_>, see: impl FnMut(&Walked<'_>)) -> (Vec<String>, Vec<Problem>) {
    let mut inner = Vec::new();
    let cut = walk_from(visit, "", see, |checkout| {
        inner.push(checkout.to_owned());
        false
    });
    (inner, cut)
}

fn walk_from(
    visit: &mut Visit<'_>,
    start: &str,
    mut see: impl FnMut(&Walked<'_>),
    mut enters_checkout: impl FnMut(&str) -> bool,
) -> Vec<Problem> {
    let above = down_to(parent(start)).filter(|_| !start.is_empty());
    let above = above.fold(Ignores::default(), |above, folder| visit.ignores_in(folder, &above));
    let (mut folders, mut entries, mut cut) = (vec![(start.to_owned(), above, false)], 0, Vec::new());
    while let Some((folder, above, is_in_ignored)) = folders.pop() {
        let limit = if entries > MAX_ENTRIES {
            folders.clear();
            Some(format!("the walk stopped here after {MAX_ENTRIES} entries; let git ignore what is generated"))
        } else {
            (depth(&folder) > MAX_DEPTH).then(|| format!("it is more than {MAX_DEPTH} folders deep; move it up"))
        };
        if let Some(reason) = limit {
            cut.push(Problem::new(ProblemKind::TooLarge, &visit.tree.shown(&folder), reason));
            continue;
        }
        let _ = visit.evidence.note(&visit.tree.top.join(&folder));
        let (ignores, place) = (visit.ignores_in(&folder, &above), TreePlace { real: folder, is_folder: true });
        if place.real != start && ignores.is_of_checkout(&place.real) && !enters_checkout(&place.real) {
            continue;
        }
        for (name, entry) in visit.list(&place).into_iter().flatten().filter(|(name, _)| !is_git(name)) {
            entries += 1;
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let walked =
                Walked { folder: &place.real, name: &name, entry: &entry, is_folder, ignores: &ignores, is_in_ignored };
            see(&walked);
            if is_folder {
                let (path, is_covered) = (walked.path(), walked.is_covered());
                if !is_covered || ignores.tracks(&path, true) {
                    folders.push((path, ignores.clone(), is_covered));
                }
            }
        }
        visit.note_index_if_asked(&ignores);
    }
    cut
}
