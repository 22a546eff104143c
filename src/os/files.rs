//! Reading and replacing files.

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use super::system;

const HELD_OPEN_PATIENCE: Duration = Duration::from_secs(5);
const HELD_OPEN_POLL: Duration = Duration::from_millis(10);

/// On Windows an editor, a virus scanner or a mere reader keeps others from a file while it has it open.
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
pub fn decode(bytes: &[u8]) -> io::Result<String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8 text; save it as UTF-8")),
    }
}

/// Reads a regular file of at most `limit` bytes. A FIFO or device is refused, never waited on.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    decode(&read_bytes(path, limit)?)
}

/// As `read_text`, for a file in which a stray byte must not cost the rest.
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

/// Replaces a file's content in one step, and returns once that is on disk. A symlink stays one,
/// and the file keeps its permissions. The caller keeps other writers away.
pub fn replace_file(path: &Path, content: &[u8]) -> io::Result<()> {
    let dangling = || fs::read_link(path).map(|target| path.with_file_name("").join(target));
    let target = std::path::absolute(fs::canonicalize(path).or_else(|_| dangling()).unwrap_or_else(|_| path.into()))?;
    let folder = target.with_file_name("");
    fs::create_dir_all(&folder)?;
    // A fixed name, so that killed processes leave at most one behind.
    let draft = target.with_added_extension("saving");
    let written = (|| {
        // What lies there may be a link, which must not be written through.
        let _ = fs::remove_file(&draft);
        let mut file = fs::File::create_new(&draft)?;
        if let Ok(existing) = fs::metadata(&target) {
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
    let draft = path.with_added_extension(uuid::Uuid::new_v4().simple().to_string());
    let written = system::create_private(&draft)?.write_all(content).and_then(|()| fs::rename(&draft, path));
    written.inspect_err(|_| drop(fs::remove_file(&draft)))
}
