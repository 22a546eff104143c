//! Runs journals through the shipped `transition` and the invariants. [AUDIT-2]

pub(crate) mod join;
pub(crate) mod lines;
pub(crate) mod replayer;
pub(crate) mod steps;

pub(crate) use lines::Line;
pub use replayer::Replayer;
