//! Documents as one request sees them: selected, rendered and joined.

pub mod format;
pub mod forms;
mod guarded;
pub mod render;
pub mod scene;
pub mod select;
