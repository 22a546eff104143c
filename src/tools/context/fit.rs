//! Results that suit the client that calls. [HOST-6]

use std::path::PathBuf;
use std::time::SystemTime;

/// When and where the server started. A host starts its servers as it starts, so this shows which
/// rules the host loaded by itself.
#[derive(Clone, Debug)]
pub(crate) struct Fit {
    /// With `--fit-host`, results are also fitted for clients that are not known as agent hosts.
    pub is_for_all: bool,
    pub started: SystemTime,
    /// The server's working folder, with symlinks resolved.
    pub folder: Option<PathBuf>,
}
