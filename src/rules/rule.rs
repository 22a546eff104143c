//! One rule file, as it was understood.

use std::sync::Arc;

use super::conditions::Conditions;
use super::formats::{Format, Trigger};

#[derive(Debug)]
pub(crate) struct Rule {
    /// From the repository's root.
    pub path: String,
    /// The package that it belongs to; empty for the root.
    pub folder: String,
    pub format: &'static Format,
    pub name: String,
    pub description: String,
    pub trigger: Trigger,
    /// The line that holds its globs.
    pub line: usize,
    /// Its own text, then that of each file that it imports.
    pub texts: Vec<Text>,
    /// The folder that it belongs to, from the top of the checkout.
    pub package: String,
    /// Every host reads its front matter as we do.
    pub is_regular: bool,
    /// The globs that we take exactly as they are written; none if some glob excludes.
    pub plain_globs: Vec<String>,
    /// The hosts for which the project file disables it.
    pub not_for_hosts: Vec<&'static str>,
    /// Why its trigger is `Off`.
    pub off_because: &'static str,
    /// Only a person may ask for it, so it is neither offered nor found by search.
    pub is_hidden: bool,
    pub conditions: Conditions,
    pub pack: Option<Arc<InPack>>,
}

#[derive(Debug)]
pub(crate) struct InPack {
    /// Its position in the project file.
    pub order: usize,
    pub name: String,
    /// The folder that it counts as lying in, from the top.
    pub home: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Text {
    pub path: String,
    pub body: String,
    /// Equal for equal text, so that a copy or a symlink is served once.
    pub digest: u64,
    /// The file that `path` leads to, if that is a link.
    pub real: Option<String>,
    /// Each import on the way to it is Markdown, set apart by spaces, and at most four deep.
    pub is_plainly_reached: bool,
    /// It holds imports and nothing else.
    pub only_imports: bool,
}

impl Rule {
    /// Tells one of its texts from the same words in a rule for other files.
    pub(crate) fn key_of(&self, text: &Text) -> u64 {
        key(text.digest, &self.folder, if let Trigger::Globs(globs) = &self.trigger { globs } else { &[] })
    }
}

/// Stands for a text together with the files that it is for.
pub(crate) fn key(digest: u64, folder: &str, globs: &[String]) -> u64 {
    crate::root::sha256_u64(format!("{digest} {folder:?} {globs:?}").as_bytes())
}
