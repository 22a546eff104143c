//! `mcp-guide init`: the one command for a new user. [SHARE-7]

pub(crate) mod draft;
pub(crate) mod survey;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use crate::hook::start_size::start_overflow;
use crate::hosts::AgentHost;
use crate::project::installation::Installation;
use crate::project::repository::Repository;
use crate::project::team::folder::{CONFIG, DOCS};
use crate::rules::finder::Misnamed;
use crate::setup::change::{Changes, FileOwner, inside};
use crate::setup::command::CommandLine;
use crate::setup::install::{left_to_do, missing_from_path, plan};
use crate::setup::skill;
use crate::text::printout::Printout;
use crate::text::wording::{count, one_line, some_of};

const MAX_NAMED: usize = 10;

/// Without `named` hosts it takes those that the repository or the machine shows.
pub(crate) fn run(
    installation: &Installation,
    root: &Path,
    named: &[AgentHost],
    dry_run: bool,
    out: &mut Printout,
) -> Result<(), String> {
    let mut repository = Repository::around(&root.to_string_lossy(), Arc::default(), Misnamed::Name)
        .ok_or("the folder can't be read")?;
    if std::env::home_dir().is_some_and(|home| crate::os::resolve_links(&home) == repository.root()) {
        return Err("this is your home folder; run it in a repository, or run `mcp-guide install HOST --user`".into());
    }
    if let Some(host) = named.iter().map(|host| host.facts()).find(|host| host.server_file.project.is_empty()) {
        return Err(format!("{0} has no file for one project; run `mcp-guide install {0} --user`", host.name));
    }
    let (mut hosts, how) = if named.is_empty() { survey::hosts(root) } else { (named.to_vec(), "as you named them") };
    let (languages, before) = (survey::languages(&repository), installation.project(root)?);
    let settings = before.settings()?;

    let (owner, mut changes, mut notes) = (FileOwner::Project(root), Changes::default(), Vec::new());
    let _turn = owner.take_turn()?;
    let file = inside(root, CONFIG)?;
    if !file.exists() {
        if let Some(outer) = repository.team().filter(|team| team.home != team.tree.base && !team.packs.is_empty()) {
            return Err(format!(
                "a project file here would hide the packs of {}; run init in that folder, or write {CONFIG} by hand",
                outer.shown(CONFIG)
            ));
        }
        let carried = draft::carried(settings)?;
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
    // What is in one host's way must not keep the others from being set up.
    for host in std::mem::take(&mut hosts) {
        let mut files =
            [&host.facts().server_file].into_iter().chain(host.facts().hooks.as_ref().map(|hooks| &hooks.file));
        match files.find_map(|files| owner.file(files).err()).filter(|_| named.is_empty()) {
            Some(reason) => notes.push(format!("{} is not set up: {reason}.", host.facts().name)),
            None => hosts.push(host),
        }
    }
    let invocation = CommandLine { is_reader: true, ..CommandLine::new(installation, owner)? };
    for host in hosts.iter().map(|host| host.facts()) {
        notes.extend(plan(&invocation, host, owner, host.hooks.is_some(), &mut changes)?);
        notes.extend(left_to_do(host, owner, host.hooks.is_some()));
    }

    let has_skill = skill::add(root, &Vec::from_iter(hosts.iter().map(|host| host.facts())), &mut changes)?;

    let list = |names: &[&str]| if names.is_empty() { "none".into() } else { names.join(", ") };
    let names = Vec::from_iter(hosts.iter().map(|host| host.facts().name));
    let how =
        if hosts.is_empty() { &format!("name yours, as in `mcp-guide init {}`", AgentHost::EXAMPLE) } else { how };
    out.add(format_args!(
        "Hosts: {} ({how})\nLanguages: {}\nRule files: {}\n\n",
        list(&names),
        list(&languages),
        rule_files(&mut repository)
    ));
    changes.apply(dry_run, None, out)?;
    out.add(if changes.are_needed() { "\n" } else { "All is set up already, and nothing was changed.\n\n" });

    let project = installation.project(root)?;
    let (hidden, weights) = (project.hidden_documents()?, project.weights(0));
    if let Some((heaviest, usual)) = weights.first().zip(weights.iter().max_by_key(|weight| weight.files)) {
        let [heaviest, usual] =
            [heaviest, usual].map(|it| format!("{}, as for {}", count(it.bytes, "byte"), one_line(&it.path)));
        let line = if heaviest == usual { usual } else { format!("{usual}; at most {heaviest}") };
        out.add(format_args!("A file's rules weigh {line}. `mcp-guide explain PATH` shows them.\n"));
    }
    notes.extend((!hidden.is_empty()).then(|| {
        format!("The project file hides your own {}. To share them, copy them to {DOCS}.", some_of(&hidden, MAX_NAMED))
    }));
    notes.extend(start_overflow(installation, root, &Vec::from_iter(hosts.iter().map(|host| host.facts()))));
    notes.extend(missing_from_path(owner).filter(|_| !hosts.is_empty()));
    notes.extend(changes.ignored_by_git(root));
    let last = (!dry_run && changes.are_needed())
        .then(|| "Commit these files and restart the host. `mcp-guide doctor` then says whether hooks run.".into());
    let has_guardrails = repository.team().is_some_and(|team| team.guardrails().iter().any(|it| it.is_own));
    let next = (has_skill && !has_guardrails && !dry_run).then(|| {
        format!(
            "Next, have your rules enforced: ask your agent to \"draft guardrails\", with the skill {}.",
            skill::NAME
        )
    });
    out.add(String::from_iter(notes.into_iter().chain(last).chain(next).map(|note| note + "\n")));
    Ok(())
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
