//! Streamable HTTP.

pub(crate) mod auth;
pub(crate) mod cors;
pub(crate) mod discovery;
pub(crate) mod gate;
pub(crate) mod handshakes;
pub(crate) mod limits;
pub(crate) mod oauth;
pub(crate) mod options;
pub(crate) mod refusal;
pub(crate) mod server;
pub(crate) mod verdict;

pub use limits::Rates;
pub use options::Options;
pub use server::serve;
