//! Holds the committed packs against the project file and the lock. [SHARE-5]

use std::collections::BTreeMap;

use super::folder::{CONFIG, LOCK, PACKS, Team};
use super::lock::digest;
use crate::project::packs::is_leftover;
use crate::repo::tree::Tree;
use crate::repo::walk::walk;
use crate::rules::reader::MAX_RULE_BYTES;
use crate::text::paths::join;
use crate::text::problem::Problem;

impl Team {
    /// The digest of each file below a resolved folder; empty for what is not text, or is a link.
    pub(crate) fn digests(&self, folder: &str) -> BTreeMap<String, String> {
        let (tree, mut paths) = (Tree::of_pack(self.tree.top.join(folder)), Vec::new());
        let mut visit = tree.visit();
        walk(&mut visit, "", |walked| {
            paths.extend((!walked.is_folder && !is_leftover(&walked.path())).then(|| walked.path()))
        });
        let of = |path: String| {
            let place = visit.resolve(&path).ok().filter(|place| place.real == path);
            let text = place.and_then(|place| visit.read(&place, MAX_RULE_BYTES).ok());
            (path, text.map(|text| digest(&text)).unwrap_or_default())
        };
        paths.into_iter().map(of).collect()
    }

    pub(crate) fn drift(&self) -> Vec<Problem> {
        let lock = match self.lock() {
            Ok(lock) => lock.0,
            Err(problem) => return vec![problem],
        };
        let mut found = Vec::new();
        let mut add = |path: &str, line: usize, reason: String| found.push(self.problem(path, &(line, reason)));
        for (name, source) in &self.file.packs {
            let (fix, line) = (format!("run `mcp-guide pack update {name}`"), self.file.line_of(&["packs", name]));
            let forced = format!("run `mcp-guide pack update {name} --force`");
            let Some(locked) = lock.get(name).filter(|locked| locked.source == *source) else {
                add(CONFIG, line, format!("the lock does not have the pack `{name}` from this source; {fix}"));
                continue;
            };
            let Some((_, folder)) = self.packs.iter().find(|(there, _)| there == name) else { continue };
            let (there, file) = (self.digests(folder), |path: &str| join(&join(PACKS, name), path));
            for (path, digest) in &there {
                match locked.files.get(path) {
                    Some(wanted) if wanted == digest => {}
                    Some(_) => add(
                        &file(path),
                        1,
                        format!(
                            "it differs from the lock; restore it with git, or {forced}. Put your changes in a rule of your own"
                        ),
                    ),
                    None => add(&file(path), 1, format!("it is not in the lock; move it out of the pack, or {forced}")),
                }
            }
            for path in locked.files.keys().filter(|path| !there.contains_key(*path) && !is_leftover(path)) {
                add(
                    LOCK,
                    1,
                    format!(
                        "{} is missing; restore it with git or {fix}, and use `disable` to turn a rule off",
                        file(path)
                    ),
                );
            }
        }
        // A project file that can't be read names no packs, and has been reported.
        for name in lock
            .keys()
            .filter(|name| self.problems.is_empty() && self.file.packs.iter().all(|(named, _)| named != *name))
        {
            add(
                LOCK,
                1,
                format!("the project file no longer names the pack `{name}`; run `mcp-guide pack remove {name}`"),
            );
        }
        found
    }
}
