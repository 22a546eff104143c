//! Everything that one request's rendering can see.

use std::cell::{OnceCell, RefCell};

use serde_json::Value;

use crate::content::source::library::Library;
use crate::machine::tasks::Task;
use crate::store::StoreError;
use crate::store::config::Config;
use crate::store::documents::{DocumentListing, DocumentStore};
use crate::store::flags::Flags;
use crate::store::project::ProjectEntry;

/// Who is reading, and what they have told the server.
pub(crate) trait Reader {
    /// The client, as the variable `agent` describes it.
    fn agent(&self) -> Value;
    /// The folder where the client keeps exports, unless a flag says otherwise.
    fn export_folder(&self) -> &'static str;
    fn protocol(&self) -> &'static str;
    fn root(&self) -> Option<&str>;
    fn prompt_name(&self) -> &str;
    /// The prefix of tool names, including its final `_`, or empty.
    fn tool_prefix(&self) -> &str;
    fn has_tool(&self, name: &str) -> bool;
    fn task_data(&self, task: Task) -> Value;
    fn running_tasks(&self) -> Vec<Task>;
}

/// What a result must say besides its value: all that was cut, skipped or left out. [HOST-5]
#[derive(Default)]
pub(crate) struct Notes(RefCell<Vec<String>>);

impl Notes {
    const SHOWN: usize = 50;

    pub(crate) fn add(&self, note: impl Into<String>) {
        let (note, mut notes) = (note.into(), self.0.borrow_mut());
        if !notes.iter().take(Self::SHOWN).any(|earlier| *earlier == note) {
            notes.push(note);
        }
    }

    pub(crate) fn left_out(&self, what: impl std::fmt::Display) {
        let note = format!("Left out {what}");
        self.add(if note.ends_with('?') { note } else { note + "." });
    }

    pub(crate) fn take(&self) -> Vec<String> {
        let mut notes = self.0.take();
        let more = notes.len().saturating_sub(Self::SHOWN);
        notes.truncate(Self::SHOWN);
        notes.extend((more > 0).then(|| format!("{more} more like these; `mcp-guide check` lists them all.")));
        notes
    }
}

pub(crate) struct Scene<'a> {
    pub library: &'a Library,
    pub config: &'a Config,
    pub project: Option<&'a ProjectEntry>,
    pub documents: &'a dyn DocumentStore,
    /// The owners whose stored documents are visible. The first owner that has a name hides the
    /// others' documents of it.
    pub owners: &'a [String],
    /// The text is one tenant's. Another may get other text for the same request, so no shared
    /// cache may keep it. [CACHE-4]
    pub is_tenants: bool,
    pub reader: &'a dyn Reader,
    pub notes: &'a Notes,
    /// Top-level variables, each made when a template first names it.
    pub computed: Computed,
}

pub(crate) struct Computed(pub(crate) [OnceCell<Value>; NAMES.len()]);

impl Default for Computed {
    fn default() -> Self {
        Self(std::array::from_fn(|_| OnceCell::new()))
    }
}

impl Scene<'_> {
    pub(crate) fn stored(&self, category: &str) -> Result<DocumentListing, StoreError> {
        self.documents.list(self.owners, category)
    }

    pub(crate) fn flags(&self) -> &Flags {
        self.project.map_or(&self.config.global_flags, |project| &project.flags)
    }
}

/// The top-level variables of every template.
pub(crate) const NAMES: [&str; 31] = [
    "prompt",
    "tool_prefix",
    "@",
    "h1",
    "h2",
    "h3",
    "h4",
    "h5",
    "h6",
    "b",
    "i",
    "INSTRUCTION_NO_DISPLAY",
    "server",
    "agent",
    "client",
    "user",
    "repo",
    "projects",
    "projects_count",
    "client_working_dir",
    "path",
    "flags",
    "feature_flags",
    "flag_values",
    "feature_flag_values",
    "workflow-file",
    "workflow",
    "openspec",
    "tasks",
    "commands",
    "command_categories",
];
