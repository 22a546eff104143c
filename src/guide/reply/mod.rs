//! What a call comes to.

pub mod envelope;
pub mod failure;
