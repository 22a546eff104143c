//! Finding, parsing and rendering documents. It knows nothing of Sessions or of the wire.

pub mod agent;
pub mod cache;
pub mod commands;
pub mod document;
pub mod expression;
pub mod format;
pub mod forms;
pub mod instruction;
pub mod library;
pub mod matching;
pub mod openspec;
pub mod options;
pub mod profiles;
pub mod render;
pub mod rules;
pub mod scene;
pub mod search;
pub mod select;
pub mod skills;
pub mod template;
pub mod uri;
mod variables;
pub mod workflow;

use std::fmt;

/// Why one file can't be served.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub kind: ProblemKind,
    /// From the docroot.
    pub path: String,
    pub line: Option<usize>,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    Unreadable,
    TooLarge,
    Outside,
    Template,
}

impl Problem {
    pub fn new(kind: ProblemKind, path: &str, reason: impl fmt::Display) -> Self {
        Self { kind, path: path.into(), line: None, reason: reason.to_string() }
    }

    pub fn io(path: &str, error: &std::io::Error) -> Self {
        let kind = if error.kind() == std::io::ErrorKind::FileTooLarge {
            ProblemKind::TooLarge
        } else {
            ProblemKind::Unreadable
        };
        Self::new(kind, path, error)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}, line {line}: {}", self.path, self.reason),
            None => write!(f, "{}: {}", self.path, self.reason),
        }
    }
}

/// Why a request for content fails as a whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ContentError {
    NotFound(String),
    Invalid(String),
    /// The messages of a command's `_error` sections.
    Rejected(Vec<String>),
    TooLarge(String),
    File(Problem),
}

impl From<Problem> for ContentError {
    fn from(problem: Problem) -> Self {
        Self::File(problem)
    }
}

/// " Did you mean …?", or else what there is to choose from.
pub fn suggest<'a>(wrong: &str, known: impl Iterator<Item = &'a str>) -> String {
    const SHOWN: usize = 30;
    let known: Vec<&str> = known.collect();
    let wrong: String = wrong.chars().take(100).collect();
    match difflib::get_close_matches(&wrong, known.clone(), 1, 0.7).first() {
        Some(closest) => format!(" Did you mean `{closest}`?"),
        None if known.is_empty() || known.len() > SHOWN => String::new(),
        None => format!(" Choose from: {}.", known.join(", ")),
    }
}

/// "1 byte", "2 bytes".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
