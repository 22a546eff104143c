//! One rule file, as it was understood.

/// When a rule applies. Globs start from the repository's root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trigger {
    /// To every path in its folder and below.
    Folder,
    Globs(Vec<String>),
    OnRequest,
    Off,
}

#[derive(Debug)]
pub struct Rule {
    /// From the repository's root.
    pub path: String,
    /// The package that it belongs to; empty for the root.
    pub folder: String,
    pub format: &'static str,
    pub name: String,
    pub description: String,
    pub trigger: Trigger,
    /// The line that holds its globs.
    pub line: usize,
    /// Its own text, then that of each file that it imports.
    pub texts: Vec<Text>,
}

#[derive(Clone, Debug)]
pub struct Text {
    pub path: String,
    pub body: String,
    /// Equal for equal text, so that a copy or a symlink is served once.
    pub digest: u64,
}
