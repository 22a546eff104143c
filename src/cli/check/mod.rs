//! `mcp-guide check`: diagnostics for the configuration, the docroot and the rule files.

mod config;
mod docroot;
mod rules;

use std::fmt;
use std::path::Path;
use std::process::ExitCode;

use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;

use super::terminal::{Terminal, root_of};
use super::{Cli, Outcome, print};
use crate::os;
use crate::rules::Repository;
use crate::store::config::{Config, MAX_CONFIG_BYTES};
use crate::text::problem::{Problem, ProblemKind};
use crate::text::wording::count;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Severity {
    /// Something is not served as it was written.
    Error,
    /// It is served, but probably not as it was meant.
    Warning,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Diagnostic {
    file: String,
    line: usize,
    severity: Severity,
    message: String,
    fix: String,
}

#[derive(Default)]
struct Report(std::collections::BTreeSet<Diagnostic>);

impl Report {
    fn add(
        &mut self,
        severity: Severity,
        file: &Path,
        line: usize,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) {
        let here = std::env::current_dir().unwrap_or_default();
        let file = file.strip_prefix(here).unwrap_or(file).display().to_string();
        self.0.insert(Diagnostic { file, line: line.max(1), severity, message: message.into(), fix: fix.into() });
    }

    /// A reason ends in its fix, after a semicolon, where it has one of its own.
    fn problem(&mut self, severity: Severity, file: &Path, problem: &Problem) {
        let usual = match problem.kind {
            ProblemKind::Template => "correct the template or its front matter at that line",
            ProblemKind::Outside => "copy that file inside, or remove the reference",
            ProblemKind::Unreadable | ProblemKind::TooLarge => "correct the file, or remove it",
        };
        let (message, fix) = problem.reason.split_once("; ").unwrap_or((&problem.reason, usual));
        self.add(severity, file, problem.line.unwrap_or(1), message, fix);
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (word, style): (_, Style) = match self.severity {
            Severity::Error => ("error", AnsiColor::Red.on_default().bold()),
            Severity::Warning => ("warning", AnsiColor::Yellow.on_default().bold()),
        };
        writeln!(f, "{}:{}: {style}{word}{style:#}: {}\n  fix: {}", self.file, self.line, self.message, self.fix)
    }
}

pub fn run(cli: &Cli, dir: &Path, json: bool) -> Outcome {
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
    rules::check(Repository::open(&root).ok_or("the folder can't be read")?, globs, &mut report);
    let errors = report.0.iter().filter(|diagnostic| diagnostic.severity == Severity::Error).count();
    if json {
        print(format_args!("{:#}\n", serde_json::json!(report.0)))?;
    } else {
        report.0.iter().try_for_each(|diagnostic| print(diagnostic).map(drop))?;
        print(format_args!("{}, {}\n", count(errors, "error"), count(report.0.len() - errors, "warning")))?;
    }
    Ok(if errors == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
