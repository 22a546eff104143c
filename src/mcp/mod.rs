//! The protocol: rmcp's handler, and the two transports under it.

pub(crate) mod audit;
pub(crate) mod calls;
pub(crate) mod connection;
pub(crate) mod forms;
pub(crate) mod handler;
pub(crate) mod http;
pub(crate) mod lanes;
pub(crate) mod skills;
pub(crate) mod stdio;
pub(crate) mod subscriptions;

use std::sync::{Arc, OnceLock};

use rmcp::model::{RequestStateCodec, ServerConfig};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::machine::access::{Principal, Role};
use crate::project::tenant::Tenant;
use crate::store::postgres::Database;
use crate::tools::context::caller::Caller;
use crate::tools::context::fit::Fit;
use crate::tools::context::server::Guide;

pub(crate) const INSTRUCTIONS_EXTENSION: &str = "io.uniquode/mcp-guide-instructions";

/// What all connections share.
pub struct Service {
    pub(crate) guide: Guide,
    name: String,
    /// The tenant of a server without callers.
    tenant: Arc<Tenant>,
    database: Option<Arc<Database>>,
    key: String,
    seal: RequestStateCodec,
    /// Ends subscriptions and open questions, which would otherwise keep the process alive.
    pub(crate) stopping: CancellationToken,
    offers_skills: OnceLock<bool>,
    description: OnceLock<ServerConfig>,
    fit: OnceLock<Fit>,
    lanes: lanes::Lanes,
}

impl Service {
    pub(crate) fn new(guide: Guide, name: String, tenant: Arc<Tenant>, database: Option<Arc<Database>>) -> Arc<Self> {
        // Both keys come from `os::secret`, which is twice the codec's minimum length, so no check is needed.
        let key = database.as_ref().map_or_else(crate::os::secret, |database| database.sealing_key.clone());
        Arc::new(Self {
            guide,
            name,
            tenant,
            database,
            seal: RequestStateCodec::new_unchecked(key.as_bytes()),
            key,
            stopping: CancellationToken::new(),
            offers_skills: OnceLock::new(),
            description: OnceLock::new(),
            fit: OnceLock::new(),
            lanes: Default::default(),
        })
    }

    /// Sets how results are fitted to hosts. Call this before the first request.
    pub(crate) fn fit_to_hosts(&self, fit: Fit) {
        self.fit.get_or_init(|| fit);
    }

    /// [HOST-3] [HOST-6]
    fn fit(&self, caller: &Caller) -> Option<&Fit> {
        self.fit.get().filter(|fit| fit.is_for_all || caller.visitor.is_agent_host)
    }

    /// Whether the global flag `mcp-skills` was on at the start. On stdio the flag is read on first
    /// use, which may block.
    pub(crate) fn offers_skills(&self) -> bool {
        self.settle_skills(false)
    }

    pub(crate) fn settle_skills(&self, anyway: bool) -> bool {
        *self.offers_skills.get_or_init(|| {
            anyway || self.tenant.config.load().is_ok_and(|config| config.global_flags.is_on("mcp-skills"))
        })
    }
}

/// A caller whose credentials have been checked.
#[derive(Clone)]
pub(crate) struct Pass {
    pub principal: Arc<Principal>,
    pub role: Role,
    pub tenant: Arc<Tenant>,
    /// One permit for each subscription, event stream or open question.
    pub streams: Arc<Semaphore>,
    /// Checks the credentials again, for a stream that outlives its request. The check may block.
    pub is_still_valid: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
}

impl Pass {
    pub(crate) const MAX_STREAMS: usize = 32;

    fn anonymous(tenant: Arc<Tenant>, streams: usize) -> Self {
        Self {
            principal: Arc::default(),
            role: Role::Editor,
            tenant,
            streams: Arc::new(Semaphore::new(streams)),
            is_still_valid: None,
        }
    }
}

/// The requests that are served. The first three are calls; the rest cost less.
const METHODS: [&str; 16] = [
    "tools/call",
    "prompts/get",
    "resources/read",
    "initialize",
    "ping",
    "server/discover",
    "tools/list",
    "prompts/list",
    "resources/list",
    "resources/templates/list",
    "resources/subscribe",
    "resources/unsubscribe",
    "subscriptions/listen",
    "completion/complete",
    "skills/list",
    "skills/get",
];
