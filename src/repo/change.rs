//! What is about to happen to a path, or has happened.

use std::borrow::Cow;
use std::sync::Arc;

/// An edit with more replacements than this is not worked out, since each may cost a pass over the file.
const MAX_REPLACEMENTS: usize = 256;
const MAX_NEW_TEXT_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub(crate) struct Change {
    /// From the project's root, with `/`.
    pub path: String,
    pub kind: PathKind,
    pub edit: Edit,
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

/// How the file's text will differ from what is on disk.
#[derive(Clone, Default)]
pub(crate) enum Edit {
    /// The change has happened already, or nothing is known of it.
    #[default]
    None,
    Whole(Arc<str>),
    Replace(Arc<[Replacement]>),
    /// This text goes somewhere into the file.
    Insert(Arc<str>),
    Delete,
}

pub(crate) struct Replacement {
    /// Empty to add to the end.
    pub old: String,
    pub new: String,
    pub is_for_all: bool,
    /// `old` is whole lines, as in a patch.
    pub is_lines: bool,
}

impl Change {
    pub(crate) fn of(path: impl Into<String>, kind: PathKind) -> Self {
        Self { path: path.into(), kind, edit: Edit::None }
    }
}

impl Edit {
    /// The texts that it writes.
    pub(crate) fn written(&self) -> Vec<&str> {
        match self {
            Self::None | Self::Delete => Vec::new(),
            Self::Whole(text) | Self::Insert(text) => vec![text],
            Self::Replace(replacements) => replacements.iter().map(|replacement| replacement.new.as_str()).collect(),
        }
    }

    /// The file's text afterwards. `None` where that can't be told: hosts also match an old text loosely.
    pub(crate) fn apply<'a>(&'a self, old_text: impl FnOnce() -> Option<&'a str>) -> Option<Cow<'a, str>> {
        match self {
            Self::None => old_text().map(Cow::from),
            Self::Whole(text) => Some(Cow::from(&**text)),
            Self::Delete => Some("".into()),
            Self::Replace(replacements) if replacements.len() <= MAX_REPLACEMENTS => {
                let plain = |text: &str| text.replace("\r\n", "\n");
                // The newline in front lets the first line be found as any other is.
                let mut text = plain(&format!("\n{}", old_text()?));
                for Replacement { old, new, is_for_all, is_lines } in replacements.iter() {
                    if *is_lines && !text.ends_with('\n') {
                        text.push('\n');
                    }
                    // Given no old text for a file that has one, hosts do different things.
                    if old.is_empty() && !is_lines && text.len() > 1 {
                        return None;
                    }
                    if old.is_empty() {
                        text += new;
                        continue;
                    }
                    let (lead, from) = if *is_lines { ("\n", 0) } else { ("", 1) };
                    let (old, new) = (plain(&format!("{lead}{old}")), format!("{lead}{new}"));
                    let count = text[from..].matches(&old).take(if *is_for_all { usize::MAX } else { 1 }).count();
                    if count == 0 || count.saturating_mul(new.len()).saturating_add(text.len()) > MAX_NEW_TEXT_BYTES {
                        return None;
                    }
                    text = text[..from].to_owned() + &text[from..].replacen(&old, &new, count);
                }
                Some(text.split_off(1).into())
            }
            Self::Replace(_) | Self::Insert(_) => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_whose_result_is_unsure_or_too_large_is_not_worked_out() {
        let length = |text: &str, old: &str, new: &str, times: usize| {
            let replacement = |_| Replacement { old: old.into(), new: new.into(), is_for_all: true, is_lines: false };
            Edit::Replace((0..times).map(replacement).collect()).apply(|| Some(text)).map(|it| it.len())
        };
        assert_eq!([length("", "", "b", 1), length("a", "", "b", 1), length("a", "c", "b", 1)], [Some(1), None, None]);
        assert_eq!([MAX_REPLACEMENTS, MAX_REPLACEMENTS + 1].map(|times| length("a", "a", "a", times)), [Some(1), None]);
        // With the newline in front, these come to the limit and one more.
        let (half, sizes) = ("b".repeat(MAX_NEW_TEXT_BYTES / 2 - 2), ["aa.", "aa.."]);
        assert_eq!(sizes.map(|text| length(text, "a", &half, 1).is_some()), [true, false]);
    }
}
