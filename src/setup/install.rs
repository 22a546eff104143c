//! `mcp-guide install`.

use std::path::Path;

use super::change::{Changes, FileOwner, inside};
use super::command::{CommandLine, PROGRAM, is_persons_own, names_own_folders, on_path};
use super::{hooks, server};
use crate::hosts::facts::{Facts, Shape};
use crate::project::installation::Installation;
use crate::text::printout::Printout;
use crate::text::wording::one_line;

pub(crate) const POINTER: &str = "Before you start, call the `guide` MCP server's `set_project` with this repository's absolute path, then `get_content` with `guidelines`.\nBefore you create or edit files, call its `get_rules` with their paths.\n";

#[derive(Clone, Copy)]
pub(crate) struct Wanted {
    pub hooks: bool,
    /// Two lines in `AGENTS.md` that tell the agent to call the server.
    pub pointer: bool,
    /// In the person's own files, and not the project's.
    pub for_user: bool,
    pub dry_run: bool,
}

pub(crate) fn run(
    installation: &Installation,
    host: &Facts,
    root: &Path,
    wanted: Wanted,
    out: &mut Printout,
) -> Result<(), String> {
    let (owner, mut changes) =
        (if wanted.for_user { FileOwner::User } else { FileOwner::Project(root) }, Changes::default());
    let has_server = !matches!(host.shape, Shape::NoServer);
    if !has_server && !wanted.hooks {
        return Err(format!("{} takes no MCP server, only hooks; leave out --no-hooks", host.name));
    }
    let _turn = owner.take_turn()?;
    let mut notes = plan(&CommandLine::new(installation, owner)?, host, owner, wanted.hooks, &mut changes)?;
    if wanted.pointer {
        changes.edit(&inside(root, "AGENTS.md")?, |text| Ok(with_pointer(text)))?;
    }
    changes.apply(wanted.dry_run, Some("is already set up."), out)?;
    if !wanted.dry_run {
        notes.extend(changes.ignored_by_git(root).filter(|_| !wanted.for_user));
        notes
            .push(if has_server { "Restart the host, or reload its MCP servers." } else { "Restart the host." }.into());
        notes.extend(left_to_do(host, owner, wanted.hooks).into_iter().chain(missing_from_path(owner)));
    }
    out.add(String::from_iter(notes.into_iter().map(|note| note + "\n")));
    Ok(())
}

/// Gives what the person is to be told of an entry that was there already.
pub(crate) fn plan(
    invocation: &CommandLine,
    host: &Facts,
    owner: FileOwner<'_>,
    with_hooks: bool,
    changes: &mut Changes,
) -> Result<Vec<String>, String> {
    let (file, mut notes) = (owner.file(&host.server_file)?, Vec::new());
    changes.edit(&file, |text| {
        let earlier = server::registered(text, host.shape)?.unwrap_or_default();
        if with_hooks && invocation.folders.is_empty() && names_own_folders(&earlier) {
            notes.push(format!(
                "The server in {} has a config folder or docroot of its own, which the hooks don't read. Set MG_CONFIGDIR where you start the host, so that both use one.",
                file.display()
            ));
        }
        if is_persons_own(&earlier) {
            let launcher = one_line(&earlier[0]);
            notes.push(format!("The server in {} is started by `{launcher}`, and is left as it is.", file.display()));
            return Ok(text.into());
        }
        if invocation.is_reader && !earlier.is_empty() && !earlier.iter().any(|word| word.starts_with("--tools")) {
            notes.push(format!(
                "The server in {} now has `--tools reader`, so that an agent can't change your settings. For all tools, make that `--tools all`.",
                file.display()
            ));
        }
        server::register(text, host.shape, owner, invocation)
    })?;
    if with_hooks {
        let known =
            host.hooks.as_ref().ok_or_else(|| format!("there are no hooks for {}; leave out --hooks", host.name))?;
        changes.edit(&owner.file(&known.file)?, |text| hooks::register(text, host, known, owner, invocation))?;
    }
    Ok(notes)
}

/// What only the person can do, in the host.
pub(crate) fn left_to_do(host: &Facts, owner: FileOwner<'_>, with_hooks: bool) -> Vec<String> {
    let approval = Some(host.approval[usize::from(owner.is_user())]).filter(|words| !words.is_empty());
    let is_untried = with_hooks && host.hooks.as_ref().is_some_and(|hooks| !hooks.is_tried);
    let untried = is_untried
        .then_some("These hooks have not been tried in this host; `mcp-guide doctor` says whether one has run.");
    approval.into_iter().chain(untried).map(|words| format!("{}: {words}", host.name)).collect()
}

pub(crate) fn missing_from_path(owner: FileOwner<'_>) -> Option<String> {
    let is_missing = !owner.is_user() && on_path(PROGRAM).next().is_none();
    is_missing
        .then(|| format!("A project's files name the program `{PROGRAM}`, which is not on your PATH; put it there."))
}

fn with_pointer(text: &str) -> String {
    match text.trim_end() {
        _ if POINTER.lines().all(|line| text.contains(line)) => text.into(),
        "" => POINTER.into(),
        _ => format!("{text}{}\n{POINTER}", if text.ends_with('\n') { "" } else { "\n" }),
    }
}
