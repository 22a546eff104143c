//! Why a call failed, in words that name the cause and the fix.

use serde_json::{Value, json};

use super::error_type::ErrorType;
use crate::content::error::ContentError;
use crate::store::StoreError;
use crate::text::problem::{Problem, ProblemKind};

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: &'static str,
    pub text: String,
    pub data: Option<Box<Value>>,
}

impl Failure {
    /// An error may quote what the client sent, which can be of any size.
    const MAX_CHARS: usize = 4000;

    pub fn new(kind: &'static str, text: impl Into<String>) -> Self {
        let mut text: String = text.into();
        if let Some((end, _)) = text.char_indices().nth(Self::MAX_CHARS) {
            text.replace_range(end.., "…");
        }
        Self { kind, text, data: None }
    }

    pub(crate) fn of(error_type: ErrorType, text: impl Into<String>) -> Self {
        Self::new(error_type.name(), text)
    }

    pub(crate) fn error_type(&self) -> Option<ErrorType> {
        ErrorType::named(self.kind)
    }

    pub(crate) fn retyped(self, from: ErrorType, to: ErrorType) -> Self {
        self.renamed(from.name(), to.name())
    }

    /// A bad argument, by name. [HOST-1]
    pub fn argument(field: &str, reason: impl std::fmt::Display) -> Self {
        let failure = Self::of(ErrorType::Validation, format!("Bad `{field}`: {reason}."));
        Self { data: Some(json!({"validation_errors": [{"field": field, "message": failure.text}]}).into()), ..failure }
    }

    pub fn not_found(text: impl Into<String>) -> Self {
        Self::of(ErrorType::NotFound, text)
    }

    pub fn unavailable(text: impl Into<String>) -> Self {
        Self::of(ErrorType::Unavailable, text)
    }

    /// One text for every cause, so that it does not tell whether the id exists. [ERA-6] [TEAM-3]
    pub fn invalid_session() -> Self {
        Self::of(ErrorType::InvalidSession, "That session_id is unknown or has expired.")
    }

    pub fn no_project() -> Self {
        Self::of(ErrorType::NoProject, "No project is bound for this request.")
    }

    /// The same failure under another type, where a tool has its own name for it.
    pub fn renamed(self, from: &str, kind: &'static str) -> Self {
        if self.kind == from { Self { kind, ..self } } else { self }
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Read(text) => Self::of(ErrorType::ConfigRead, text),
            StoreError::Write(text) => Self::of(ErrorType::Save, text),
            StoreError::Unavailable(text) => Self::unavailable(text),
        }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        let kind = match problem.kind {
            ProblemKind::Unreadable => ErrorType::FileRead,
            ProblemKind::TooLarge => ErrorType::MaxSizeExceeded,
            ProblemKind::Outside => ErrorType::Security,
            ProblemKind::Template => ErrorType::Template,
        };
        Self::of(kind, problem.to_string())
    }
}

impl From<ContentError> for Failure {
    fn from(error: ContentError) -> Self {
        match error {
            ContentError::NotFound(text) => Self::not_found(text),
            ContentError::Invalid(text) => Self::of(ErrorType::Validation, text),
            ContentError::Rejected(errors) => Self {
                data: Some(json!({"errors": errors}).into()),
                ..Self::of(ErrorType::Validation, errors.join("\n"))
            },
            ContentError::TooLarge(text) => Self::of(ErrorType::MaxSizeExceeded, text),
            ContentError::File(problem) => problem.into(),
        }
    }
}

/// For a command, which shows only the words.
impl From<Failure> for String {
    fn from(failure: Failure) -> Self {
        failure.text
    }
}
