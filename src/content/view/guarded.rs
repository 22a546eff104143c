//! What a repository's templates may see: no other project, nothing that the client told of itself, and
//! none of the person's documents. [SHARE-2] [SHARE-3]

use serde_json::Value;

use super::scene::{Computed, Reader, Scene};
use crate::content::source::library::Library;
use crate::machine::tasks::Task;

impl Scene<'_> {
    /// Runs `work` in a scene that has only the built-in library and the repository's layers.
    pub(crate) fn as_guest<T>(&self, work: impl FnOnce(&Scene<'_>) -> T) -> T {
        self.discreetly(&self.library.without_docroots(), work)
    }

    pub(crate) fn discreetly<T>(&self, library: &Library, work: impl FnOnce(&Scene<'_>) -> T) -> T {
        let (config, reader) = (self.config.without_projects(), &Discreet(self.reader));
        work(&Scene { library, config, reader, owners: &[], computed: Computed::default(), ..*self })
    }

    pub(crate) fn is_teams_category(&self, name: &str) -> bool {
        self.library.guests().is_some_and(|guests| guests.selected.categories.contains(name))
    }

    pub(crate) fn as_guest_if<T>(&self, is_guest: bool, work: impl FnOnce(&Scene<'_>) -> T) -> T {
        if is_guest { self.as_guest(work) } else { work(self) }
    }

    /// The scene that a category's documents come from.
    pub(crate) fn of_category<T>(&self, name: &str, work: impl FnOnce(&Scene<'_>) -> T) -> T {
        self.as_guest_if(self.is_teams_category(name), work)
    }
}

struct Discreet<'a>(&'a dyn Reader);

impl Reader for Discreet<'_> {
    fn agent(&self) -> Value {
        self.0.agent()
    }

    fn task_data(&self, task: Task) -> Value {
        if task == Task::ClientInfo { Value::Null } else { self.0.task_data(task) }
    }

    fn export_folder(&self) -> &'static str {
        self.0.export_folder()
    }

    fn protocol(&self) -> &'static str {
        self.0.protocol()
    }

    fn has_tool(&self, name: &str) -> bool {
        self.0.has_tool(name)
    }

    fn root(&self) -> Option<&str> {
        self.0.root()
    }

    fn running_tasks(&self) -> Vec<Task> {
        self.0.running_tasks()
    }

    fn prompt_name(&self) -> &str {
        self.0.prompt_name()
    }

    fn tool_prefix(&self) -> &str {
        self.0.tool_prefix()
    }
}
