//! A change to one of a host's files: worked out first, and then shown or made.

use std::path::{Path, PathBuf};

use similar::DiffTag;

use crate::hosts::facts::Files;
use crate::os::{self, read_for_editing as read};
use crate::repo::checkout::writable;
use crate::text::printout::Printout;

/// Whose files are meant.
#[derive(Clone, Copy)]
pub(crate) enum FileOwner<'a> {
    Project(&'a Path),
    User,
}

impl FileOwner<'_> {
    pub(crate) fn is_user(self) -> bool {
        matches!(self, Self::User)
    }

    /// To be held from reading the files to saving them, so that no other command's change is lost.
    pub(crate) fn take_turn(self) -> Result<Option<std::fs::File>, String> {
        match self {
            Self::Project(root) => os::take_turn(root),
            Self::User => os::take_turn(&std::env::home_dir().unwrap_or_default()),
        }
    }

    /// A repository's links must not lead out of it. A person's own may lead anywhere.
    pub(crate) fn file(self, files: &Files) -> Result<PathBuf, String> {
        match self {
            Self::Project(root) => inside(
                root,
                files.in_project(root).ok_or("that host has no file for one project; pass --user for your own")?,
            ),
            Self::User => Ok(files.of_user().ok_or("there is no home folder")?),
        }
    }
}

pub(crate) fn inside(root: &Path, file: &str) -> Result<PathBuf, String> {
    let path = root.join(file);
    writable(root, file).map_err(|reason| format!("{} is left as it is, because it {reason}", path.display()))?;
    Ok(path)
}

struct FileEdit {
    file: PathBuf,
    before: String,
    /// Empty if the file is to go.
    after: String,
    is_crlf: bool,
}

/// All are worked out before any is made, so that a refusal leaves every file alone.
#[derive(Default)]
pub(crate) struct Changes(Vec<FileEdit>);

impl Changes {
    pub(crate) fn edit(
        &mut self,
        file: &Path,
        edit: impl FnOnce(&str) -> Result<String, String>,
    ) -> Result<(), String> {
        let left = |reason: String| format!("{} is left as it is, because {reason}", file.display());
        let known = self.0.iter().position(|change| change.file == file);
        if known.is_none() {
            let (before, is_crlf) = read(file).map_err(left)?;
            self.0.push(FileEdit { file: file.into(), after: before.clone(), before, is_crlf });
        }
        let at = known.unwrap_or(self.0.len() - 1);
        self.0[at].after = edit(&self.0[at].after).map_err(left)?;
        Ok(())
    }

    pub(crate) fn are_needed(&self) -> bool {
        self.0.iter().any(|change| change.after != change.before)
    }

    /// `unchanged` ends the line about a file that needs no change.
    pub(crate) fn apply(&self, dry_run: bool, unchanged: Option<&str>, out: &mut Printout) -> Result<(), String> {
        for change in &self.0 {
            match unchanged {
                _ if change.after != change.before && dry_run => out.add(change.shown()),
                _ if change.after != change.before => out.add(change.make()?),
                Some(words) => out.add(format_args!("{} {words}\n", change.file.display())),
                None => {}
            }
        }
        Ok(())
    }
}

impl FileEdit {
    /// Only the changed lines: the file may hold other servers' secrets.
    fn shown(&self) -> String {
        let name = self.file.display();
        if self.after.len() < self.before.len() && !self.after.contains("mcp-guide") {
            return format!("{name} would {}.\n", if self.after.is_empty() { "be removed" } else { "lose our lines" });
        }
        // A comma that is added to the line above would show that line too.
        let [old, new] =
            [&self.before, &self.after].map(|text| Vec::from_iter(text.lines().map(|line| line.trim_end_matches(','))));
        let (lines, mut first, mut added) = (Vec::from_iter(self.after.lines()), None, String::new());
        for change in similar::capture_diff_slices(similar::Algorithm::Myers, &old, &new) {
            if matches!(change.tag(), DiffTag::Insert | DiffTag::Replace) {
                first.get_or_insert(change.new_range().start + 1);
                added.extend(lines[change.new_range()].iter().flat_map(|line| [line, "\n"]));
            }
        }
        format!("{name} would get, from line {}:\n{added}", first.unwrap_or(1))
    }

    /// Says what it did.
    fn make(&self) -> Result<String, String> {
        let (name, failed) = (self.file.display(), |error| format!("{}: {error}", self.file.display()));
        // A running host writes these files too, and takes no turn.
        if read(&self.file)?.0 != self.before {
            return Err(format!("another program has just changed {name}, so it is left as it is; try again"));
        }
        if self.after.is_empty() && !self.file.is_symlink() {
            std::fs::remove_file(&self.file).map_err(failed)?;
            // Such as `.github/hooks`, if that was all that it held.
            let is_hosts =
                |folder: &&Path| folder.iter().rev().take(3).any(|name| name.as_encoded_bytes().starts_with(b"."));
            let _ = self.file.ancestors().skip(1).take(3).take_while(is_hosts).try_for_each(std::fs::remove_dir);
            return Ok(format!("Removed {name}.\n"));
        }
        let emptied = if self.file.extension().is_some_and(|it| it == "json" || it == "jsonc") { "{}\n" } else { "" };
        let text = if self.after.is_empty() { emptied } else { &self.after };
        let text = if self.is_crlf { text.replace('\n', "\r\n") } else { text.into() };
        os::replace_file(&self.file, text.as_bytes()).map_err(failed)?;
        Ok(format!("Wrote {name}.\n"))
    }
}
