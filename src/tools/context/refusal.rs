//! What a caller is told when the core refuses its request.

use crate::machine::Refusal;
use crate::project::error_type::ErrorType;
use crate::project::failure::Failure;
use crate::session::request::RequestError;

impl From<RequestError> for Failure {
    fn from(error: RequestError) -> Self {
        let bad_path = |reason: &dyn std::fmt::Display| {
            Self::of(
                ErrorType::InvalidName,
                format!("Bad `path`: {reason}. Give the absolute path of the project's root folder."),
            )
        };
        match error {
            RequestError::Refused(Refusal::InvalidSession) => Self::invalid_session(),
            RequestError::Refused(Refusal::AlreadyBound) => {
                Self::of(ErrorType::Project, "A project is already bound; use switch_project to change it.")
            }
            RequestError::Refused(Refusal::SessionExpiring) => {
                Self::of(ErrorType::SessionExpiring, "Work on the previous project is still finishing; try again.")
            }
            RequestError::Refused(Refusal::NotShared) => {
                bad_path(&"`~`, variables and relative paths need a file system that the server has verified it shares")
            }
            RequestError::Refused(Refusal::RelativeBind) => bad_path(&"a first bind can't be relative"),
            RequestError::Refused(Refusal::TooManyInteractions) => {
                Self::unavailable("The server holds as many sessions as it can; try again later.")
            }
            RequestError::Refused(Refusal::ShuttingDown) => Self::unavailable("The server is stopping; try again."),
            RequestError::Path(error) => bad_path(&error),
            RequestError::Expansion(reason) => bad_path(&reason),
            RequestError::Name => Self::of(
                ErrorType::InvalidName,
                format!("Bad `name`: it must be 1 to {} letters, digits, `_` or `-`.", crate::root::MAX_NAME_CHARS),
            ),
            RequestError::Unavailable(reason) => Self::unavailable(reason),
        }
    }
}
