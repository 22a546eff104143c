//! A repository's layers of the library: its `.mcp-guide/docs`, and its packs'. They are a stranger's,
//! so each path is decided by the repository's one gate. [SHARE-3]

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::machine::tasks::Task;
use crate::repo::tree::Tree;
use crate::text::paths::below;

pub(crate) struct Guests {
    pub tree: Arc<Tree>,
    /// From the top, the topmost first.
    pub layers: Vec<String>,
    /// The documents of packs that the project file turns off, from the top.
    pub disabled: Vec<String>,
    pub selected: Arc<GuestFiles>,
}

/// What the project file selects. None of it comes from the person's documents. [SHARE-2]
#[derive(Debug, Default)]
pub(crate) struct GuestFiles {
    pub categories: BTreeSet<String>,
    pub collections: BTreeSet<String>,
}

/// Whether it is one of the files by which the server itself speaks.
pub(crate) fn is_reserved(path: &str) -> bool {
    let tasks = [Task::ClientInfo, Task::Workflow, Task::OpenSpecCli, Task::OpenSpecProject];
    let templates = tasks.iter().flat_map(|task| task.topics()).map(|topic| topic.template());
    let (path, stem) = (path.to_lowercase(), path.split('.').next().unwrap_or_default().to_lowercase());
    below(&path, "_system").is_some() || templates.chain(["_profiles/_default"]).any(|reserved| reserved == stem)
}
