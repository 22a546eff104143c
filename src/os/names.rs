//! The several ways in which Windows and macOS let one file be named.

use std::borrow::Cow;
use std::path::{Component, Path, Prefix};

use unicode_normalization::UnicodeNormalization;

use crate::root::from_git_bash;

/// This assumes each system's default file system.
pub(crate) const IGNORES_CASE: bool = cfg!(any(windows, target_os = "macos"));

/// A path as this system's own programs write it. [PATH-6]
pub(crate) fn native(path: &str) -> Cow<'_, str> {
    if cfg!(windows) { from_git_bash(path) } else { path.into() }
}

/// macOS may give `é` as `e` and an accent, where an editor saves one character.
pub(crate) fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { String::from_iter(text.nfc()).into() }
}

/// Returns the name under which an entry, not a link, is stored. Another case or composition, a final dot or a short
/// name may reach the same entry, but globs and ignore files mean the stored name.
pub(crate) fn stored_name(path: &Path) -> Option<String> {
    Some(dunce::canonicalize(path).ok()?.file_name()?.to_str()?.into())
}

/// Whether this is a network path. Windows signs in to the machine that it names as soon as the path is looked at.
pub(crate) fn is_on_the_network(path: &Path) -> bool {
    let is_drive = |prefix| matches!(prefix, Prefix::Disk(_) | Prefix::VerbatimDisk(_));
    matches!(path.components().next(), Some(Component::Prefix(prefix)) if !is_drive(prefix.kind()))
}
