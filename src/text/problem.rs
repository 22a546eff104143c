//! What is wrong with a file, and where.

use std::fmt;

/// Why one file can't be served.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Problem {
    pub kind: ProblemKind,
    /// From the docroot.
    pub path: String,
    pub line: Option<usize>,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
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
