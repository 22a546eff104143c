//! `check --base`: runs the same checks on the merge base, and keeps only what is new. [SHARE-6]

use std::collections::HashMap;
use std::path::Path;

use super::finding::Finding;
use super::gate::check;
use super::report::{Diagnostic, Report, Severity};
use crate::os::{self, ScratchFolder};
use crate::project::installation::Installation;
use crate::repo::blobs::Blobs;
use crate::repo::checkout::relative_to;
use crate::repo::git_dir::{GitDir, checkout_of};
use crate::repo::tree::is_git;
use crate::text::paths::{climbs, down_to, file_name, is_absolute, parent};

/// Of any other file, such as code, the checks ask only whether it is there.
fn is_read(path: &str) -> bool {
    let name = file_name(path).to_lowercase();
    path.starts_with('.')
        || path.contains("/.")
        || [".md", ".mdc", ".txt", ".mk", "makefile", "package.json"].iter().any(|it| name.ends_with(it))
}

/// Lays a commit's files out in a folder. Its paths are a stranger's, so none is written through a link.
fn lay_out(git_dir: &GitDir, commit: &str, top: &Path) -> Result<(), String> {
    let (blobs, mut entries) = (Blobs::of(git_dir), git_dir.entries_of(commit)?);
    entries.retain(|(path, ..)| !is_absolute(path) && !climbs(path) && !path.split(['/', '\\']).any(is_git));
    entries.sort_by_key(|(.., is_link)| *is_link);
    for (path, id, is_link) in entries {
        let content = if is_link || is_read(&path) { blobs.bytes(&id).unwrap_or_default() } else { Vec::new() };
        // A name that this system can't hold is left out, as a checkout would.
        if !is_link {
            let _ = os::create_new(&top.join(&path), &content, false);
        } else if !down_to(parent(&path)).any(|folder| top.join(folder).is_symlink()) {
            let _ = std::fs::create_dir_all(top.join(parent(&path)));
            #[cfg(unix)]
            let _ = std::os::unix::fs::symlink(&*String::from_utf8_lossy(&content), top.join(&path));
        }
    }
    let link = format!("gitdir: {}\n", git_dir.private.display());
    os::create_new(&top.join(".git"), link.as_bytes(), false).map_err(|error| error.to_string())
}

/// Lines move, and a weight changes with any edit, so neither makes a finding new.
fn identity(top: &Path, it: &Diagnostic) -> (String, Option<String>, String) {
    let message =
        if it.id == Finding::OverBudget.id() { String::new() } else { it.message.replace(&*top.to_string_lossy(), "") };
    (it.id.clone(), relative_to(top, &it.path), message)
}

pub(crate) fn keep_new(
    installation: &Installation,
    root: &Path,
    base: &str,
    report: &mut Report,
) -> Result<(), String> {
    let root = os::resolve_links(root);
    let (top, git_dir) = checkout_of(&root)
        .and_then(|top| Some((top, GitDir::of(top)?)))
        .ok_or("it needs a git repository; run it in one")?;
    let (fork, scratch) = (git_dir.fork_from(&git_dir.commit_of(base)?)?, ScratchFolder::new()?);
    let old_top = scratch.path().join(top.file_name().unwrap_or("top".as_ref()));
    lay_out(&git_dir, &fork, &old_top)?;
    let (old_root, mut old) =
        (old_top.join(root.strip_prefix(top).unwrap_or(Path::new(""))), HashMap::<_, usize>::new());
    if old_root.is_dir() {
        check(installation, &old_root)?.0.0.iter().for_each(|it| *old.entry(identity(&old_top, it)).or_default() += 1);
    }
    report.0.retain(|it| {
        let was_there = old.get_mut(&identity(top, it)).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
        let is_personal_warning = it.is_personal && it.severity == Severity::Warning;
        !was_there && !is_personal_warning
    });
    Ok(())
}
