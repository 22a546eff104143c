//! Who makes a request.

use std::sync::Arc;

use crate::content::view::forms::Dialogue;
use crate::machine::Era;
use crate::machine::access::{Principal, Role};
use crate::project::tenant::Tenant;
use crate::session::request::Visitor;

#[derive(Clone)]
pub(crate) struct Caller {
    pub visitor: Visitor,
    pub role: Role,
    pub tenant: Arc<Tenant>,
    pub dialogue: Dialogue,
}

impl Caller {
    /// Makes a caller that is no particular client, for a command typed at a terminal or for a subscription.
    pub(crate) fn nameless(principal: Arc<Principal>, era: Era, role: Role, tenant: Arc<Tenant>) -> Self {
        let (revision, client_name, client_version) = Default::default();
        let visitor = Visitor {
            principal,
            era,
            revision,
            client_name,
            client_version,
            connection: None,
            extension: false,
            is_agent_host: false,
        };
        Self { visitor, role, tenant, dialogue: Dialogue::default() }
    }
}
