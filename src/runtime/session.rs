//! The text behind a Session's handles. The core never sees it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::OnceLock;

use serde_json::Value;

use crate::machine::tasks::Task;
use crate::os;
use crate::root::{Identity, Root};

#[derive(Debug)]
pub struct Session {
    /// The public `session_id`. Never logged. [LIFE-10]
    pub id: String,
    pub root: Root,
    pub identity: Identity,
    pub key: String,
    task_data: Mutex<BTreeMap<Task, Value>>,
    /// Where its repository's `.mcp-guide` could be.
    pub(crate) team_places: OnceLock<Vec<PathBuf>>,
    /// Whose stored documents it sees.
    pub(crate) owners: OnceLock<Vec<String>>,
}

impl Session {
    pub fn new(id: String, root: Root, identity: Identity) -> Self {
        Self {
            id,
            root,
            key: identity.key(),
            identity,
            task_data: Mutex::default(),
            team_places: OnceLock::new(),
            owners: OnceLock::new(),
        }
    }

    /// What the agent has told this task so far; null if nothing.
    pub fn task_data(&self, task: Task) -> Value {
        os::lock(&self.task_data).get(&task).cloned().unwrap_or_default()
    }

    pub fn change_task_data<T>(&self, task: Task, change: impl FnOnce(&mut Value) -> T) -> T {
        change(os::lock(&self.task_data).entry(task).or_default())
    }

    pub(super) fn all_task_data(&self) -> BTreeMap<Task, Value> {
        os::lock(&self.task_data).clone()
    }

    pub(super) fn discard_task_data(&self, task: Task) {
        os::lock(&self.task_data).remove(&task);
    }
}
