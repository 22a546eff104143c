//! What checking a token comes to, whichever kind it is.

use crate::machine::access::Role;

pub enum Denied {
    Invalid,
    NoKeys,
}

pub fn role(word: &str) -> Option<Role> {
    match word {
        "reader" => Some(Role::Reader),
        "editor" => Some(Role::Editor),
        _ => None,
    }
}
