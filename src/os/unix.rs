use std::fs::{DirBuilder, File, Metadata, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use nix::unistd::{Pid, User};
use tokio::signal::unix::{SignalKind, signal};

pub(super) fn file_id(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

/// The status-change time, which a tool that restores modification times can't set back.
pub(crate) fn changed(metadata: &Metadata) -> SystemTime {
    let seconds = metadata.ctime().try_into().unwrap_or_default();
    UNIX_EPOCH + Duration::new(seconds, metadata.ctime_nsec().try_into().unwrap_or_default())
}

pub(super) fn has_other_names(metadata: &Metadata) -> bool {
    metadata.is_file() && metadata.nlink() > 1
}

pub(crate) fn private_files() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}

pub(super) fn private_folders() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(0o700);
    builder
}

pub(super) fn open_without_waiting(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).custom_flags(nix::fcntl::OFlag::O_NONBLOCK.bits()).open(path)
}

/// A new file that only its owner can read.
pub fn create_private(path: &Path) -> io::Result<File> {
    private_files().write(true).create_new(true).open(path)
}

pub(super) fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

pub(super) fn home_of(user: &str) -> Option<PathBuf> {
    Some(User::from_name(user).ok()??.dir)
}

pub(crate) fn default_config_home() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".config"))
}

pub(crate) fn is_running(pid: i32) -> bool {
    pid > 0 && nix::sys::signal::kill(Pid::from_raw(pid), None) != Err(nix::errno::Errno::ESRCH)
}

/// Starts listening at once; the future ends at SIGTERM, SIGINT or SIGHUP.
pub(crate) fn stop_requested() -> io::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

/// Makes a regular file private to its owner, if the process may change its mode.
pub(crate) fn keep_private(file: &File) {
    if file.metadata().is_ok_and(|metadata| metadata.is_file()) {
        let _ = file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600));
    }
}

/// Whether stderr is a regular file, so that a write to it never waits for a reader.
pub(crate) fn is_stderr_a_file() -> bool {
    let file = std::os::fd::AsFd::as_fd(&io::stderr()).try_clone_to_owned().map(File::from);
    file.and_then(|file| file.metadata()).is_ok_and(|metadata| metadata.is_file())
}

/// On Unix a reader never blocks a writer.
pub(crate) fn is_held_open(_: &io::Error) -> bool {
    false
}

/// Opens the handle that stands for a folder's lock. On Unix that is the folder itself.
pub(super) fn folder_lock(folder: &Path) -> io::Result<File> {
    File::open(folder)
}

/// Returns the parts of each entry's stamp. The folder is opened once, which halves the cost of each `stat`.
#[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
pub(super) fn stamps_in<'a>(
    folder: &Path,
    names: impl Iterator<Item = &'a str>,
) -> impl Iterator<Item = Option<((u64, u64), u64, SystemTime)>> {
    let folder = open_without_waiting(folder).ok();
    names.map(move |name| {
        let stat = nix::sys::stat::fstatat(folder.as_ref()?, name, nix::fcntl::AtFlags::AT_SYMLINK_NOFOLLOW).ok()?;
        let changed = Duration::new(stat.st_ctime.try_into().unwrap_or_default(), stat.st_ctime_nsec.try_into().ok()?);
        Some(((stat.st_dev as u64, stat.st_ino as u64), stat.st_size as u64, UNIX_EPOCH + changed))
    })
}
