use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

/// Stable Rust does not give the file index on Windows, so size and time must do.
pub fn file_id(_: &Metadata) -> (u64, u64) {
    (0, 0)
}

pub fn changed(metadata: &Metadata) -> SystemTime {
    metadata.modified().unwrap_or(UNIX_EPOCH)
}

/// It matters only where changes are reported.
pub fn has_other_names(_: &Metadata) -> bool {
    false
}

/// A file inherits its folder's access list.
pub fn private_files() -> OpenOptions {
    OpenOptions::new()
}

/// A folder inherits the access list of the one above it.
pub fn private_folders() -> DirBuilder {
    DirBuilder::new()
}

pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// The file inherits its folder's access list.
pub fn create_private(path: &Path) -> io::Result<File> {
    File::create_new(path)
}

/// Windows has no call for this; NTFS journals the rename.
pub fn sync_folder(_: &Path) -> io::Result<()> {
    Ok(())
}

pub fn home_of(user: &str) -> Option<PathBuf> {
    Some(std::env::home_dir()?.with_file_name(user)).filter(|home| home.is_dir())
}

pub fn default_config_home() -> Option<PathBuf> {
    std::env::var_os("APPDATA").map(PathBuf::from)
}

/// Unknown without unsafe code, so another program's lock is broken only by its age.
pub fn is_running(_: i32) -> bool {
    true
}

/// Starts listening at once; the future ends at Ctrl-C.
pub fn stop_requested() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}

/// The file inherits its folder's access list.
pub fn keep_private(_: &File) {}

/// A pipe can't be told from a file without unsafe code, so it is taken for a pipe.
pub fn is_stderr_a_file() -> bool {
    false
}
