//! Why a request for content fails.

use crate::text::problem::Problem;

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
