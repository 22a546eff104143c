//! The probe's file and secret.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use uuid::Uuid;

use crate::os;
use crate::root::{Root, sha256_hex};

pub const PREFIX: &str = ".mcp-guide-fs-probe-";

/// Removes the file when dropped. [PROBE-6]
pub struct ProbeFile {
    pub path: PathBuf,
    /// Only the digest is kept: the secret appears nowhere but in the file. [PROBE-1]
    digest: String,
}

impl ProbeFile {
    /// Creates no folder: a root that is not on this machine is an error. [PROBE-5]
    pub fn create(root: &Root) -> io::Result<Self> {
        let folder = Path::new(root.as_str());
        // Another system's path would be taken as relative to our working directory.
        if !folder.is_absolute() {
            return Err(io::ErrorKind::NotFound.into());
        }
        let path = folder.join(format!("{PREFIX}{}", Uuid::new_v4().simple()));
        let secret = os::secret();
        let mut file = os::create_private(&path)?;
        let probe = Self { path, digest: sha256_hex(secret.as_bytes()) };
        file.write_all(secret.as_bytes())?;
        Ok(probe)
    }

    pub fn holds(&self, content: &str) -> bool {
        sha256_hex(content.as_bytes()) == self.digest
    }
}

impl Drop for ProbeFile {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
