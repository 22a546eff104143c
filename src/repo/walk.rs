//! Every entry of a repository that git would not ignore. It follows no symlink.

use std::fs::DirEntry;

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
}

impl Walked<'_> {
    pub(crate) fn path(&self) -> String {
        join(self.folder, self.name)
    }

    pub(crate) fn is_ignored(&self) -> bool {
        self.ignores.cover(&self.path(), self.is_folder)
    }
}

/// Shows `see` each entry below a resolved folder, and enters no ignored one. Gives what it cut.
pub(crate) fn walk(visit: &mut Visit<'_>, start: &str, mut see: impl FnMut(&Walked<'_>)) -> Vec<Problem> {
    let above = down_to(parent(start)).filter(|_| !start.is_empty());
    let above = above.fold(Ignores::default(), |above, folder| visit.ignores_in(folder, &above));
    let (mut folders, mut entries, mut cut) = (vec![(start.to_owned(), above)], 0, Vec::new());
    while let Some((folder, above)) = folders.pop() {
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
        for (name, entry) in visit.list(&place).into_iter().flatten().filter(|(name, _)| !is_git(name)) {
            entries += 1;
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let walked = Walked { folder: &place.real, name: &name, entry: &entry, is_folder, ignores: &ignores };
            see(&walked);
            folders.extend((is_folder && !walked.is_ignored()).then(|| (walked.path(), ignores.clone())));
        }
    }
    cut
}
