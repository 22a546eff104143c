//! `.mcp-guide/`: the project file, its packs and its documents; and what the file asks of this command.

use std::collections::BTreeSet;

use super::finding::Finding;
use super::report::Severity::{Error, Warning};
use super::report::{Diagnostic, Report};
use crate::content::source::guests::is_reserved;
use crate::project::open::Project;
use crate::project::repository::Repository;
use crate::project::team::file::ProjectFile;
use crate::project::team::folder::{CONFIG, LOCK, PACKS, Team};
use crate::project::weight::Weight;
use crate::repo::checkout::relative_to;
use crate::repo::walk::walk;
use crate::rules::globs;
use crate::rules::matcher::Matcher;
use crate::rules::rule::Rule;
use crate::text::paths::below;
use crate::text::wording::{count, suggest};

const MAX_HEAVIEST_NAMED: usize = 3;
/// Each costs a comparison with every rule's name.
const MAX_SUGGESTIONS: usize = 10;

pub(crate) fn check(repository: &mut Repository, team: &Team, report: &mut Report) {
    let (root, file) = (repository.root().to_owned(), team.tree.top.join(team.path(CONFIG)));
    team.problems.iter().for_each(|it| report.problem(Finding::BadProjectFile, Error, &root.join(&it.path), it));
    team.drift().iter().for_each(|it| report.problem(Finding::PackDrift, Error, &root.join(&it.path), it));
    let named = team
        .file
        .ignore
        .iter()
        .map(|(id, _)| ("ignore", id))
        .chain(team.file.severities.iter().map(|(id, _)| ("severity", id)));
    for (key, id) in named.filter(|(_, id)| Finding::ALL.iter().all(|known| known.id() != *id)) {
        let fix = format!("correct or remove it.{}", suggest(id, Finding::ALL.iter().map(|known| known.id())));
        report.add(
            Finding::BadProjectFile,
            Error,
            &file,
            team.file.line_of(&["check", key, id]),
            format!("no finding has the id `{id}`"),
            fix,
        );
    }
    let scopes = repository.all();
    let documents = team
        .file
        .disable
        .iter()
        .filter(|entry| team.disabled_document(entry).is_some_and(|path| team.tree.visit().has_entry(&path)));
    let guardrails = team.guardrails();
    let used =
        scopes.iter().flat_map(|scope| &scope.disabled_by).chain(guardrails.iter().flat_map(|it| &it.disabled_by));
    let used = BTreeSet::from_iter(used.chain(documents));
    // Unused `disable` entries are reported only from the project file's own folder, since a
    // subfolder can't see every rule.
    let entries = team.file.disable.iter().chain(team.file.disable_for_hosts.iter().map(|(entry, _)| entry));
    let name =
        |rule: &Rule| rule.pack.as_ref().map_or(rule.path.clone(), |pack| format!("{}/{}", pack.name, rule.name));
    let names = scopes
        .iter()
        .flat_map(|scope| &scope.rules)
        .map(name)
        .chain(guardrails.iter().map(|it| it.placement.id.clone()));
    let (names, line) = (Vec::from_iter(names), team.file.line_of(&["disable"]));
    for (number, entry) in entries.filter(|entry| team.home == team.tree.base && !used.contains(entry)).enumerate() {
        let hint =
            if number < MAX_SUGGESTIONS { suggest(entry, names.iter().map(String::as_str)) } else { String::new() };
        let fix = format!("give PACK/NAME, a rule file's path, or a guardrail's id.{hint}");
        report.add(Finding::DeadDisable, Warning, &file, line, format!("`{entry}` in `disable` names no rule"), fix);
    }
    let mut visit = team.tree.visit();
    for path in [LOCK, PACKS].map(|path| team.path(path)).iter().filter(|_| !team.packs.is_empty()) {
        if visit.is_ignored(path, path.ends_with(PACKS)) && !visit.is_ignored(&team.path(CONFIG), false) {
            let fix = format!("add the line `!{path}` to .gitignore");
            report.add(
                Finding::UncommittedFile,
                Warning,
                &team.tree.top.join(path),
                1,
                "git ignores it, so a clone will lack it",
                fix,
            );
        }
    }
    for layer in team.layers() {
        match visit.admit_own(&layer) {
            Ok(place) => drop(walk(&mut visit, &place.real, |walked| {
                if !walked.is_folder && below(&walked.path(), &place.real).is_some_and(is_reserved) {
                    let message = "a repository can't replace this file of the server's, so it is not used";
                    report.add(
                        Finding::ReservedFile,
                        Warning,
                        &team.tree.top.join(walked.path()),
                        1,
                        message,
                        "remove it",
                    );
                }
            })),
            Err(barred) if visit.has_entry(&layer) => {
                report.problem(Finding::BadDocument, Error, &team.tree.top.join(&layer), &barred.problem(&layer))
            }
            Err(_) => {}
        }
    }
}

/// One finding for each rule that is the heaviest of some path that is over the budget.
pub(crate) fn weigh(project: &Project<'_>, report: &mut Report) {
    let team = project.with_repository(Repository::team).flatten();
    let budget = team.map_or_else(|| ProjectFile::default().budget(), |team| team.file.budget());
    let mut named = BTreeSet::new();
    for Weight { path, files, bytes, texts } in project.weights(usize::try_from(budget).unwrap_or(usize::MAX)) {
        let Some((heaviest, _)) = texts.first().filter(|(origin, _)| named.insert(origin.clone())) else { continue };
        let file = std::path::Path::new(project.site.root.as_str()).join(if heaviest.starts_with("guide://") {
            &path
        } else {
            heaviest
        });
        let heaviest =
            Vec::from_iter(texts.iter().take(MAX_HEAVIEST_NAMED).map(|(origin, bytes)| format!("{origin} ({bytes})")));
        let others = if files > 1 { format!(" and {}", count(files - 1, "other file")) } else { String::new() };
        let message = format!(
            "the rules of {path}{others} come to {bytes} bytes, and the budget is {budget}. The heaviest: {}",
            heaviest.join(", ")
        );
        report.add(
            Finding::OverBudget,
            Warning,
            &file,
            1,
            message,
            "shorten them, narrow their globs, or raise `check.budget` in the project file",
        );
    }
}

/// A repository silences findings, and sets their severity, only in its own files.
pub(crate) fn silence(team: &Team, report: &mut Report) {
    let home = team.tree.top.join(&team.home);
    for (id, word) in &team.file.severities {
        let found =
            Vec::from_iter(report.0.extract_if(.., |it| it.id == *id && relative_to(&home, &it.path).is_some()));
        let severity = if word == "error" { Error } else { Warning };
        report.0.extend(found.into_iter().filter(|_| word != "off").map(|it| Diagnostic { severity, ..it }));
    }
    for (id, files) in &team.file.ignore {
        let matcher =
            Matcher::of_sound([(0, &globs::sound(&files.clone().into(), "", &mut Vec::new()).unwrap_or_default())]);
        let is_named = |path: String| files.contains(&path) || !matcher.matches(&path).is_empty();
        report.0.retain(|it| it.id != *id || !relative_to(&home, &it.path).is_some_and(is_named));
    }
}
