//! What each tool, prompt and resource does. It is synchronous, and knows nothing of rmcp.

pub(crate) mod catalogue;
pub(crate) mod context;
pub(crate) mod dispatch;
pub(crate) mod envelope;
pub(crate) mod reading;
pub(crate) mod tasks;
