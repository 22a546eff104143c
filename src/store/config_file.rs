//! `config.yaml`, which other processes, the Python program among them, may use at the same time.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::config::{Config, MAX_CONFIG_BYTES};
use super::lock_file::LockFile;
use super::{ConfigChange, ConfigStore, StoreError};
use crate::os::{self, Stamp};

pub(crate) struct ConfigFile {
    path: PathBuf,
    /// How long to wait for another process's lock.
    pub patience: std::time::Duration,
    last: Mutex<Option<FileVersion>>,
}

#[derive(Clone)]
struct FileVersion {
    /// The stamp is `None` while the file does not exist.
    stamp: Option<Stamp>,
    settled: bool,
    crlf: bool,
    config: Arc<Config>,
}

impl ConfigFile {
    pub(crate) fn new(folder: &Path) -> Self {
        Self { path: folder.join("config.yaml"), patience: std::time::Duration::from_secs(10), last: Mutex::default() }
    }

    fn read_error(&self, reason: impl std::fmt::Display) -> StoreError {
        StoreError::Read(format!(
            "{} can't be read, and is left as it is: {reason}. Mend it and try again.",
            self.path.display()
        ))
    }

    fn write_error(&self, reason: impl std::fmt::Display) -> StoreError {
        StoreError::Write(format!("{} was not saved: {reason}", self.path.display()))
    }

    fn busy(error: &std::io::Error) -> Option<StoreError> {
        (error.kind() == ErrorKind::TimedOut).then(|| StoreError::Unavailable(error.to_string()))
    }

    /// Reads the file. Text that has been seen before is not parsed again; other text is parsed
    /// only if `parse` is set, since without the lock it may be half written.
    fn read(&self, parse: bool) -> Result<Option<FileVersion>, StoreError> {
        let stamp = Stamp::read(&self.path);
        let settled = stamp.is_none_or(|stamp| stamp.is_settled());
        let text = match os::when_free(|| os::read_text(&self.path, MAX_CONFIG_BYTES)) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            Err(_) if !parse => return Ok(None),
            other => other.map_err(|error| self.read_error(error))?,
        };
        let crlf = text.contains("\r\n");
        let text = if crlf { text.replace("\r\n", "\n") } else { text };
        let known = os::lock(&self.last).clone().filter(|last| last.config.text() == text);
        let config = match known {
            Some(known) => known.config,
            None if parse || stamp.is_none() => Arc::new(Config::parse(text).map_err(|error| self.read_error(error))?),
            None => return Ok(None),
        };
        let version = FileVersion { stamp, settled, crlf, config };
        *os::lock(&self.last) = Some(version.clone());
        Ok(Some(version))
    }

    fn read_whole(&self) -> Result<FileVersion, StoreError> {
        self.read(true)?.ok_or_else(|| self.read_error("it is being written"))
    }
}

impl ConfigStore for ConfigFile {
    /// An outside edit changes the stamp, so it shows in the next request. [CONF-4]
    fn cached(&self) -> Option<Arc<Config>> {
        let stamp = Stamp::read(&self.path);
        os::lock(&self.last).as_ref().filter(|last| last.settled && last.stamp == stamp).map(|last| last.config.clone())
    }

    fn load(&self) -> Result<Arc<Config>, StoreError> {
        if let Some(config) = self.cached() {
            return Ok(config);
        }
        if let Some(version) = self.read(false)? {
            return Ok(version.config);
        }
        // The Python program writes in place, under the lock. Where the lock can't be made at
        // all, as in a read-only folder, nobody is writing either.
        let lock = LockFile::acquire(&self.path, self.patience);
        match lock.as_ref().err().and_then(Self::busy) {
            Some(busy) => Err(busy),
            None => Ok(self.read_whole()?.config),
        }
    }

    fn update(&self, change: ConfigChange<'_>) -> Result<Arc<Config>, StoreError> {
        let _lock = LockFile::acquire(&self.path, self.patience)
            .map_err(|error| Self::busy(&error).unwrap_or_else(|| self.write_error(error)))?;
        // A file that does not parse stops the save here, so it is never overwritten. [CONF-4]
        let FileVersion { crlf, config, .. } = self.read_whole()?;
        let Some(wanted) = change(&config).filter(|wanted| wanted != config.value()) else { return Ok(config) };
        let config = Arc::new(config.edited(&wanted).map_err(|error| self.write_error(error))?);
        let saved = match crlf {
            true => os::replace_private_file(&self.path, config.text().replace('\n', "\r\n").as_bytes()),
            false => os::replace_private_file(&self.path, config.text().as_bytes()),
        };
        saved.map_err(|error| self.write_error(error))?;
        *os::lock(&self.last) = Some(FileVersion { stamp: None, settled: false, crlf, config: config.clone() });
        Ok(config)
    }
}
