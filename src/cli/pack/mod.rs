//! `mcp-guide pack`: shared guidance, pinned and committed. Nothing else in the program fetches.

mod fetch;
mod git;
mod outdated;
mod workspace;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::ExitCode;

use serde_json::{Value, json};

use super::options::PackCommand;
use super::output::{Exit, print};
use super::terminal::project_root;
use crate::rules::checkout::relative_to;
use crate::rules::git_dir::GitDir;
use crate::rules::team::file::{MAX_PACKS, Source, is_pack_name};
use crate::rules::team::{CONFIG, FOLDER};
use crate::text::paths::{join, normalise};
use crate::text::scalar::texts;
use crate::text::wording::{count, one_line, suggest};
use fetch::{Fetched, fetch, local_folder};
use workspace::Workspace;

pub fn run(command: &PackCommand, project: Option<&Path>) -> Exit {
    let here = std::env::current_dir().ok().and_then(|here| crate::os::canonical(here).ok()).unwrap_or_default();
    let nearest = crate::rules::team::may_be_at(&here.to_string_lossy()).into_iter().find(|place| place.exists());
    let mut workspace = Workspace::open(&project_root(project.or(nearest.as_deref().and_then(Path::parent))))?;
    let packs = workspace.file().map(|file| file.packs.clone()).unwrap_or_default();
    let unknown = |name: &str| {
        format!("there is no pack `{name}`.{}", suggest(name, packs.iter().map(|(name, _)| name.as_str())))
    };
    // A repository could name any of the person's folders, so those are read only on request. [SHARE-5]
    let choose = |name: &Option<String>, verb: &str| {
        let is_named = |pack: &&(String, Source)| name.as_ref().is_none_or(|name| *name == pack.0);
        let (local, chosen): (Vec<_>, Vec<_>) = (packs.iter().filter(is_named).cloned())
            .partition(|(_, source)| name.is_none() && local_folder(&workspace.home, source).is_some());
        for (name, source) in &local {
            let line = format!(
                "{name}: its source {} is on this disk, and was not read. If you trust it, run `mcp-guide pack {verb} {name}`.",
                origin(source, None)
            );
            print(one_line(&line) + "\n")?;
        }
        match name {
            Some(name) if chosen.is_empty() => Err(unknown(name)),
            _ => Ok((chosen, local.is_empty())),
        }
    };
    match command {
        PackCommand::Add { name, source, reference, path, include, force } => {
            if !is_pack_name(name) {
                return Err(format!("`{name}` is not a pack's name; use up to 30 letters, digits, `_` or `-`"));
            } else if packs.iter().any(|(taken, _)| taken.eq_ignore_ascii_case(name)) {
                return Err(format!(
                    "there is a pack `{name}` already; run `mcp-guide pack update {name}`, or choose another name"
                ));
            } else if packs.len() >= MAX_PACKS {
                return Err(format!("a project has at most {MAX_PACKS} packs; remove one"));
            }
            let given = Source {
                git: Some(source.clone()),
                reference: reference.clone(),
                path: path.clone(),
                include: include.clone(),
            };
            let source = source_from(given, &here, &workspace.home)?;
            install(&mut workspace, vec![(name.clone(), source)], *force)
        }
        PackCommand::Update { name: None, .. } | PackCommand::Outdated { name: None } | PackCommand::List
            if packs.is_empty() =>
        {
            print("There are no packs.\n")
        }
        PackCommand::Update { name, reference, force } => {
            let (mut chosen, are_all) = choose(name, "update")?;
            if let Some((_, source)) = chosen.first_mut().filter(|_| reference.is_some()) {
                if source.git.is_none() {
                    return Err("that pack is a plain folder, and has no refs".into());
                }
                source.reference.clone_from(reference);
            }
            install(&mut workspace, chosen, *force)?;
            Ok(if are_all { ExitCode::SUCCESS } else { ExitCode::FAILURE })
        }
        PackCommand::Remove { name, force }
            if packs.iter().any(|(it, _)| it == name) || workspace.lock.0.contains_key(name) =>
        {
            workspace.take_turn([name.as_str()])?;
            if !force {
                workspace.refuse_if_edited(name, &Default::default())?;
            }
            workspace.commit(name, None, |file| forget(file, name))?;
            print(format_args!("Removed the pack {name}.\n"))
        }
        PackCommand::Remove { name, .. } => Err(unknown(name)),
        PackCommand::List => {
            let line = |(name, source): &(String, Source)| {
                let locked = workspace.lock.0.get(name);
                let size = locked.map_or("not locked".into(), |locked| count(locked.files.len(), "file"));
                one_line(&format!("{name}: {}, {size}", origin(source, locked.and_then(|it| it.commit.as_deref()))))
                    + "\n"
            };
            print(String::from_iter(packs.iter().map(line)))
        }
        PackCommand::Outdated { name } => {
            let ((chosen, are_all), mut lines) = (choose(name, "outdated")?, Vec::new());
            for (name, source) in &chosen {
                let news = match workspace.lock.0.get(name).filter(|locked| locked.source == *source) {
                    Some(locked) => {
                        outdated::news(&workspace.home, locked).map_err(|reason| format!("{name}: {reason}"))?
                    }
                    None => vec![format!("the lock does not agree with {CONFIG}")],
                };
                lines.extend((!news.is_empty()).then(|| one_line(&format!("{name}: {}", news.join("; "))) + "\n"));
            }
            if lines.is_empty() && are_all {
                print(
                    name.as_ref()
                        .map_or("Every pack is up to date.\n".into(), |name| format!("{name} is up to date.\n")),
                )
            } else {
                print(lines.concat()).map(|_| ExitCode::FAILURE)
            }
        }
    }
}

/// A local source is a git repository if it looks like one, and else a plain folder.
fn source_from(given: Source, here: &Path, home: &Path) -> Result<Source, String> {
    let typed = given.git.clone().unwrap_or_default();
    git::check_source(&typed)?;
    let folder = here.join(&typed);
    if !folder.exists() {
        return Ok(given);
    }
    // The project file's paths start at its home.
    let from_home = relative_to(home, here)
        .filter(|_| Path::new(&typed).is_relative())
        .map(|here| normalise(&join(&here, &typed.replace('\\', "/"))));
    let stored = from_home.unwrap_or_else(|| crate::os::resolve_links(&folder).to_string_lossy().into());
    match folder.is_file()
        || GitDir::of(&folder).is_some()
        || (folder.join("HEAD").is_file() && folder.join("objects").is_dir())
    {
        true => Ok(Source { git: Some(stored), ..given }),
        false if given.reference.is_some() => {
            Err(format!("{stored} is not the top of a git repository, so it has no refs; give its top, and --path"))
        }
        false => Ok(Source {
            git: None,
            path: Some(given.path.map_or(stored.clone(), |path| format!("{stored}/{path}"))),
            ..given
        }),
    }
}

fn origin(source: &Source, commit: Option<&str>) -> String {
    let words = [&source.git, &source.path, &source.reference].into_iter().flatten().cloned();
    Vec::from_iter(words.chain(commit.map(|commit| format!("({commit:.10})")))).join(" ")
}

/// All are fetched before any is changed.
fn install(workspace: &mut Workspace, packs: Vec<(String, Source)>, force: bool) -> Exit {
    let fetch = |(name, source): &(String, Source)| {
        fetch(&workspace.home, source).map_err(|reason| format!("{name}: {reason}. Nothing was changed."))
    };
    let fetched: Vec<Fetched> = packs.iter().map(fetch).collect::<Result<_, _>>()?;
    workspace.take_turn(packs.iter().map(|(name, _)| name.as_str()))?;
    for ((name, _), fetched) in packs.iter().zip(&fetched).filter(|_| !force) {
        workspace.refuse_if_edited(name, &fetched.locked.files)?;
    }
    let mut has_changed = false;
    for ((name, source), fetched) in packs.iter().zip(&fetched) {
        let (held, new) = (workspace.held(name), &fetched.locked.files);
        let is_named =
            workspace.file().is_some_and(|file| file.packs.iter().any(|(it, its)| it == name && its == source));
        has_changed |= held != *new || workspace.lock.0.get(name) != Some(&fetched.locked);
        workspace.commit(name, Some(fetched), |file| {
            if !is_named {
                file["packs"][name] = source.entry();
            }
        })?;
        let change = |path: &String| match (held.get(path), new.get(path)) {
            (None, _) => Some(format!("  added {}\n", one_line(path))),
            (_, None) => Some(format!("  removed {}\n", one_line(path))),
            (old, new) => (old != new).then(|| format!("  changed {}\n", one_line(path))),
        };
        let changes =
            String::from_iter(BTreeSet::from_iter(held.keys().chain(new.keys())).into_iter().filter_map(change));
        let skipped = String::from_iter(
            fetched.skipped.iter().map(|(path, why)| format!("  left out {}, which {why}\n", one_line(path))),
        );
        let changes = if changes.is_empty() { "  no file changed\n" } else { &changes };
        print(format_args!(
            "{name}: {}\n{changes}{skipped}",
            one_line(&origin(source, fetched.locked.commit.as_deref()))
        ))?;
    }
    print(if has_changed { format!("Review {FOLDER}, and commit it.\n") } else { String::new() })
}

/// Takes a pack's entry out of the project file, and what disabled its rules.
fn forget(file: &mut Value, name: &str) {
    let kept =
        texts(&file["disable"]).unwrap_or_default().into_iter().filter(|entry| entry.split('/').next() != Some(name));
    let kept = json!(Vec::from_iter(kept));
    let Some(top) = file.as_object_mut() else { return };
    top.get_mut("packs").and_then(Value::as_object_mut).map(|packs| packs.shift_remove(name));
    top.get_mut("disable").filter(|disable| disable.is_array()).into_iter().for_each(|disable| *disable = kept.clone());
}
