//! Documents as one request sees them: selected, rendered and joined.

pub(crate) mod format;
pub(crate) mod forms;
pub(crate) mod guarded;
pub(crate) mod render;
pub(crate) mod scene;
pub(crate) mod select;
