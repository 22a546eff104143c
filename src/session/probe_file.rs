//! The probe's file and secret.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use uuid::Uuid;

use crate::os;
use crate::repo::excludes::exclude;
use crate::repo::git_dir::{GitDir, checkout_of};
use crate::root::{Root, sha256_hex};

pub(crate) const PREFIX: &str = ".mcp-guide-fs-probe-";
const SECRET_BYTES: usize = 64;
const MAX_SEARCHED_BYTES: usize = 4096;

/// Removes the file when dropped. [PROBE-6]
pub(crate) struct ProbeFile {
    pub path: PathBuf,
    /// Only the digest is kept: the secret appears nowhere but in the file. [PROBE-1]
    digest: String,
}

impl ProbeFile {
    /// Creates no folder: a root that is not on this machine is an error. [PROBE-5]
    pub(crate) fn create(root: &Root) -> io::Result<Self> {
        let folder = Path::new(root.as_str());
        // Another system's path would be taken as relative to our working directory.
        if !folder.is_absolute() {
            return Err(io::ErrorKind::NotFound.into());
        }
        // The file is excluded from git, since an agent may run `git add -A` before it answers. [PROBE-7]
        if let Some(git_dir) = checkout_of(&os::canonical(folder)?).and_then(GitDir::of) {
            exclude(&git_dir, &format!("{PREFIX}*"))?;
        }
        let path = folder.join(format!("{PREFIX}{}", Uuid::new_v4().simple()));
        let secret = os::secret();
        let mut file = os::create_private(&path)?;
        let probe = Self { path, digest: sha256_hex(secret.as_bytes()) };
        file.write_all(secret.as_bytes())?;
        Ok(probe)
    }

    pub(crate) fn is_secret(&self, content: &str) -> bool {
        sha256_hex(content.as_bytes()) == self.digest
    }

    /// Whether the secret appears within `content`, since tools that read a file may add a newline,
    /// line numbers or a frame.
    pub(crate) fn is_in(&self, content: &str) -> bool {
        let start = &content.as_bytes()[..content.len().min(MAX_SEARCHED_BYTES)];
        start.windows(SECRET_BYTES).any(|window| sha256_hex(window) == self.digest)
    }
}

impl Drop for ProbeFile {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
