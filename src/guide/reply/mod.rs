//! What a call comes to.

pub mod envelope;
pub mod error_type;
pub mod failure;
