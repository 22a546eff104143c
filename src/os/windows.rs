use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use tokio::signal::windows as signal;

/// Stable Rust does not give the file index on Windows, so size and time must do.
pub(crate) fn file_id(_: &Metadata) -> (u64, u64) {
    (0, 0)
}

pub(crate) fn changed(metadata: &Metadata) -> SystemTime {
    metadata.modified().unwrap_or(UNIX_EPOCH)
}

/// Hard links matter only to change reports, which are not used on Windows.
pub(crate) fn has_other_names(_: &Metadata) -> bool {
    false
}

/// A file inherits its folder's access list.
pub(crate) fn private_files() -> OpenOptions {
    OpenOptions::new()
}

/// A folder inherits the access list of the one above it.
pub(crate) fn private_folders() -> DirBuilder {
    DirBuilder::new()
}

pub(crate) fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// The file inherits its folder's access list.
pub fn create_private(path: &Path) -> io::Result<File> {
    File::create_new(path)
}

/// Windows has no call that syncs a folder, and NTFS journals the rename.
pub(crate) fn sync_folder(_: &Path) -> io::Result<()> {
    Ok(())
}

pub(crate) fn home_of(user: &str) -> Option<PathBuf> {
    Some(std::env::home_dir()?.with_file_name(user)).filter(|home| home.is_dir())
}

pub(crate) fn default_config_home() -> Option<PathBuf> {
    std::env::var_os("APPDATA").map(PathBuf::from)
}

/// A process that can't be asked, such as another user's, counts as running.
pub(crate) fn is_running(pid: i32) -> bool {
    u32::try_from(pid).is_ok_and(|pid| pid > 0 && process_alive::state(pid.into()) != process_alive::State::Dead)
}

/// Starts listening at once; the future ends at Ctrl-C or Ctrl-Break, or when the console closes or
/// the system shuts down.
pub(crate) fn stop_requested() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut pause) = (signal::ctrl_c()?, signal::ctrl_break()?);
    let (mut close, mut shutdown) = (signal::ctrl_close()?, signal::ctrl_shutdown()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = pause.recv() => {}
            _ = close.recv() => {}
            _ = shutdown.recv() => {}
        }
    })
}

/// Whether another program's handle may have caused the error. Replacing an open file fails with "access denied".
pub(crate) fn is_held_open(error: &io::Error) -> bool {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    const LOCK_VIOLATION: i32 = 33;
    matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION | LOCK_VIOLATION))
}

/// The file inherits its folder's access list.
pub(crate) fn keep_private(_: &File) {}

/// Stderr is assumed to be a pipe, since telling a pipe from a file needs unsafe code.
pub(crate) fn is_stderr_a_file() -> bool {
    false
}

/// Opens the handle that stands for a folder's lock. Windows can't lock a folder, so this is an empty temporary file.
pub(crate) fn folder_lock(folder: &Path) -> io::Result<File> {
    let digest = crate::root::sha256_hex(dunce::canonicalize(folder)?.as_os_str().as_encoded_bytes());
    OpenOptions::new()
        .read(true)
        .append(true)
        .create(true)
        .open(std::env::temp_dir().join(format!("mcp-guide-{digest:.16}.lock")))
}

/// The parts of each entry's stamp.
pub(crate) fn stamps_in<'a>(
    folder: &Path,
    names: impl Iterator<Item = &'a str>,
) -> impl Iterator<Item = Option<((u64, u64), u64, SystemTime)>> {
    names.map(move |name| folder.join(name).symlink_metadata().ok().map(|it| (file_id(&it), it.len(), changed(&it))))
}
