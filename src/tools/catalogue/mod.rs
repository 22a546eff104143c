//! The tools. Each is declared once, beside the function that runs it.

pub(crate) mod categories;
pub(crate) mod content;
pub(crate) mod discovery;
pub(crate) mod documents;
pub(crate) mod exports;
pub(crate) mod flags;
pub(crate) mod guardrails;
pub(crate) mod permissions;
pub(crate) mod profiles;
pub(crate) mod projects;
pub(crate) mod replies;
pub(crate) mod rules;
pub(crate) mod tool;

use serde_json::Value;

use crate::machine::access::{Action, Role};
use crate::tools::context::server::Guide;
use crate::tools::context::view::Toolbox;
use tool::Tool;

pub fn all() -> impl Iterator<Item = &'static Tool> {
    let groups = [
        projects::TOOLS,
        content::TOOLS,
        rules::TOOLS,
        guardrails::TOOLS,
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
    pub(crate) fn offers(&self, role: Role, tool: &Tool) -> bool {
        self.allows(role, tool.action) && (self.settings.is_on_stdio || !tool.is_only_on_stdio)
    }
    pub(crate) fn listed_tools(&self, role: Role) -> impl Iterator<Item = Value> {
        all().filter(move |tool| tool.is_listed && self.offers(role, tool)).map(move |tool| tool.definition(self, role))
    }
}

pub(crate) struct Tools;

impl crate::project::open::KnownTools for Tools {
    fn action_of(&self, name: &str) -> Option<Action> {
        all().find(|tool| tool.name == name).map(|tool| tool.action)
    }
}

impl Toolbox for Tools {
    fn definitions(&self, guide: &Guide, role: Role) -> Vec<Value> {
        all().filter(|tool| guide.offers(role, tool)).map(|tool| tool.definition(guide, role)).collect()
    }
}
