//! `mcp-guide check`: diagnostics for the configuration, the docroot, the project file and the rule files. [SHARE-6]

mod config;
mod damage;
mod docroot;
mod finding;
mod formats;
mod keys;
mod references;
mod report;
mod rules;
mod team;

use std::process::ExitCode;
use std::sync::Arc;

use super::options::{Check, CheckFormat, Cli};
use super::output::{Exit, print};
use super::terminal::{Terminal, project_root, root_of};
use crate::os;
use crate::rules::{Misnamed, Repository};
use crate::store::config::{Config, MAX_CONFIG_BYTES};
use report::{Report, Severity};

pub fn run(cli: &Cli, check: &Check) -> Exit {
    let dir = project_root(check.dir.as_deref());
    let (root, config_file) = (root_of(&dir)?, cli.config_folder()?.join("config.yaml"));
    let mut repository = Repository::around(&root, Arc::default(), Misnamed::Name).ok_or("the folder can't be read")?;
    let (mut report, mut globs) = (Report::default(), Vec::new());
    let read = || {
        os::read_text(&config_file, MAX_CONFIG_BYTES)
            .map_err(|error| error.to_string())
            .and_then(|text| Config::parse(text.replace("\r\n", "\n")))
    };
    match config_file.exists().then(read) {
        Some(Err(reason)) => {
            let (line, reason) =
                reason.strip_prefix("line ").and_then(|rest| rest.split_once(": ")).unwrap_or(("1", &reason));
            let fix = "correct the YAML there; until then no project is served and the docroot is not checked";
            report.add(finding::BAD_CONFIG, Severity::Error, &config_file, line.parse().unwrap_or(1), reason, fix);
        }
        _ => Terminal::bound(cli, &dir)?.look(|view| {
            for problem in view.shared.iter().flat_map(|shared| &shared.problems) {
                report.problem(
                    finding::BAD_PROJECT_FILE,
                    Severity::Error,
                    &repository.root().join(&problem.path),
                    problem,
                );
            }
            config::check(view, &config_file, &mut report)?;
            globs = docroot::check(view, &mut report)?;
            team::weigh(view, &mut repository, &mut report)
        })?,
    }
    rules::check(&mut repository, globs, &mut report);
    if let Some(found) = repository.team() {
        team::check(&mut repository, &found, &mut report);
        team::silence(&found, &mut report);
    }
    match if check.json { CheckFormat::Json } else { check.format } {
        CheckFormat::Text => formats::text(&report, check.strict),
        CheckFormat::Json => print(format_args!("{:#}\n", serde_json::json!(report.0))),
        CheckFormat::Sarif => formats::sarif(&report, &repository.tree.top),
        CheckFormat::Github => formats::github(&report, &repository.tree.top),
    }?;
    let fails = if check.strict { report.0.len() } else { report.count(Severity::Error) };
    Ok(if fails == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
