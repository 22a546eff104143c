//! The lock on `config.yaml`: a file `config.yaml.lock` that holds `<host>:<pid>`.
//!
//! That is all that the Python program knows. Our own processes first take a system lock on a
//! second file, which ends with its holder, so that only one of them judges a lock to be stale.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::os;

const POLL: Duration = Duration::from_millis(2);
const STALE_AGE: Duration = Duration::from_secs(600);
/// How long a lock is respected when its holder can't be checked: it is still empty, or names
/// another host.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) struct LockFile {
    path: PathBuf,
    _guard: File,
}

impl LockFile {
    /// Fails with `TimedOut` if a live process keeps the lock.
    pub(crate) fn acquire(config: &Path, patience: Duration) -> io::Result<Self> {
        let path = config.with_added_extension("lock");
        let deadline = Instant::now() + patience;
        let wait = || {
            sleep(POLL);
            let message =
                || format!("another process has held {} for {} s; try again", path.display(), patience.as_secs());
            if Instant::now() < deadline { Ok(()) } else { Err(io::Error::new(ErrorKind::TimedOut, message())) }
        };
        let mut guard = os::open_private(&config.with_added_extension("guard"), false)?;
        while let Err(error) = guard.try_lock() {
            match error {
                TryLockError::WouldBlock => wait()?,
                TryLockError::Error(error) => return Err(error),
            }
        }
        let host = gethostname::gethostname().to_string_lossy().split('.').next().unwrap_or_default().to_owned();
        let holder = format!("{host}:{}", std::process::id());
        let mut last_holder = String::new();
        (&guard).take(512).read_to_string(&mut last_holder)?;
        // This process holds the guard, so a lock that still names the guard's last holder is stale. [CONF-4]
        if !last_holder.is_empty() && fs::read_to_string(&path).is_ok_and(|held| held == last_holder) {
            os::when_free(|| fs::remove_file(&path))?;
        }
        if last_holder != holder {
            guard.rewind()?;
            guard.write_all(holder.as_bytes())?;
            guard.set_len(holder.len() as u64)?;
        }
        loop {
            match create(&path, &holder) {
                Ok(()) => return Ok(Self { path, _guard: guard }),
                // Windows refuses the name of a lock that was removed while somebody was reading it.
                Err(error) if error.kind() != ErrorKind::AlreadyExists && !os::is_held_open(&error) => {
                    return Err(error);
                }
                Err(_) if is_stale(&path, &host) && fs::remove_file(&path).is_ok() => {}
                Err(_) => wait()?,
            }
        }
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        let _ = os::when_free(|| fs::remove_file(&self.path));
    }
}

/// Creates the lock with its content in one step, since the Python program breaks an empty one.
fn create(path: &Path, holder: &str) -> io::Result<()> {
    let draft = path.with_added_extension("new");
    let _ = fs::remove_file(&draft);
    let made = fs::write(&draft, holder).and_then(|()| match fs::hard_link(&draft, path) {
        // Some file systems have no hard links.
        Err(error) if error.kind() != ErrorKind::AlreadyExists => File::create_new(path)?.write_all(holder.as_bytes()),
        other => other,
    });
    let _ = fs::remove_file(&draft);
    made
}

fn is_stale(path: &Path, this_host: &str) -> bool {
    let (Ok(modified), Ok(held)) = (fs::metadata(path).and_then(|metadata| metadata.modified()), fs::read(path)) else {
        return false;
    };
    let age = modified.elapsed().unwrap_or_else(|ahead| ahead.duration());
    let held = String::from_utf8_lossy(&held);
    let holder = held.trim().rsplit_once(':').and_then(|(host, pid)| Some((host, pid.parse().ok()?)));
    match holder {
        _ if age > STALE_AGE => true,
        Some((_, pid)) if os::is_running(pid) => false,
        Some((host, _)) if host == this_host => true,
        Some(_) | None => age > GRACE,
    }
}
