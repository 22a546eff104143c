//! The files that the pack commands change. A failed or killed command leaves the old pack whole. [SHARE-5]
//!
//! The old folder is set aside, and counts as the pack until it is removed, which is the last step.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::fetch::Fetched;
use crate::os;
use crate::os::read_for_editing as read;
use crate::project::repository::Repository;
use crate::project::team::file::{PackSource, ProjectFile};
use crate::project::team::folder::{CONFIG, LOCK, PACKS, Team, set_aside};
use crate::project::team::lock::Lock;
use crate::rules::finder::FOLDER;
use crate::rules::finder::Misnamed;
use crate::text::paths::join;
use crate::text::wording::{one_line, some_of};
use crate::text::yaml;

const MAX_NAMED: usize = 10;

pub(crate) struct Workspace {
    /// The folder that holds `.mcp-guide`, or will hold it.
    pub home: PathBuf,
    team: Option<Arc<Team>>,
    pub lock: Lock,
    /// This lock keeps other commands away. It is taken once the changes are known.
    _turn: Option<File>,
}

fn remove(folder: &Path) -> io::Result<()> {
    fs::remove_dir_all(folder).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

impl Workspace {
    pub(crate) fn open(dir: &Path) -> Result<Self, String> {
        let mut repository = Repository::around(&dir.to_string_lossy(), Arc::default(), Misnamed::Skip)
            .ok_or("the folder can't be read")?;
        let Some(team) = repository.team() else {
            return Ok(Self { home: repository.root().into(), team: None, lock: Lock::default(), _turn: None });
        };
        let home: PathBuf = team.tree.top.join(&team.home).components().collect();
        // Even a link that stays inside the repository is refused, since the folders behind it would be replaced.
        if let Some(link) = [FOLDER, CONFIG, LOCK, PACKS].iter().find(|path| home.join(path).is_symlink()) {
            return Err(format!("{link} is a symlink; make it a plain file or folder"));
        }
        // A missing pack is not an error here, since these commands are how it is mended.
        if let Some(problem) = team.problems.iter().find(|problem| !problem.reason.contains("pack update")) {
            return Err(problem.to_string());
        }
        Ok(Self { home, lock: team.lock().map_err(|problem| problem.to_string())?, team: Some(team), _turn: None })
    }

    fn source_of(&self, name: &str) -> Option<&PackSource> {
        self.file()?.packs.iter().find(|(taken, _)| taken.eq_ignore_ascii_case(name)).map(|(_, source)| source)
    }

    /// Waits for other commands, and reads the files again. Fails if another command has changed the named packs.
    pub(crate) fn take_turn<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) -> Result<(), String> {
        let turn = os::take_turn(&self.home)?;
        let now = Self { _turn: turn, ..Self::open(&self.home)? };
        if let Some(name) = names.into_iter().find(|name| self.source_of(name) != now.source_of(name)) {
            return Err(format!("another command has just changed the pack `{name}`; see `mcp-guide pack list`"));
        }
        *self = now;
        Ok(())
    }

    /// Refuses to overwrite an edit in a pack's folder: a file whose digest is neither the locked nor the `wanted` one.
    pub(crate) fn refuse_if_edited(&self, name: &str, wanted: &BTreeMap<String, String>) -> Result<(), String> {
        let (Some(team), none) = (&self.team, BTreeMap::new()) else { return Ok(()) };
        let locked = self.lock.0.get(name).map_or(&none, |locked| &locked.files);
        let is_edited =
            |(path, digest): &(String, String)| ![locked, wanted].iter().any(|files| files.get(path) == Some(digest));
        let in_place = team.digests(&team.path(&join(PACKS, name)));
        // After a killed command, the lock describes either the new folder or the folder that was set aside.
        let is_aside = self.home.join(set_aside(name)).is_dir() && in_place != *locked;
        let held = if is_aside { self.held(name) } else { in_place };
        let edited = Vec::from_iter(held.into_iter().filter(is_edited).map(|(path, _)| one_line(&path)));
        if edited.is_empty() {
            return Ok(());
        }
        Err(format!(
            "in {PACKS}/{name}, {} would be lost, since the lock shows another text or none. Nothing was changed. Move your edits to a rule of your own, or pass --force.",
            some_of(&edited, MAX_NAMED)
        ))
    }

    pub(crate) fn file(&self) -> Option<&ProjectFile> {
        self.team.as_ref().map(|team| &team.file)
    }

    /// Empty if the pack has no such file.
    pub(crate) fn text_held(&self, name: &str, path: &str) -> String {
        let read = |team: &Arc<Team>| {
            let (mut visit, (_, folder)) = (team.tree.visit(), team.packs.iter().find(|(it, _)| it == name)?);
            let place = visit.admit_own(&join(folder, path)).ok()?;
            visit.read(&place, crate::rules::reader::MAX_RULE_BYTES).ok()
        };
        self.team.as_ref().and_then(read).unwrap_or_default()
    }

    /// The digests of what a pack's folder holds now.
    pub(crate) fn held(&self, name: &str) -> BTreeMap<String, String> {
        let found =
            self.team.as_ref().and_then(|team| Some(team.digests(&team.packs.iter().find(|(it, _)| it == name)?.1)));
        found.unwrap_or_default()
    }

    /// Puts a pack in place, or with `None` takes it out, with its entries in the project file and the lock.
    pub(crate) fn commit(
        &mut self,
        name: &str,
        fetched: Option<&Fetched>,
        edit: impl FnOnce(&mut Value),
    ) -> Result<(), String> {
        let (config, lock) = (self.home.join(CONFIG), self.home.join(LOCK));
        let failed = |error: io::Error| format!("{} was left as it was: {error}", self.home.join(FOLDER).display());
        self.keep_packs_visible().map_err(failed)?;
        let ((old_config, is_crlf), (old_lock, _)) = (read(&config)?, read(&lock)?);
        let parsed = yaml::parse(&old_config).map_err(|error| format!("{CONFIG}, {error}"))?;
        let mut wanted = parsed.value.clone();
        edit(&mut wanted);
        let unchanged = (wanted == parsed.value).then(|| old_config.clone());
        let new_config = unchanged.or_else(|| Some(yaml::edit(&old_config, &parsed, &wanted)?.0));
        let new_config =
            new_config.ok_or(format!("{CONFIG} can't be changed in place; remove its anchors and repeated keys"))?;
        let mut new_lock = Lock::parse(&old_lock).map_err(|(line, reason)| format!("{LOCK}, line {line}: {reason}"))?;
        match fetched {
            Some(fetched) => new_lock.0.insert(name.into(), fetched.locked.clone()),
            None => new_lock.0.remove(name),
        };
        let write = |file: &Path, old: &str, new: &str, is_crlf: bool| match old == new {
            true => Ok(()),
            false if new.is_empty() => fs::remove_file(file),
            false => os::replace_file(file, new.replace('\n', if is_crlf { "\r\n" } else { "\n" }).as_bytes()),
        };
        let [folder, aside, draft] =
            [join(PACKS, name), set_aside(name), format!("{PACKS}/.{name}.new")].map(|path| self.home.join(path));
        let replace = || {
            remove(&draft)?;
            for Fetched { texts, executables, .. } in fetched.iter() {
                for (path, text) in texts {
                    os::create_new(&draft.join(path), text.as_bytes(), executables.contains(path))?;
                }
            }
            // A folder that a killed command set aside still counts as the pack, so it is not overwritten.
            if aside.symlink_metadata().is_err() && folder.symlink_metadata().is_ok() {
                os::rename(&folder, &aside)?;
            }
            remove(&folder)?;
            fetched.map_or(Ok(()), |_| os::rename(&draft, &folder))?;
            write(&lock, &old_lock, &new_lock.text(), false)?;
            write(&config, &old_config, &new_config, is_crlf)?;
            if aside.symlink_metadata().is_ok() { os::rename(&aside, &draft) } else { Ok(()) }
        };
        let was_there = folder.symlink_metadata().is_ok();
        let replaced = replace();
        if replaced.is_err() {
            for (file, old, is_crlf) in [(&config, &old_config, is_crlf), (&lock, &old_lock, false)] {
                let _ = read(file).map(|(now, _)| write(file, &now, old, is_crlf));
            }
            if aside.symlink_metadata().is_ok() {
                let _ = remove(&folder).and_then(|()| os::rename(&aside, &folder));
            } else if !was_there {
                let _ = remove(&folder);
            }
        }
        let _ = remove(&draft);
        replaced.map_err(failed)?;
        self.lock = new_lock;
        Ok(())
    }

    /// Writes a `.gitignore` of `!*`, so that a repository that ignores `AGENTS.md` everywhere still commits a pack's.
    fn keep_packs_visible(&self) -> io::Result<()> {
        let path = self.home.join(PACKS).join(".gitignore");
        fs::create_dir_all(self.home.join(PACKS))?;
        if path.is_symlink() || !os::read_text(&path, 64).is_ok_and(|text| text.trim() == "!*") {
            let _ = fs::remove_file(&path);
            File::create_new(&path)?.write_all(b"!*\n")?;
        }
        Ok(())
    }
}
