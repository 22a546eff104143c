//! A private temporary folder for one command.

use std::path::{Path, PathBuf};

/// As a shell reports a program that Ctrl-C ended.
const INTERRUPTED: i32 = 130;
/// A program that this one started may still be writing in the folder.
const MAX_REMOVALS: usize = 20;

/// It is removed when it is dropped, and also when the command is interrupted.
pub(crate) struct ScratchFolder(PathBuf);

impl ScratchFolder {
    pub(crate) fn new() -> Result<Self, String> {
        let path = std::env::temp_dir().join(format!("mcp-guide-{:.16}", super::secret()));
        let failed = |error: std::io::Error| {
            format!("{} can't be made: {error}; set TMPDIR to a folder that can be written", path.display())
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
        let (stop, watched) =
            (runtime.block_on(async { super::stop_requested().map(Box::pin) }).map_err(failed)?, path.clone());
        super::create_private_folder(&path).map_err(failed)?;
        std::thread::spawn(move || {
            runtime.block_on(stop);
            (0..MAX_REMOVALS).find(|_| std::fs::remove_dir_all(&watched).is_ok() || !watched.exists());
            std::process::exit(INTERRUPTED)
        });
        Ok(Self(super::resolve_links(&path)))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}
