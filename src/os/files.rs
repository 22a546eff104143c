//! Reading and replacing files.

use std::fs::{self, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use super::system;

const HELD_OPEN_PATIENCE: Duration = Duration::from_secs(5);
const HELD_OPEN_POLL: Duration = Duration::from_millis(10);
const TURN_PATIENCE: Duration = Duration::from_secs(30);

/// Retries `work` while the file is held open. On Windows an editor, a virus scanner or any reader can block others.
pub(crate) fn when_free<T>(mut work: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let deadline = Instant::now() + HELD_OPEN_PATIENCE;
    loop {
        match work() {
            Err(error) if system::is_held_open(&error) && Instant::now() < deadline => {
                std::thread::sleep(HELD_OPEN_POLL)
            }
            Err(error) if system::is_held_open(&error) => {
                return Err(io::Error::new(
                    error.kind(),
                    format!("{error}; if another program has it open, close it there"),
                ));
            }
            other => return other,
        }
    }
}

pub(crate) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    when_free(|| fs::rename(from, to))
}

/// A text file as editors save it: UTF-8, or UTF-16 behind its BOM. [DOC-4]
pub(crate) fn decode(bytes: &[u8]) -> io::Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8 text; save it as UTF-8")),
    }
}

/// Reads a regular file of at most `limit` bytes. A FIFO or device is refused, never waited on.
pub(crate) fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    decode(&read_bytes(path, limit)?)
}

/// As `read_text`, but an invalid byte is replaced, so that the rest of the file is still read.
pub(crate) fn read_lossy(path: &Path, limit: u64) -> io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read_bytes(path, limit)?).0.into_owned())
}

pub(crate) fn open_regular(path: &Path) -> io::Result<fs::File> {
    Ok(open_with_metadata(path)?.0)
}

fn open_with_metadata(path: &Path) -> io::Result<(fs::File, fs::Metadata)> {
    let file = system::open_without_waiting(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() {
        Ok((file, metadata))
    } else {
        Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"))
    }
}

pub(crate) fn read_bytes(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let (file, metadata) = open_with_metadata(path)?;
    if metadata.len() > limit {
        let message = format!("it has {} bytes, and the limit is {limit}; split it", metadata.len());
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    let mut bytes = Vec::with_capacity(usize::try_from(metadata.len()).unwrap_or_default());
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Replaces a file's content atomically, and returns once the content is on disk. A symlink stays a symlink, and the
/// file keeps its permissions. The caller must keep other writers away.
pub(crate) fn replace_file(path: &Path, content: &[u8]) -> io::Result<()> {
    replace(path, content, false)
}

/// As `replace_file`. If the file or its folder is new, it is for the user alone. [CONF-5]
pub(crate) fn replace_private_file(path: &Path, content: &[u8]) -> io::Result<()> {
    replace(path, content, true)
}

fn replace(path: &Path, content: &[u8], is_private: bool) -> io::Result<()> {
    let dangling = || fs::read_link(path).map(|target| path.with_file_name("").join(target));
    let target = std::path::absolute(fs::canonicalize(path).or_else(|_| dangling()).unwrap_or_else(|_| path.into()))?;
    let folder = target.with_file_name("");
    if is_private { create_private_folder(&folder) } else { fs::create_dir_all(&folder) }?;
    // The draft has a fixed name, so that killed processes leave at most one draft behind.
    let draft = target.with_added_extension("saving");
    let written = (|| {
        // An old draft is removed first, since it may be a link that must not be written through.
        let _ = fs::remove_file(&draft);
        let existing = fs::metadata(&target);
        // The file being replaced may be private, so the draft stays private until it has that file's mode.
        let starts_private = is_private || existing.is_ok();
        let mut file = if starts_private { system::create_private(&draft) } else { fs::File::create_new(&draft) }?;
        if let Ok(existing) = existing {
            file.set_permissions(existing.permissions())?;
        }
        file.write_all(content)?;
        file.sync_all()?;
        rename(&draft, &target)
    })();
    if written.is_err() {
        let _ = fs::remove_file(&draft);
    }
    written.and_then(|()| system::sync_folder(&folder))
}

/// Makes a folder, and those above it, for the user alone.
pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    system::private_folders().recursive(true).create(path)
}

/// Opens a file for reading and writing. If it or its folder is new, it is for the user alone.
pub(crate) fn open_private(path: &Path, append: bool) -> io::Result<fs::File> {
    let open = || system::private_files().read(true).write(true).append(append).create(true).open(path);
    open().or_else(|_| create_private_folder(&path.with_file_name("")).and_then(|()| open()))
}

/// Replaces a private file that can be made again, in one step, without waiting for the disk.
pub(crate) fn replace_cache(path: &Path, content: &[u8]) -> io::Result<()> {
    create_private_folder(&path.with_file_name(""))?;
    let draft = path.with_added_extension(format!("{:016x}", super::random_number()));
    let written = system::create_private(&draft)?.write_all(content).and_then(|()| fs::rename(&draft, path));
    written.inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// Waits for a lock that ends when the file is closed, or with the process.
pub(crate) fn lock_file(file: &fs::File, patience: Duration) -> io::Result<()> {
    let deadline = Instant::now() + patience;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(1)),
            Err(TryLockError::WouldBlock) => return Err(ErrorKind::TimedOut.into()),
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}

/// Keeps other commands of this program from changing the files of a folder, until the result is dropped.
/// It leaves nothing in the folder. Some network file systems have no such lock, and give `None`.
pub(crate) fn take_turn(folder: &Path) -> Result<Option<fs::File>, String> {
    match system::folder_lock(folder).and_then(|file| lock_file(&file, TURN_PATIENCE).map(|()| file)) {
        Err(error) if error.kind() == ErrorKind::TimedOut => {
            Err(format!("another mcp-guide command is changing {}; wait for it", folder.display()))
        }
        other => Ok(other.ok()),
    }
}

/// A file that a command is to change: its text with plain newlines, and whether it had others. One that is
/// missing is empty.
pub(crate) fn read_for_editing(file: &Path) -> Result<(String, bool), String> {
    const MAX_BYTES: u64 = 256 << 20;
    let text = match read_text(file, MAX_BYTES) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        other => other.map_err(|error| error.to_string())?,
    };
    Ok((text.replace("\r\n", "\n"), text.contains("\r\n")))
}

/// Windows has no such mark.
pub(crate) fn is_executable(metadata: &fs::Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o100 != 0;
    #[cfg(not(unix))]
    return metadata.is_dir();
}

/// Makes a file that must not exist yet.
pub(crate) fn create_new(path: &Path, content: &[u8], is_executable: bool) -> io::Result<()> {
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if is_executable { 0o777 } else { 0o666 });
    #[cfg(not(unix))]
    let _ = is_executable;
    fs::create_dir_all(path.with_file_name(""))?;
    options.write(true).create_new(true).open(path)?.write_all(content)
}
