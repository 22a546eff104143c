//! The outcome of checking a token, whether static or from OAuth.

use crate::machine::access::Role;

/// Why a token is refused, with a reason for the log. It never quotes the token.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Refused {
    Invalid(&'static str),
    /// The token is sound, and grants nothing here.
    Forbidden(&'static str),
    NoKeys,
}

pub(crate) fn role(word: &str) -> Option<Role> {
    match word {
        "reader" => Some(Role::Reader),
        "editor" => Some(Role::Editor),
        _ => None,
    }
}
