//! A repository's layers of the library: its `.mcp-guide/docs`, and its packs'. They are a stranger's,
//! so each path is decided by the repository's one gate. [SHARE-3]

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::machine::tasks::Task;
use crate::repo::tree::Tree;
use crate::text::paths::below;

pub(crate) struct Guests {
    pub tree: Arc<Tree>,
    /// The layers' folders, relative to the top of the checkout, with the topmost layer first.
    pub layers: Vec<String>,
    /// The pack documents that the project file turns off, as paths from the top of the checkout.
    pub disabled: Vec<String>,
    pub selected: Arc<GuestFiles>,
}

/// The categories and collections that the project file selects. They never draw on the person's documents. [SHARE-2]
#[derive(Debug, Default)]
pub(crate) struct GuestFiles {
    pub categories: BTreeSet<String>,
    pub collections: BTreeSet<String>,
}

/// Whether `path` is one of the server's own templates or its default profile.
pub(crate) fn is_reserved(path: &str) -> bool {
    let tasks = [Task::ClientInfo, Task::Workflow, Task::OpenSpecCli, Task::OpenSpecProject];
    let templates = tasks.iter().flat_map(|task| task.topics()).map(|topic| topic.template());
    let (path, stem) = (path.to_lowercase(), path.split('.').next().unwrap_or_default().to_lowercase());
    below(&path, "_system").is_some() || templates.chain(["_profiles/_default"]).any(|reserved| reserved == stem)
}
