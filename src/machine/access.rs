//! Who may do what: `spec/access.md`.

use alloc::string::String;

use serde::{Deserialize, Serialize};

use super::{InteractionId, Named};

/// A caller, as its credentials name it. Without credentials both parts are empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Principal {
    pub tenant: String,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Reader,
    Editor,
}

/// The server's `--tools`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Toolset {
    Reader,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// Use a tool that an agent needs to bind, read or answer the server.
    Essential,
    /// Use any other tool that changes nothing.
    Inspect,
    /// Change the configuration or a stored document.
    Write,
    /// Have the server store a record of its own: a new project, or a check of OpenSpec.
    Record,
}

/// Decides both what is listed and what may be called. [TEAM-2] [TEAM-6]
pub fn allows(role: Role, toolset: Toolset, action: Action) -> bool {
    match action {
        Action::Essential => true,
        Action::Inspect => toolset == Toolset::All,
        Action::Write => toolset == Toolset::All && role == Role::Editor,
        Action::Record => role == Role::Editor,
    }
}

/// What a passed `session_id` names for this caller. Another caller's is the same as none, so the
/// core can't answer the two differently. [TEAM-2] [TEAM-3]
pub fn named(caller: &Principal, found: Option<(InteractionId, &Principal)>) -> Named {
    match found {
        Some((id, owner)) if owner == caller => Named::Id(id),
        Some(_) | None => Named::Unknown,
    }
}
