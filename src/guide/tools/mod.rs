//! The tools. Each is declared once, beside the function that runs it.

mod categories;
mod content;
mod discovery;
mod documents;
mod exports;
mod flags;
mod permissions;
mod profiles;
mod projects;
mod replies;
pub mod rules;
mod tool;

use serde_json::Value;

use super::context::server::Guide;
use super::context::view::Toolbox;
use crate::machine::access::{Action, Role};

pub use tool::Tool;

pub use discovery::shadowed;

pub fn all() -> impl Iterator<Item = &'static Tool> {
    let groups = [
        projects::TOOLS,
        content::TOOLS,
        rules::TOOLS,
        replies::TOOLS,
        categories::TOOLS,
        profiles::TOOLS,
        flags::TOOLS,
        permissions::TOOLS,
        exports::TOOLS,
        documents::TOOLS,
        discovery::TOOLS,
    ];
    groups.into_iter().flatten()
}

impl Guide {
    pub fn listed_tools(&self, role: Role) -> impl Iterator<Item = Value> {
        all()
            .filter(move |tool| tool.is_listed && self.allows(role, tool.action))
            .map(move |tool| tool.definition(self, role))
    }
}

pub(crate) struct Tools;

impl Toolbox for Tools {
    fn action_of(&self, name: &str) -> Option<Action> {
        all().find(|tool| tool.name == name).map(|tool| tool.action)
    }

    fn definitions(&self, guide: &Guide, role: Role) -> Vec<Value> {
        all().filter(|tool| guide.allows(role, tool.action)).map(|tool| tool.definition(guide, role)).collect()
    }
}
