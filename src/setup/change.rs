//! A change to one of a host's files: worked out first, and then shown or made.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use similar::DiffTag;

use crate::hosts::facts::Files;
use crate::os::{self, read_for_editing as read};
use crate::repo::checkout::{relative_to, writable};
use crate::repo::git_dir::checkout_of;
use crate::repo::tree::Tree;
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
            let (before, _) = read(file).map_err(left)?;
            self.0.push(FileEdit { file: file.into(), after: before.clone(), before });
        }
        let at = known.unwrap_or(self.0.len() - 1);
        self.0[at].after = edit(&self.0[at].after).map_err(left)?;
        Ok(())
    }

    /// A sentence, if no clone will have some of these files.
    pub(crate) fn ignored_by_git(&self, root: &Path) -> Option<String> {
        let root = os::resolve_links(root);
        let tree = Tree::at(checkout_of(&root)?);
        let paths = self.0.iter().filter(|it| !it.after.is_empty()).filter_map(|it| relative_to(&tree.top, &it.file));
        let ignored = Vec::from_iter(paths.filter(|path| tree.visit().is_ignored(path, false))).join(" ");
        (!ignored.is_empty()).then(|| {
            format!("Git ignores these, so no clone will have them unless you add them with `git add -f`: {ignored}")
        })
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

/// A new text with the old file's BOM, and with the ending that each unchanged line had. A new line ends as most do.
fn as_saved(old: &[u8], new: &str) -> String {
    let old = str::from_utf8(old).map_or_else(|_| os::decode(old).unwrap_or_default().into(), Cow::from);
    let (bom, old) = old.strip_prefix('\u{feff}').map_or(("", &*old), |rest| ("\u{feff}", rest));
    let (crlf, all) = (old.matches("\r\n").count(), old.matches('\n').count());
    if crlf == 0 || crlf == all {
        return bom.to_owned() + &new.replace('\n', if crlf == 0 { "\n" } else { "\r\n" });
    }
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    // A line that only gains or loses a comma is the same line.
    let [old_keys, new_keys] =
        [&old, &new].map(|lines| Vec::from_iter(lines.iter().map(|it| it.trim_end_matches([',', '\r', '\n']))));
    let mut is_crlf = vec![2 * crlf > all; new.len()];
    for same in similar::capture_diff_slices(similar::Algorithm::Myers, &old_keys, &new_keys)
        .iter()
        .filter(|it| it.tag() == DiffTag::Equal)
    {
        same.old_range().zip(same.new_range()).for_each(|(from, to)| is_crlf[to] = old[from].ends_with("\r\n"));
    }
    new.iter()
        .zip(is_crlf)
        .fold(bom.into(), |text, (line, is_crlf)| text + &line.replace('\n', if is_crlf { "\r\n" } else { "\n" }))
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
        // A file on one line would be shown whole.
        if let ([old], [new]) = (&old[..], &new[..]) {
            let start = new.floor_char_boundary(old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count());
            let same_end =
                old[start..].bytes().rev().zip(new[start..].bytes().rev()).take_while(|(a, b)| a == b).count();
            return format!(
                "{name} would get, from line 1:\n{}\n",
                &new[start..new.ceil_char_boundary(new.len() - same_end)]
            );
        }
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
        let text = as_saved(&std::fs::read(&self.file).unwrap_or_default(), text);
        os::replace_file(&self.file, text.as_bytes()).map_err(failed)?;
        Ok(format!("Wrote {name}.\n"))
    }
}
