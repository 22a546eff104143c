//! Finding, parsing and rendering documents. It knows nothing of the wire, and of a Session only
//! what its `Reader` tells.

pub(crate) mod actions;
pub(crate) mod error;
pub(crate) mod source;
pub(crate) mod template;
pub(crate) mod uri;
pub(crate) mod view;
