//! `mcp-guide uninstall`: takes out all that `install` wrote, and only that.

use std::path::Path;

use super::change::{Changes, FileOwner, inside};
use super::install::POINTER;
use super::{hooks, server, skill};
use crate::hosts::AgentHost;
use crate::hosts::facts::{Facts, Files};
use crate::os::read_for_editing as read;
use crate::text::printout::Printout;

fn text_of(owner: FileOwner<'_>, files: &Files) -> String {
    owner.file(files).and_then(|file| read(&file)).unwrap_or_default().0
}

fn has_hooks(host: &Facts, owner: FileOwner<'_>) -> bool {
    host.hooks
        .as_ref()
        .is_some_and(|it| hooks::registered(&text_of(owner, &it.file), host, it).is_ok_and(|count| count > 0))
}

fn has_server(host: &Facts, owner: FileOwner<'_>) -> bool {
    server::registered(&text_of(owner, &host.server_file), host.shape).is_ok_and(|command| command.is_some())
}

/// Without a host, it takes out all.
pub(crate) fn run(
    host: Option<AgentHost>,
    root: &Path,
    for_user: bool,
    dry_run: bool,
    out: &mut Printout,
) -> Result<(), String> {
    let (owner, mut changes, mut notes) =
        (if for_user { FileOwner::User } else { FileOwner::Project(root) }, Changes::default(), Vec::new());
    let _turn = owner.take_turn()?;
    let (going, staying): (Vec<_>, Vec<_>) = AgentHost::all().partition(|it| host.is_none_or(|host| host == *it));
    let staying = Vec::from_iter(staying.into_iter().map(AgentHost::facts));
    // Another host's broken file must not keep ours in.
    for going in going
        .into_iter()
        .map(AgentHost::facts)
        .filter(|it| host.is_some() || has_server(it, owner) || has_hooks(it, owner))
    {
        notes.push(plan(going, &staying, root, owner, &mut changes)?);
    }
    changes.apply(dry_run, None, out)?;
    let notes = String::from_iter(std::collections::BTreeSet::from_iter(notes));
    out.add(if changes.are_needed() || !notes.is_empty() { &notes } else { "There is nothing of ours to take out.\n" });
    Ok(())
}

/// Gives what the person is to be told of what stays.
fn plan(
    host: &Facts,
    staying: &[&Facts],
    root: &Path,
    owner: FileOwner<'_>,
    changes: &mut Changes,
) -> Result<String, String> {
    let (file, mut notes, for_user) = (owner.file(&host.server_file)?, String::new(), owner.is_user());
    let others = || staying.iter().copied();
    let shares_file = |other: &Facts| owner.file(&other.server_file).is_ok_and(|theirs| theirs == file);
    match others().find(|other| shares_file(other) && has_hooks(other, owner)) {
        Some(other) => notes += &format!("The server stays in {}, which {} reads too.\n", file.display(), other.name),
        None => changes.edit(&file, |text| {
            let left = server::unregister(text, host.shape, owner)?;
            if server::registered(&left, host.shape)?.is_some() {
                notes +=
                    &format!("The server stays in {}, since its entry has settings of your own.\n", file.display());
            }
            Ok(left)
        })?,
    }
    if let Some(known) = &host.hooks {
        changes.edit(&owner.file(&known.file)?, |text| hooks::unregister(text, host, known))?;
    }
    // The pointer is for every host of the project.
    let project = FileOwner::Project(root);
    let is_wanted = !notes.is_empty()
        || (for_user && has_server(host, project))
        || others().any(|it| !shares_file(it) && has_server(it, project));
    if let Some(file) = inside(root, "AGENTS.md").ok().filter(|file| !is_wanted && read(file).is_ok()) {
        changes.edit(&file, |text| Ok(text.replacen(&format!("\n{POINTER}"), "", 1).replacen(POINTER, "", 1)))?;
    }
    if !for_user {
        let staying = Vec::from_iter(others().filter(|other| has_hooks(other, project)));
        skill::remove(root, host, &staying, changes)?;
    }
    Ok(notes)
}
