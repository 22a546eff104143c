//! `mcp-guide check`: diagnostics for the configuration, the docroot, the project file and the rule files. [SHARE-6]

pub(crate) mod config;
pub(crate) mod damage;
pub(crate) mod docroot;
pub(crate) mod finding;
pub(crate) mod formats;
pub(crate) mod guardrails;
pub(crate) mod keys;
pub(crate) mod references;
pub(crate) mod report;
pub(crate) mod rules;
pub(crate) mod team;
pub(crate) mod verify;

use std::path::{Path, PathBuf};

use crate::os;
use crate::project::installation::Installation;
use crate::store::config::{Config, MAX_CONFIG_BYTES};
use finding::Finding;
use report::{Report, Severity};

/// Runs every check. Also returns the top of the checkout, since some output formats name files relative to it.
pub(crate) fn check(installation: &Installation, root: &Path) -> Result<(Report, PathBuf), String> {
    let (project, config_file) = (installation.project(root)?, installation.config_folder.join("config.yaml"));
    let (mut report, mut globs) = (Report::default(), Vec::new());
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
        config::check(&project, &config_file, &mut report)?;
        globs = docroot::check(&project, &mut report)?;
        team::weigh(&project, &mut report);
    }
    let top = project.with_repository(|repository| {
        globs.extend(repository.team().iter().flat_map(|team| guardrails::check(team, &mut report)));
        rules::check(repository, globs, &mut report);
        if let Some(found) = repository.team() {
            team::check(repository, &found, &mut report);
            team::silence(&found, &mut report);
        }
        repository.tree.top.clone()
    });
    Ok((report, top.unwrap_or_default()))
}
