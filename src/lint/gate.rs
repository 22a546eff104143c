//! Runs every check on a project, and on each `.mcp-guide` below it. [SHARE-8]

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::finding::Finding;
use super::report::{Diagnostic, Report, Severity};
use super::{config, docroot, guardrails, rules, team};
use crate::os;
use crate::project::guardrails::home_of_own_file;
use crate::project::installation::Installation;
use crate::project::open::Project;
use crate::project::repository::Repository;
use crate::repo::checkout::relative_to;
use crate::store::config::{Config, MAX_CONFIG_BYTES};
use crate::text::paths::down_to;

/// Also returns the top of the checkout, since some output formats name files relative to it.
pub(crate) fn check(installation: &Installation, root: &Path) -> Result<(Report, PathBuf), String> {
    let project = installation.project(root)?;
    let mut report = check_one(installation, &project)?;
    let found = project.with_repository(|it| (it.root().to_owned(), it.tree.clone(), it.team(), it.files()));
    let (root, tree, own_team, files) = found.ok_or("the folder can't be read")?;
    let homes = BTreeSet::from_iter(
        files.filter_map(|file| home_of_own_file(&file).filter(|home| !home.is_empty()).map(String::from)),
    );
    // Each finding is the nearest `.mcp-guide`'s, since that decides what is disabled and silenced.
    let home_of = |it: &Diagnostic| {
        let path = relative_to(&root, &it.path).filter(|_| !homes.is_empty())?;
        down_to(&path).filter_map(|folder| homes.get(folder)).last()
    };
    report.0.retain(|it| home_of(it).is_none());
    for home in &homes {
        let inner = check_one(installation, &installation.project(&root.join(home))?)?;
        let mut inner = Report(inner.0.into_iter().filter(|it| home_of(it) == Some(home)).collect());
        own_team.iter().for_each(|team| team::silence(team, &mut inner));
        report.0.append(&mut inner.0);
    }
    // What no clone has can't be the repository's fault.
    let mut visit = tree.visit();
    let mut is_persons = |it: &Diagnostic| match relative_to(&tree.top, &it.path) {
        Some(path) => it.id != Finding::UncommittedFile.id() && visit.is_ignored(&path, false),
        None => true,
    };
    let marked = report.0.into_iter().map(|it| Diagnostic { is_personal: is_persons(&it), ..it });
    Ok((Report(marked.collect()), tree.top.clone()))
}

fn check_one(installation: &Installation, project: &Project<'_>) -> Result<Report, String> {
    let (config_file, mut report, mut globs) =
        (installation.config_folder.join("config.yaml"), Report::default(), Vec::new());
    let read = || {
        os::read_text(&config_file, MAX_CONFIG_BYTES)
            .map_err(|error| error.to_string())
            .and_then(|text| Config::parse(text.replace("\r\n", "\n")))
    };
    if let Some(Err(reason)) = config_file.exists().then(read) {
        let (line, reason) =
            reason.strip_prefix("line ").and_then(|rest| rest.split_once(": ")).unwrap_or(("1", &reason));
        let fix = "correct the YAML there; until then no project is served and the docroot is not checked";
        report.add(Finding::BadConfig, Severity::Error, &config_file, line.parse().unwrap_or(1), reason, fix);
    } else {
        for problem in project.settings()?.layers.iter().flat_map(|layers| &layers.problems) {
            let file = Path::new(project.site.root.as_str()).join(&problem.path);
            report.problem(Finding::BadProjectFile, Severity::Error, &file, problem);
        }
        config::check(project, &config_file, &mut report)?;
        globs = docroot::check(project, &mut report)?;
        team::weigh(project, &mut report);
    }
    project.with_repository(|repository: &mut Repository| {
        globs.extend(repository.team().iter().flat_map(|team| guardrails::check(team, &mut report)));
        rules::check(repository, globs, &mut report);
        if let Some(found) = repository.team() {
            team::check(repository, &found, &mut report);
            team::silence(&found, &mut report);
        }
    });
    Ok(report)
}
