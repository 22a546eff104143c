//! The text behind a Session's handles. The core never sees it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::machine::tasks::Task;
use crate::os;
use crate::repo::site::Site;
use crate::root::{Identity, Root};

#[derive(Debug)]
pub(crate) struct BoundSession {
    /// The public `session_id`. Never logged. [LIFE-10]
    pub id: String,
    pub site: Arc<Site>,
    task_data: Mutex<BTreeMap<Task, Value>>,
}

impl std::ops::Deref for BoundSession {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl BoundSession {
    pub(crate) fn new(id: String, root: Root, identity: Identity) -> Self {
        Self { id, site: Site::new(root, identity).into(), task_data: Mutex::default() }
    }

    /// Returns what the agent has told this task so far, or null.
    pub(crate) fn task_data(&self, task: Task) -> Value {
        os::lock(&self.task_data).get(&task).cloned().unwrap_or_default()
    }

    pub(crate) fn change_task_data<T>(&self, task: Task, change: impl FnOnce(&mut Value) -> T) -> T {
        change(os::lock(&self.task_data).entry(task).or_default())
    }

    pub(crate) fn all_task_data(&self) -> BTreeMap<Task, Value> {
        os::lock(&self.task_data).clone()
    }

    pub(crate) fn discard_task_data(&self, task: Task) {
        os::lock(&self.task_data).remove(&task);
    }
}
