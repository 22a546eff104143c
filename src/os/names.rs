//! The several ways in which Windows and macOS let one file be named.

use std::borrow::Cow;
use std::path::{Component, Path, Prefix};

use unicode_normalization::UnicodeNormalization;

use crate::root::from_git_bash;

/// As their file systems are set up by default.
pub(crate) const IGNORES_CASE: bool = cfg!(any(windows, target_os = "macos"));

/// A path as this system's own programs write it. [PATH-6]
pub(crate) fn native(path: &str) -> Cow<'_, str> {
    if cfg!(windows) { from_git_bash(path) } else { path.into() }
}

/// macOS may give `é` as `e` and an accent, where an editor saves one character.
pub(crate) fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { String::from_iter(text.nfc()).into() }
}

/// The name under which an entry that is no link is stored, where others lead to it too: in another
/// case or composition, with a dot at its end, or in its short form. Globs and ignore files mean that one.
pub(crate) fn stored_name(path: &Path) -> Option<String> {
    Some(dunce::canonicalize(path).ok()?.file_name()?.to_str()?.into())
}

/// Windows signs in to the machine that such a path names as soon as it is looked at.
pub(crate) fn is_on_the_network(path: &Path) -> bool {
    let is_drive = |prefix| matches!(prefix, Prefix::Disk(_) | Prefix::VerbatimDisk(_));
    matches!(path.components().next(), Some(Component::Prefix(prefix)) if !is_drive(prefix.kind()))
}
