//! Streamable HTTP.

pub mod auth;
mod cors;
mod discovery;
mod gate;
mod handshakes;
mod limits;
mod oauth;
mod options;
mod refusal;
mod server;
mod verdict;

pub use super::audit::Ticket;
pub use limits::Rates;
pub use options::Options;
pub use server::serve;
