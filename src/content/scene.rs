//! Everything that one request's rendering can see.

use std::cell::{OnceCell, RefCell};

use serde_json::{Value, json};

use super::library::Library;
use super::template::Host;
use super::uri::SCHEME;
use super::{commands, expression, skills, variables};
use crate::machine::tasks::Task;
use crate::store::config::Config;
use crate::store::documents::DocumentStore;
use crate::store::flags::Flags;
use crate::store::project::Project;

/// Who is reading, and what they have told the server.
pub trait Reader {
    /// The client's name and version.
    fn client(&self) -> (&str, &str);
    fn protocol(&self) -> &'static str;
    fn root(&self) -> Option<&str>;
    fn prompt_name(&self) -> &str;
    /// With its `_`, or empty.
    fn tool_prefix(&self) -> &str;
    fn has_tool(&self, name: &str) -> bool;
    fn task_data(&self, task: Task) -> Value;
    fn running_tasks(&self) -> Vec<Task>;
}

/// What a result must say besides its value: all that was cut, skipped or left out. [HOST-5]
#[derive(Default)]
pub struct Notes(RefCell<Vec<String>>);

impl Notes {
    const SHOWN: usize = 50;

    pub fn add(&self, note: impl Into<String>) {
        let (note, mut notes) = (note.into(), self.0.borrow_mut());
        if !notes.iter().take(Self::SHOWN).any(|earlier| *earlier == note) {
            notes.push(note);
        }
    }

    pub fn left_out(&self, what: impl std::fmt::Display) {
        self.add(format!("Left out {what}."));
    }

    pub fn take(&self) -> Vec<String> {
        let mut notes = self.0.take();
        let more = notes.len().saturating_sub(Self::SHOWN);
        notes.truncate(Self::SHOWN);
        notes.extend((more > 0).then(|| format!("{more} more like these; `mcp-guide check` lists them all.")));
        notes
    }
}

pub struct Scene<'a> {
    pub library: &'a Library,
    pub config: &'a Config,
    pub project: Option<&'a Project>,
    pub documents: &'a dyn DocumentStore,
    pub reader: &'a dyn Reader,
    pub notes: &'a Notes,
    /// Top-level variables, each made when a template first names it.
    pub computed: Computed,
}

pub struct Computed([OnceCell<Value>; variables::NAMES.len()]);

impl Default for Computed {
    fn default() -> Self {
        Self(std::array::from_fn(|_| OnceCell::new()))
    }
}

impl Scene<'_> {
    pub fn flags(&self) -> &Flags {
        self.project.map_or(&self.config.global_flags, |project| &project.flags)
    }
}

impl Host for Scene<'_> {
    fn variable(&self, name: &str) -> Option<&Value> {
        if name == "project" {
            return self.project.map(|project| project.template_view.get_or_init(|| variables::project(project)));
        }
        let position = variables::NAMES.iter().position(|known| *known == name)?;
        Some(self.computed.0[position].get_or_init(|| variables::compute(self, name)))
    }

    fn recommend(&self, kind: &str, name: &str) -> Option<Value> {
        let prefix = self.reader.tool_prefix();
        match kind {
            "skill" => skills::all(self).into_iter().find(|skill| skill.name == name).map(|skill| {
                json!({"description": skill.description, "uri": skill.uri(), "tool": format!("{prefix}use_skill({})", json!(name))})
            }),
            "command" => commands::exists(self, name).then(|| json!({"uri": format!("{SCHEME}_{name}")})),
            "tool" => self.reader.has_tool(name).then(|| json!({"tool": format!("{prefix}{name}")})),
            "content" => expression::resolve(self.project?, name)
                .is_ok()
                .then(|| json!({"uri": format!("{SCHEME}{name}"), "tool": format!("{prefix}get_content({})", json!(name))})),
            _ => None,
        }
    }
}
