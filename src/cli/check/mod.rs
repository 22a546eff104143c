//! `mcp-guide check`: diagnostics for the configuration, the docroot and the rule files.

mod config;
mod docroot;
mod report;
mod rules;

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use super::options::Cli;
use super::output::{Exit, print};
use super::terminal::{Terminal, root_of};
use crate::os;
use crate::rules::Misnamed;
use crate::rules::Repository;
use crate::store::config::{Config, MAX_CONFIG_BYTES};
use crate::text::wording::count;
use report::{Report, Severity};

pub fn run(cli: &Cli, dir: &Path, json: bool) -> Exit {
    let (root, config_file) = (root_of(dir)?, cli.config_folder()?.join("config.yaml"));
    let mut report = Report::default();
    let mut globs = Vec::new();
    let read = || {
        os::read_text(&config_file, MAX_CONFIG_BYTES)
            .map_err(|error| error.to_string())
            .and_then(|text| Config::parse(text.replace("\r\n", "\n")))
    };
    match config_file.exists().then(read) {
        Some(Err(reason)) => {
            let (line, reason) =
                reason.strip_prefix("line ").and_then(|rest| rest.split_once(": ")).unwrap_or(("1", &reason));
            report.add(
                Severity::Error,
                &config_file,
                line.parse().unwrap_or(1),
                reason,
                "correct the YAML there; until then no project is served and the docroot is not checked",
            );
        }
        _ => Terminal::bound(cli, dir)?.look(|view| {
            config::check(view, &config_file, &mut report)?;
            globs = docroot::check(view, &mut report)?;
            Ok(())
        })?,
    }
    rules::check(
        Repository::around(&root, Arc::default(), Misnamed::Name).ok_or("the folder can't be read")?,
        globs,
        &mut report,
    );
    let errors = report.0.iter().filter(|diagnostic| diagnostic.severity == Severity::Error).count();
    if json {
        print(format_args!("{:#}\n", serde_json::json!(report.0)))?;
    } else {
        report.0.iter().try_for_each(|diagnostic| diagnostic.print().map(drop))?;
        print(format_args!("{}, {}\n", count(errors, "error"), count(report.0.len() - errors, "warning")))?;
    }
    Ok(if errors == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
