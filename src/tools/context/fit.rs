//! Results that suit the client that calls. [HOST-6]

use std::path::PathBuf;
use std::time::SystemTime;

/// A host starts its servers when and where it starts, which tells what it has loaded by itself.
#[derive(Clone, Debug)]
pub(crate) struct Fit {
    /// `--fit-host`: also for clients that are not known as an agent host.
    pub is_for_all: bool,
    pub started: SystemTime,
    /// Without links.
    pub folder: Option<PathBuf>,
}
