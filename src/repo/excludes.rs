//! The ignore files that are not in the work tree: `.git/info/exclude`, and the person's global one. [RULE-1]

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gix_config::Source;
use gix_config::file::{Metadata, includes, init};
use gix_config::path::interpolate;

use super::git_dir::GitDir;
use super::ignores::{self, IgnoreFile};
use super::index::IndexFile;
use crate::os::{self, Evidence, Watcher};

/// Those of one checkout.
#[derive(Debug, Default)]
pub(crate) struct Excludes {
    /// In the order of their say: a later one overrules an earlier one.
    pub files: Vec<(PathBuf, Arc<IgnoreFile>)>,
    /// Every path that was looked at, git's settings included.
    pub consulted: Vec<PathBuf>,
    /// `None` for a folder that is no checkout.
    pub index: Option<Arc<IndexFile>>,
    /// `core.ignoreCase`, or else what this system's disks usually do.
    pub ignores_case: bool,
    is_sha256: bool,
    evidence: Evidence,
}

impl Excludes {
    /// A folder that is no checkout has only the global file.
    pub(crate) fn read(top: &Path, git_dir: Option<&GitDir>) -> Self {
        let mut excludes = Self { ignores_case: os::IGNORES_CASE, ..Self::default() };
        match excludes.global_file(git_dir) {
            Ok(file) => excludes.add(file.map(|file| top.join(file))),
            Err(reason) => excludes.files.push(("git's settings".into(), IgnoreFile::new(Err(reason)).into())),
        }
        excludes.add(git_dir.map(GitDir::exclude_file));
        excludes.index =
            git_dir.map(|git_dir| IndexFile::new(git_dir.private.join("index"), excludes.is_sha256).into());
        excludes
    }

    pub(crate) fn is_current(&self) -> bool {
        self.evidence.holds(&Watcher::default())
    }

    /// Whether it is a regular file. People name `/dev/null` to have none.
    fn consult(&mut self, path: &Path) -> bool {
        self.consulted.push(path.into());
        self.evidence.note_followed(path).is_ok_and(|metadata| metadata.is_file())
    }

    fn add(&mut self, path: Option<PathBuf>) {
        if let Some(path) = path.filter(|path| self.consult(path)) {
            let text = os::read_lossy(&path, ignores::MAX_BYTES).map_err(|error| error.to_string());
            self.files.push((path, IgnoreFile::new(text).into()));
        }
    }

    /// What `core.excludesFile` names, or else git's default.
    fn global_file(&mut self, git_dir: Option<&GitDir>) -> Result<Option<PathBuf>, String> {
        let variable = &mut |name: &str| std::env::var_os(name).filter(|value| !value.is_empty());
        let mut places = Vec::new();
        // On Windows the system's file can be found only by running git.
        for source in [Source::System, Source::Git, Source::User].into_iter().skip(cfg!(windows).into()) {
            places.extend(source.storage_location(variable).map(|path| (path, source)));
        }
        places.extend(git_dir.map(|git_dir| (git_dir.common.join("config"), Source::Local)));
        places.extend(git_dir.map(|git_dir| (git_dir.private.join("config.worktree"), Source::Worktree)));
        // As git does, it passes over a file that this user may not read.
        places.retain(|(path, _)| self.consult(path) && os::open_regular(path).is_ok());

        let home = variable("HOME").map(PathBuf::from).or_else(std::env::home_dir);
        let paths = interpolate::Context { home_dir: home.as_deref(), ..Default::default() };
        let conditions =
            includes::conditional::Context { git_dir: git_dir.map(|git_dir| &*git_dir.private), branch_name: None };
        let includes =
            includes::Options { err_on_missing_config_path: false, ..includes::Options::follow(paths, conditions) };
        let files = places.into_iter().map(|(path, source)| Metadata::from(source).at(path));
        let unreadable = |_| "they don't parse; `git config --list` says where".to_owned();
        let options = init::Options { includes, lossy: true, ..Default::default() };
        let settings = gix_config::File::from_paths_metadata(files, options).map_err(unreadable)?.unwrap_or_default();
        for section in settings.sections().filter(|section| section.meta().level > 0) {
            if let Some(included) = section.meta().path.as_ref().filter(|path| !self.consulted.contains(path)) {
                self.consult(included);
            }
        }
        self.ignores_case = settings.boolean("core.ignoreCase").ok().flatten().unwrap_or(self.ignores_case);
        self.is_sha256 =
            settings.string("extensions.objectFormat").is_some_and(|format| format.as_slice() == b"sha256");
        let usual = variable("XDG_CONFIG_HOME").map(PathBuf::from).or(home.as_ref().map(|home| home.join(".config")));
        Ok(match settings.path("core.excludesFile") {
            Some(named) => named.interpolate(paths).ok(),
            None => usual.map(|folder| folder.join("git/ignore")),
        })
    }
}

/// Makes git ignore a pattern in this checkout and its worktrees, without a change that could be committed.
pub(crate) fn exclude(git_dir: &GitDir, pattern: &str) -> io::Result<()> {
    let (file, folder) = (git_dir.exclude_file(), git_dir.common.join("info"));
    let text = match os::read_lossy(&file, ignores::MAX_BYTES) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        read => read?,
    };
    if text.lines().any(|line| line == pattern) {
        return Ok(());
    }
    if file.is_symlink() || folder.is_symlink() {
        return Err(io::Error::other("it is a link, which may lead out of the repository"));
    }
    std::fs::create_dir_all(folder)?;
    let line_end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    std::fs::File::options()
        .append(true)
        .create(true)
        .open(file)?
        .write_all(format!("{line_end}{pattern}\n").as_bytes())
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::fs;

    use super::*;

    fn scratch() -> (tempfile::TempDir, GitDir) {
        let folder = tempfile::tempdir().unwrap();
        let git_dir = GitDir { private: folder.path().into(), common: folder.path().into() };
        (folder, git_dir)
    }

    #[test]
    fn an_included_file_of_settings_counts_and_is_watched() {
        let (folder, git_dir) = scratch();
        fs::write(folder.path().join("config"), "[include]\npath = more\npath = missing\n").unwrap();
        fs::write(folder.path().join("more"), "[extensions]\nobjectFormat = sha256\n").unwrap();
        let excludes = Excludes::read(folder.path(), Some(&git_dir));
        assert!(excludes.is_sha256 && excludes.consulted.contains(&folder.path().join("more")));
    }

    #[test]
    fn a_pattern_is_added_on_a_line_of_its_own_and_only_to_a_file_that_is_understood() {
        let (folder, git_dir) = scratch();
        let file = git_dir.exclude_file();
        ["a", "b"].iter().for_each(|pattern| exclude(&git_dir, pattern).unwrap());
        assert_eq!(fs::read_to_string(&file).unwrap(), "a\nb\n");
        fs::File::create(&file).unwrap().set_len(ignores::MAX_BYTES + 1).unwrap();
        assert!(exclude(&git_dir, "c").is_err());
        fs::remove_file(&file).unwrap();
        std::os::unix::fs::symlink(folder.path().join("elsewhere"), &file).unwrap();
        assert!(exclude(&git_dir, "c").is_err());
    }
}
