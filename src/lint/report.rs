//! What was found, and where.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::finding::Finding;
use crate::text::problem::{Problem, ProblemKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Severity {
    /// Something is not served as it was written.
    Error,
    /// Something is served, but probably not as its author meant.
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Diagnostic {
    /// The path is relative to the working folder, if the file is below that.
    pub file: String,
    pub line: usize,
    pub severity: Severity,
    pub message: String,
    pub fix: String,
    /// A finding's, or a guardrail's.
    pub id: String,
    /// For `verify --history`: the commit's id and subject.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// It is about a file that only this person has.
    #[serde(rename = "personal", skip_serializing_if = "std::ops::Not::not")]
    pub is_personal: bool,
    /// It is a new waiver, or a new match under one.
    #[serde(skip)]
    pub is_waived: bool,
    /// The line, and the bytes of it that match.
    #[serde(skip)]
    pub excerpt: Option<(String, usize, usize)>,
    #[serde(skip)]
    pub path: PathBuf,
}

impl Diagnostic {
    pub(crate) fn new(id: &str, severity: Severity, path: &Path, line: usize, message: String, fix: String) -> Self {
        let here = std::env::current_dir().unwrap_or_default();
        // On Windows a path that was joined from parts would show both kinds of slash.
        let file = path.strip_prefix(here).unwrap_or(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        let (id, line, path) = (id.into(), line.max(1), path.into());
        Self {
            file,
            line,
            severity,
            message,
            fix,
            id,
            commit: None,
            is_personal: false,
            is_waived: false,
            excerpt: None,
            path,
        }
    }
}

#[derive(Default)]
pub(crate) struct Report(pub BTreeSet<Diagnostic>);

impl Report {
    pub(crate) fn add(
        &mut self,
        finding: Finding,
        severity: Severity,
        path: &Path,
        line: usize,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) {
        self.0.insert(Diagnostic::new(finding.id(), severity, path, line, message.into(), fix.into()));
    }

    /// Adds a finding from a reason, whose text after a semicolon is the fix.
    pub(crate) fn reason(&mut self, finding: Finding, severity: Severity, file: &Path, line: usize, reason: &str) {
        self.problem(
            finding,
            severity,
            file,
            &Problem { line: Some(line), ..Problem::new(ProblemKind::Unreadable, "", reason) },
        );
    }

    pub(crate) fn problem(&mut self, finding: Finding, severity: Severity, file: &Path, problem: &Problem) {
        let usual = match problem.kind {
            ProblemKind::Template => "correct the template or its front matter at that line",
            ProblemKind::Outside => "copy that file inside, or remove the reference",
            ProblemKind::Unreadable | ProblemKind::TooLarge => "correct the file, or remove it",
        };
        let (message, fix) = problem.reason.split_once("; ").unwrap_or((&problem.reason, usual));
        self.add(finding, severity, file, problem.line.unwrap_or(1), message, fix);
    }

    /// A warning about a person's own file fails no repository's gate.
    pub(crate) fn fails(&self, is_strict: bool) -> bool {
        self.0.iter().any(|it| it.severity == Severity::Error || (is_strict && !it.is_personal))
    }

    pub(crate) fn count(&self, severity: Severity) -> usize {
        self.0.iter().filter(|diagnostic| diagnostic.severity == severity).count()
    }
}
