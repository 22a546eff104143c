//! What is about to happen to a path, or has happened.

use std::sync::Arc;

#[derive(Clone)]
pub(crate) struct Change {
    /// From the project's root, with `/`.
    pub path: String,
    pub kind: PathKind,
    /// What is about to be written there, where that is known.
    pub new_text: Option<Arc<str>>,
}

/// What the caller knows of a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PathKind {
    /// The disk decides whether it is a file or a folder.
    Unknown,
    /// It need not exist, and links may lead it elsewhere.
    File,
    Folder,
    /// A walk has just found this file, so no link is on the way to it.
    Walked,
}

impl Change {
    pub(crate) fn of(path: impl Into<String>, kind: PathKind) -> Self {
        Self { path: path.into(), kind, new_text: None }
    }
}
