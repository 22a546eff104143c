//! `mcp-guide install`.

use std::path::PathBuf;
use std::process::ExitCode;

use super::change::{Changes, Owner, inside};
use super::command::{Invocation, PROGRAM, on_path};
use super::{hooks, server};
use crate::cli::options::{Cli, Install};
use crate::cli::output::{Exit, print};
use crate::cli::terminal::root_of;
use crate::hosts::facts::Facts;

pub const POINTER: &str = "Before you start, call the `guide` MCP server's `set_project` with this repository's absolute path, then `get_content` with `guidelines`.\nBefore you create or edit files, call its `get_rules` with their paths.\n";

pub fn run(cli: &Cli, install: &Install) -> Exit {
    let (root, host) = (PathBuf::from(root_of(&install.place.project)?), install.place.host.facts());
    let (owner, mut changes) =
        (if install.place.user { Owner::User } else { Owner::Project(&root) }, Changes::default());
    plan(cli, host, owner, install.hooks, &mut changes)?;
    if install.pointer {
        changes.edit(&inside(&root, "AGENTS.md")?, |text| Ok(with_pointer(text)))?;
    }
    changes.apply(install.place.dry_run, Some("is already set up."))?;
    if install.place.dry_run {
        return Ok(ExitCode::SUCCESS);
    }
    print("Restart the host, or reload its MCP servers.\n")?;
    let hint = (!install.hooks && host.hooks.is_some())
        .then(|| "With --hooks, rules reach the model without its asking.".into());
    let lines = left_to_do(host, owner, install.hooks).into_iter().chain(missing_from_path(owner)).chain(hint);
    print(String::from_iter(lines.map(|line| line + "\n")))
}

pub fn plan(cli: &Cli, host: &Facts, owner: Owner<'_>, with_hooks: bool, changes: &mut Changes) -> Result<(), String> {
    let invocation = Invocation::new(cli, owner)?;
    changes.edit(&owner.file(&host.server_file)?, |text| server::register(text, host.shape, owner, &invocation))?;
    if with_hooks {
        let known =
            host.hooks.as_ref().ok_or_else(|| format!("there are no hooks for {}; leave out --hooks", host.name))?;
        changes.edit(&owner.file(&known.file)?, |text| hooks::register(text, host, known, owner, &invocation))?;
    }
    Ok(())
}

/// What only the person can do, in the host.
pub fn left_to_do(host: &Facts, owner: Owner<'_>, with_hooks: bool) -> Vec<String> {
    let approval = Some(host.approval[usize::from(owner.is_user())]).filter(|words| !words.is_empty());
    let is_untried = with_hooks && host.hooks.as_ref().is_some_and(|hooks| !hooks.is_tried);
    let untried = is_untried
        .then_some("These hooks have not been tried in this host; `mcp-guide doctor` says whether one has run.");
    approval.into_iter().chain(untried).map(|words| format!("{}: {words}", host.name)).collect()
}

pub fn missing_from_path(owner: Owner<'_>) -> Option<String> {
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
