//! A pack's rules. They apply as if they lay beside `.mcp-guide`, and reach nothing outside the pack. [SHARE-4]

use std::collections::BTreeSet;
use std::sync::Arc;

use super::guardrails::GUARDRAILS;
use super::team::folder::{DOCS, PACKS, Team};
use crate::hosts::vscode;
use crate::repo::tree::{Tree, Visit};
use crate::repo::walk::walk;
use crate::rules::finder::FOLDER;
use crate::rules::formats::{self, Dialect, Format, Trigger, is_in_skill};
use crate::rules::reader::read_rule;
use crate::rules::rule::InPack;
use crate::rules::scope::Scope;
use crate::text::paths::{below, down_to, file_name, join, parent};
use crate::text::problem::{Problem, ProblemKind};

pub(crate) const MAX_FILES: usize = 5_000;

/// What tools, editors and systems leave behind. It is neither copied, nor served, nor drift.
pub(crate) fn is_leftover(path: &str) -> bool {
    const NAMES: [&str; 11] = [
        "__pycache__",
        "node_modules",
        ".venv",
        ".pytest_cache",
        ".ruff_cache",
        ".mypy_cache",
        ".idea",
        vscode::FOLDER,
        ".DS_Store",
        "Thumbs.db",
        "desktop.ini",
    ];
    let name = file_name(path);
    path.split('/').any(|name| NAMES.contains(&name))
        || name.starts_with("._")
        || name.starts_with(".#")
        || (name.starts_with('#') && name.ends_with('#'))
        || [".pyc", ".swp", ".swo", "~", ".orig", ".bak", ":Zone.Identifier"]
            .iter()
            .any(|ending| name.ends_with(ending))
}

/// The format of a pack's file and the package that it is for, if it is a rule file.
pub(crate) fn rule_at(path: &str) -> Option<(&'static Format, &str)> {
    let in_place = |package| {
        let takes = |format: &&Format| match below(below(path, package).unwrap_or(path), format.place) {
            Some(rest) if format.endings.is_empty() => rest.is_empty(),
            Some(rest) => format.takes(rest),
            None => false,
        };
        Some((formats::FORMATS.iter().find(takes)?, package))
    };
    // Public collections keep these in folders of their own.
    let anywhere = || {
        let is_loose = |format: &&Format| matches!(format.dialect, Dialect::Cursor | Dialect::Copilot);
        Some((
            formats::FORMATS.iter().filter(is_loose).find(|format| path.to_lowercase().ends_with(format.endings[0]))?,
            "",
        ))
    };
    // Repositories of skills have them in `skills/`, or one at the top.
    let loose_skill = || {
        let is_skill = file_name(path).eq_ignore_ascii_case("skill.md") && !is_in_skill(path);
        Some((formats::FORMATS.iter().find(|format| is_skill && format.dialect == Dialect::Skill)?, ""))
    };
    let is_rule = !path.split('/').any(|name| name == FOLDER) && !is_leftover(path);
    down_to(parent(path)).find_map(in_place).or_else(anywhere).or_else(loose_skill).filter(|_| is_rule)
}

/// `order` is its position in the project file.
pub(crate) fn read_pack(team: &Team, order: usize) -> Scope {
    let tree = Tree::of_pack(team.tree.top.join(&team.packs[order].1));
    let (mut visit, mut paths) = (tree.visit(), BTreeSet::new());
    let problems = walk(&mut visit, "", |walked| paths.extend((!walked.is_folder).then(|| walked.path())));
    read_rules(team, order, visit, &Vec::from_iter(paths), problems)
}

/// Only these files of the pack.
pub(super) fn read_files(team: &Team, order: usize, paths: &[String]) -> Scope {
    read_rules(team, order, Tree::of_pack(team.tree.top.join(&team.packs[order].1)).visit(), paths, Vec::new())
}

fn read_rules(team: &Team, order: usize, mut visit: Visit<'_>, paths: &[String], problems: Vec<Problem>) -> Scope {
    let ((name, folder), mut scope) = (&team.packs[order], Scope { problems, ..Scope::default() });
    let rules = paths.iter().filter_map(|path| Some((path, rule_at(path)?)));
    for (number, (path, (format, package))) in rules.enumerate().take(MAX_FILES + 1) {
        let place = match number {
            MAX_FILES => Err(Problem::new(
                ProblemKind::TooLarge,
                path,
                format!("it and all after it are past {MAX_FILES} rules; use `include`"),
            )),
            _ => visit.admit(path).map_err(|barred| barred.problem(path)),
        };
        match place.and_then(|place| read_rule(&mut visit, format, package, path, &place, &mut scope.problems)) {
            Ok(rule) => scope.rules.push(rule),
            Err(problem) => scope.problems.push(problem),
        }
    }
    scope.apply_overrides();
    let names_of = |rule: &crate::rules::rule::Rule| {
        let paths = [join(name, &rule.path), join(&join(PACKS, name), &rule.path)];
        paths.iter().flat_map(|path| down_to(path)).map(String::from).chain([join(name, &rule.name)]).collect()
    };
    scope.disable(&team.file.disable, &team.file.disable_for_hosts, names_of);

    let shown = |path: &str| team.tree.shown(&join(folder, path));
    let in_pack = Arc::new(InPack { order, name: name.clone(), home: team.home.clone() });
    // Where `.mcp-guide` lies below the root, so do its packs' globs.
    let start = below(&team.home, &team.tree.base).unwrap_or_default();
    let within = team.scope_of(name);
    for rule in scope.rules.iter_mut() {
        rule.conditions.confine(&within);
        if rule.trigger == Trigger::Folder && !rule.folder.is_empty() {
            rule.trigger = Trigger::Globs(vec![format!("{}/**", globset::escape(&rule.folder))]);
        }
        if let Trigger::Globs(globs) = &mut rule.trigger {
            *globs = globs.iter().map(|glob| crate::rules::globs::under(start, glob)).collect();
        }
        (rule.path, rule.folder, rule.pack) = (shown(&rule.path), start.into(), Some(in_pack.clone()));
        for text in &mut rule.texts {
            (text.path, text.real) = (shown(&text.path), text.real.as_deref().map(shown));
        }
    }
    scope.problems.iter_mut().for_each(|problem| problem.path = shown(&problem.path));
    Scope {
        lead: below(&team.tree.base, &team.home).unwrap_or_default().into(),
        evidence: visit.evidence,
        ..scope.with_matcher()
    }
}

/// Whether a pack's file is guidance, given all of its rule files. Imports are found by reading those.
pub(crate) fn is_guidance(path: &str, skill_folders: &BTreeSet<&str>) -> bool {
    // Where the skill is the whole source, its hidden folders are the repository's own business.
    let is_material =
        down_to(parent(path)).any(|it| skill_folders.contains(it) && !(it.is_empty() && path.starts_with('.')));
    let is_document = [DOCS, GUARDRAILS].iter().any(|folder| below(path, folder).is_some_and(|rest| !rest.is_empty()));
    rule_at(path).is_some() || ((is_material || is_document) && !file_name(path).starts_with('.') && !is_leftover(path))
}
