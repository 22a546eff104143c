//! Finds the rule files of one folder.

use std::collections::{BTreeSet, HashSet};

use super::formats::{self, Dialect, Format};
use super::reader::read_rule;
use crate::repo::tree::{Barred, MAX_DEPTH, Tree, TreePlace, Visit};
use crate::text::paths::{MAX_FOLDER_DEPTH, below, depth, down_to, join, parent};
use crate::text::problem::{Problem, ProblemKind};

use super::scope::{Scope, Unserved};

/// Entries looked at in the rule folders of one package.
const MAX_RULE_FILES: usize = 10_000;
/// In these, `agents.md` is a page about agents.
const PROSE_FOLDERS: [&str; 6] = ["docs", "doc", "documentation", "content", "wiki", "site"];

/// Whether to list each folder for misspelt names. A hook has no time for that, and nobody to tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Misnamed {
    Name,
    Skip,
}

/// The folder of a team's own guidance.
pub(crate) const FOLDER: &str = ".mcp-guide";

/// `None` if there is no such folder in the repository. `disable` turns off what the project file names.
pub(crate) fn read_scope(
    tree: &Tree,
    folder: &str,
    misnamed: Misnamed,
    disable: impl FnOnce(&mut Scope),
) -> Option<Scope> {
    let mut finder =
        Finder { visit: tree.visit(), folder, entries: 0, entered: HashSet::new(), scope: Scope::default() };
    match finder.visit.resolve(folder) {
        // What lies there is a pack's, or a document.
        Ok(place) if place.is_folder && place.real.split('/').any(|name| name == FOLDER) => {}
        Ok(place) if place.is_folder && depth(&place.real) <= MAX_DEPTH => finder.find_all(&place, misnamed),
        Ok(TreePlace { is_folder: true, .. }) => {
            finder.scope.unserved.push((Unserved::Unseen, Barred::TooDeep.problem(&tree.shown(folder))))
        }
        _ => return None,
    }
    let Finder { visit, mut scope, .. } = finder;
    disable(&mut scope);
    scope.lead = below(&tree.base, folder).unwrap_or_default().into();
    scope.unserved.extend(visit.unusable.into_iter().map(|problem| (Unserved::Unseen, problem)));
    Some(Scope { evidence: visit.evidence, ..scope.with_matcher() })
}

struct Finder<'a> {
    visit: Visit<'a>,
    folder: &'a str,
    entries: usize,
    /// Teams link one tool's folder to another's. It is read once in each dialect.
    entered: HashSet<(String, Dialect)>,
    scope: Scope,
}

impl Finder<'_> {
    fn problem(&mut self, kind: ProblemKind, path: &str, reason: impl std::fmt::Display) {
        self.scope.problems.push(Problem::new(kind, &self.visit.tree.shown(path), reason));
    }

    fn unserved(&mut self, why: Unserved, path: &str, reason: impl std::fmt::Display) {
        self.scope.unserved.push((why, Problem::new(ProblemKind::Outside, &self.visit.tree.shown(path), reason)));
    }

    fn barred(&mut self, path: &str, barred: &Barred) {
        let problem = barred.problem(&self.visit.tree.shown(path));
        self.scope.problems.extend(Some(problem).filter(|problem| self.scope.problems.last() != Some(problem)));
    }

    fn find_all(&mut self, place: &TreePlace, misnamed: Misnamed) {
        let folder = self.folder;
        let present = Vec::from_iter(formats::FORMATS.iter().filter(|it| self.is_present(&join(folder, it.place))));
        if !present.is_empty() && self.visit.is_ignored(&place.real, true) {
            let reason = "it lies in a folder that git ignores, so it is a stranger's; to use it, copy it out";
            let places = BTreeSet::from_iter(present.iter().map(|format| format.place));
            return places.iter().for_each(|place| self.unserved(Unserved::Stranger, &join(folder, place), reason));
        }
        for format in present {
            let path = join(folder, format.place);
            match self.visit.admit(&path) {
                Ok(place) if place.is_folder == format.endings.is_empty() => {}
                Ok(place) if place.is_folder => self.enter(format, &path, &place),
                Ok(place) => self.add(format, &path, &place),
                Err(barred) => self.barred(&path, &barred),
            }
        }
        self.scope.apply_overrides();
        if misnamed == Misnamed::Name {
            self.name_wrong_cases(place);
        }
    }

    /// A link on the way that leads somewhere it must not counts, so that it is named.
    fn is_present(&mut self, path: &str) -> bool {
        self.visit.has_entry(path) || matches!(self.visit.resolve(parent(path)), Err(Barred::Outside | Barred::InGit))
    }

    fn enter(&mut self, format: &'static Format, folder: &str, place: &TreePlace) {
        if self.visit.resolve(parent(folder)).is_ok_and(|above| below(&above.real, &place.real).is_some()) {
            return self.problem(
                ProblemKind::Unreadable,
                folder,
                "it is a symlink to a folder above it; remove the link",
            );
        }
        if self.entries > MAX_RULE_FILES || !self.entered.insert((place.real.clone(), format.dialect)) {
            return;
        }
        let names: BTreeSet<String> = match self.visit.list(place) {
            Ok(entries) => entries.map(|(name, _)| name).filter(|name| !name.starts_with('.')).collect(),
            Err(error) => return self.problem(ProblemKind::Unreadable, folder, error),
        };
        let own = join(self.folder, format.place);
        for path in names.iter().map(|name| join(folder, name)) {
            let inside = below(&path, &own).unwrap_or_default();
            self.entries += 1;
            if self.entries == MAX_RULE_FILES + 1 {
                let reason = format!(
                    "it and all after it are past the {MAX_RULE_FILES} entries that a package's rule folders may hold; move some elsewhere"
                );
                self.problem(ProblemKind::TooLarge, &path, reason);
            }
            if self.entries > MAX_RULE_FILES {
                return;
            }
            let is_folder = self.visit.resolve(&path).map(|place| place.is_folder);
            let is_wanted = match is_folder {
                Ok(true) => format.enters(inside),
                Ok(false) | Err(Barred::Missing) => format.takes(inside),
                Err(_) => format.takes(inside) || format.enters(inside),
            };
            match is_wanted.then(|| self.visit.admit(&path)) {
                Some(Ok(place)) if !place.is_folder => self.add(format, &path, &place),
                Some(Ok(_)) if depth(inside) > MAX_FOLDER_DEPTH => {
                    let reason = format!("rule folders are at most {MAX_FOLDER_DEPTH} folders deep; move it up");
                    self.problem(ProblemKind::TooLarge, &path, reason);
                }
                Some(Ok(place)) => self.enter(format, &path, &place),
                Some(Err(barred)) => self.barred(&path, &barred),
                None if is_folder == Ok(false) => self.name_wrong_ending(format, &path, inside),
                None => {}
            }
        }
    }

    fn add(&mut self, format: &'static Format, path: &str, place: &TreePlace) {
        let is_skill = format.dialect == Dialect::Skill;
        if is_skill && !self.entered.insert((place.real.clone(), format.dialect)) {
            return;
        }
        match read_rule(&mut self.visit, format, self.folder, path, place, &mut self.scope.problems) {
            Ok(rule) => self.scope.rules.push(rule),
            Err(problem) => self.scope.problems.push(problem),
        }
    }

    fn name_wrong_ending(&mut self, format: &Format, path: &str, inside: &str) {
        let name = inside.rsplit('/').next().unwrap_or_default().to_lowercase();
        let is_text = [".md", ".mdc", ".mdx", ".markdown", ".txt"].iter().any(|ending| name.ends_with(ending));
        if is_text && format.dialect != Dialect::Skill && !name.starts_with("readme.") {
            let reason = format!("no host loads it from there; end its name in {}", format.endings[0]);
            self.unserved(Unserved::Misnamed, path, reason);
        }
    }

    fn name_wrong_cases(&mut self, place: &TreePlace) {
        let is_prose = self.folder.split('/').any(|name| PROSE_FOLDERS.contains(&name) || name.starts_with('.'));
        let wanted = BTreeSet::from_iter(formats::FORMATS.iter().flat_map(|format| down_to(format.place).skip(1)));
        for inside in BTreeSet::from_iter(wanted.iter().map(|path| parent(path))) {
            let Ok(listed) = self.visit.resolve(&join(self.folder, inside)) else { continue };
            for (name, _) in self.visit.list(&listed).into_iter().flatten() {
                let found = join(inside, &name);
                let Some(meant) = wanted.iter().find(|meant| **meant != found && meant.eq_ignore_ascii_case(&found))
                else {
                    continue;
                };
                // Where names ignore case, it has been served.
                if !is_prose
                    && !self.visit.has_entry(&join(self.folder, meant))
                    && !self.visit.is_ignored(&place.real, true)
                {
                    let reason = format!("no host loads it by that name; rename it to {meant}");
                    self.unserved(Unserved::Misnamed, &join(self.folder, &found), reason);
                }
            }
        }
    }
}
