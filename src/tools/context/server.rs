//! What all requests share.

use std::sync::Arc;

use crate::machine::access::{self, Action, Role, Toolset};
use crate::session::request::Interactions;

#[derive(Clone, Debug)]
pub(crate) struct ServerSettings {
    /// The prefix of tool names, including its final `_`, or empty.
    pub tool_prefix: String,
    pub prompt_name: String,
    pub toolset: Toolset,
    pub page_bytes: Option<usize>,
    /// The inherited `PWD`, for `--use-pwd`.
    pub pwd: Option<String>,
    pub form_timeout: std::time::Duration,
    pub run_tasks: bool,
    pub is_on_stdio: bool,
    pub max_interactions_per_caller: usize,
}

pub(crate) struct Guide {
    pub settings: ServerSettings,
    pub interactions: Arc<dyn Interactions>,
}

impl Guide {
    pub(crate) fn allows(&self, role: Role, action: Action) -> bool {
        access::allows(role, self.settings.toolset, action)
    }
}
