//! `mcp-guide init`: the one command for a new user. [SHARE-7]

mod draft;
mod survey;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::install::add::{left_to_do, missing_from_path, plan};
use super::install::change::{Changes, Owner, inside};
use super::options::{Cli, Init};
use super::output::{Exit, print};
use super::terminal::{Terminal, project_root, root_of};
use crate::rules::team::{CONFIG, DOCS};
use crate::rules::{Misnamed, Repository};
use crate::text::wording::{count, one_line, some_of};

const MAX_NAMED: usize = 10;

pub fn run(cli: &Cli, init: &Init) -> Exit {
    let root = PathBuf::from(root_of(&project_root(init.project.as_deref()))?);
    let mut repository = Repository::around(&root.to_string_lossy(), Arc::default(), Misnamed::Name)
        .ok_or("the folder can't be read")?;
    if std::env::home_dir().is_some_and(|home| crate::os::resolve_links(&home) == repository.root()) {
        return Err("this is your home folder; run it in a repository, or run `mcp-guide install HOST --user`".into());
    }
    if let Some(host) = init.hosts.iter().map(|host| host.facts()).find(|host| host.server_file.project.is_empty()) {
        return Err(format!("{0} has no file for one project; run `mcp-guide install {0} --user`", host.name));
    }
    let (hosts, how) =
        if init.hosts.is_empty() { survey::hosts(&root) } else { (init.hosts.clone(), "as you named them") };
    let (languages, terminal) = (survey::languages(&repository), Terminal::bound(cli, &root)?);

    let (owner, mut changes, mut notes) = (Owner::Project(&root), Changes::default(), Vec::new());
    let _turn = owner.take_turn()?;
    let file = inside(&root, CONFIG)?;
    if !file.exists() {
        if let Some(outer) = repository.team().filter(|team| team.home != team.tree.base && !team.packs.is_empty()) {
            return Err(format!(
                "a project file here would hide the packs of {}; run init in that folder, or write {CONFIG} by hand",
                outer.shown(CONFIG)
            ));
        }
        let carried = terminal.look(draft::carried)?;
        let names = carried.names();
        notes.extend(
            (!names.is_empty()).then(|| {
                format!("The project file now shares these settings of yours: {}.", one_line(&names.join(", ")))
            }),
        );
        changes.edit(&file, |_| Ok(draft::text(&languages, &carried)))?;
        notes.extend(
            (!carried.left.is_empty()).then(|| format!("These flags stay your own: {}.", carried.left.join(", "))),
        );
    }
    for host in hosts.iter().map(|host| host.facts()) {
        notes.extend(plan(cli, host, owner, host.hooks.is_some(), &mut changes)?);
        notes.extend(left_to_do(host, owner, host.hooks.is_some()));
    }

    let list = |names: &[&str]| if names.is_empty() { "none".into() } else { names.join(", ") };
    let names = Vec::from_iter(hosts.iter().map(|host| host.facts().name));
    let how = if hosts.is_empty() { "name yours, as in `mcp-guide init claude-code`" } else { how };
    print(format_args!(
        "Hosts: {} ({how})\nLanguages: {}\nRule files: {}\n\n",
        list(&names),
        list(&languages),
        rule_files(&mut repository)
    ))?;
    changes.apply(init.dry_run, None)?;
    print(if changes.are_needed() { "\n" } else { "All is set up already, and nothing was changed.\n\n" })?;

    repository.refresh();
    let (weights, hidden) = terminal.look(|view| Ok((view.weights(&mut repository, 0)?, view.hidden_documents()?)))?;
    if let Some((heaviest, usual)) = weights.first().zip(weights.iter().max_by_key(|weight| weight.files)) {
        let [heaviest, usual] =
            [heaviest, usual].map(|it| format!("{}, as for {}", count(it.bytes, "byte"), one_line(&it.path)));
        let line = if heaviest == usual { usual } else { format!("{usual}; at most {heaviest}") };
        print(format_args!("A file's rules weigh {line}. `mcp-guide explain PATH` shows them.\n"))?;
    }
    notes.extend((!hidden.is_empty()).then(|| {
        format!("The project file hides your own {}. To share them, copy them to {DOCS}.", some_of(&hidden, MAX_NAMED))
    }));
    notes.extend(missing_from_path(owner).filter(|_| !hosts.is_empty()));
    let last = (!init.dry_run && changes.are_needed())
        .then(|| "Commit these files and restart the host. `mcp-guide doctor` then says whether hooks run.".into());
    print(String::from_iter(notes.into_iter().chain(last).map(|note| note + "\n")))
}

/// "3 (Cursor 2, AGENTS.md 1)".
fn rule_files(repository: &mut Repository) -> String {
    let (scopes, mut formats) = (repository.all(), BTreeMap::<&str, usize>::new());
    scopes.iter().flat_map(|scope| &scope.rules).for_each(|rule| *formats.entry(rule.format.name).or_default() += 1);
    let each = Vec::from_iter(formats.iter().map(|(format, files)| format!("{format} {files}")));
    let found = if each.is_empty() {
        "none".into()
    } else {
        format!("{} ({})", formats.values().sum::<usize>(), each.join(", "))
    };
    match scopes.iter().flat_map(|scope| scope.left_out()).count() {
        0 => found,
        left_out => format!("{found}; {left_out} left out, and `mcp-guide check` says why"),
    }
}
