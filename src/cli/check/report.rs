//! Findings, and how they are printed.

use std::path::Path;

use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;

use crate::cli::output::{Exit, print, print_styled};
use crate::text::problem::{Problem, ProblemKind};
use crate::text::wording::one_line;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Something is not served as it was written.
    Error,
    /// It is served, but probably not as it was meant.
    Warning,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Diagnostic {
    file: String,
    line: usize,
    pub severity: Severity,
    message: String,
    fix: String,
}

#[derive(Default)]
pub struct Report(pub std::collections::BTreeSet<Diagnostic>);

impl Report {
    pub fn add(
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
    pub fn problem(&mut self, severity: Severity, file: &Path, problem: &Problem) {
        let usual = match problem.kind {
            ProblemKind::Template => "correct the template or its front matter at that line",
            ProblemKind::Outside => "copy that file inside, or remove the reference",
            ProblemKind::Unreadable | ProblemKind::TooLarge => "correct the file, or remove it",
        };
        let (message, fix) = problem.reason.split_once("; ").unwrap_or((&problem.reason, usual));
        self.add(severity, file, problem.line.unwrap_or(1), message, fix);
    }
}

impl Diagnostic {
    pub fn print(&self) -> Exit {
        let (word, style): (_, Style) = match self.severity {
            Severity::Error => ("error", AnsiColor::Red.on_default().bold()),
            Severity::Warning => ("warning", AnsiColor::Yellow.on_default().bold()),
        };
        print(format_args!("{}:{}: ", one_line(&self.file), self.line))?;
        print_styled(style, word)?;
        print(format_args!(": {}\n  fix: {}\n", one_line(&self.message), one_line(&self.fix)))
    }
}
