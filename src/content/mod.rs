//! Finds, parses and renders documents. This module knows nothing of the wire, and sees a Session
//! only through `Reader`.

pub(crate) mod actions;
pub(crate) mod error;
pub(crate) mod source;
pub(crate) mod template;
pub(crate) mod uri;
pub(crate) mod view;
