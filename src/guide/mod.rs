//! What each tool, prompt and resource does. It is synchronous, and knows nothing of rmcp.

pub(crate) mod briefing;
mod context;
mod dispatch;
mod reading;
mod reply;
mod tasks;
pub mod tools;

pub use context::caller::Caller;
pub(crate) use context::fit::Fit;
pub use context::server::{Guide, Settings};
pub use context::tenant::{Docroots, Tenant};
pub use context::view::View;
pub use dispatch::Call;
pub use reading::completion::Completing;
pub(crate) use reading::explain::Judged;
pub use reading::paging::MIN_PAGE_BYTES;
pub use reading::read::{NO_MATCH, PROMPT_ARGUMENTS, PROMPT_DESCRIPTION, TEMPLATES};
pub(crate) use reading::weight::Weight;
pub use reply::envelope::{Envelope, Outcome};
pub(crate) use reply::error_type::ErrorType;
pub use reply::failure::Failure;
pub use tasks::instructions::{Courier, Notice};
