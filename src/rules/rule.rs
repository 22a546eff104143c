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
    /// Its imports are Markdown, set apart by spaces, and at most four deep.
    pub has_plain_imports: bool,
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
}
