//! `mcp-guide pack`: shared guidance, pinned and committed. Nothing else in the program fetches.

pub(crate) mod fetch;
pub(crate) mod git;
pub(crate) mod outdated;
pub(crate) mod weight;
pub(crate) mod workspace;

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::os::ScratchFolder;
use crate::project::team::file::{MAX_PACKS, PackSource, is_pack_name};
use crate::project::team::folder::CONFIG;
use crate::repo::checkout::relative_to;
use crate::repo::git_dir::{GitDir, checkout_of};
use crate::rules::finder::FOLDER;
use crate::text::paths::{depth, join, normalise};
use crate::text::printout::Printout;
use crate::text::wording::{count, one_line, suggest};
use fetch::{Fetched, fetch, local_folder};
use workspace::Workspace;

/// The nearest folder, from this one up to the top of its checkout, that has a `.mcp-guide`.
pub(crate) fn nearest_home(folder: &Path) -> Option<&Path> {
    let top = checkout_of(folder).unwrap_or(folder);
    folder.ancestors().take_while(|above| above.starts_with(top)).find(|above| above.join(FOLDER).exists())
}

/// The packs of one project, for one command.
pub(crate) struct Packs<'a> {
    workspace: Workspace,
    /// The packs that the project file named when the command began.
    named: Vec<(String, PackSource)>,
    scratch: ScratchFolder,
    out: &'a mut Printout,
}

/// How a pack is put in place.
#[derive(Clone, Copy, Default)]
pub(crate) struct Manner<'a> {
    /// Overwrite what was edited in its folder.
    pub force: bool,
    /// Only show what would change.
    pub dry_run: bool,
    pub scope: &'a [String],
}

impl<'a> Packs<'a> {
    pub(crate) fn open(root: &Path, out: &'a mut Printout) -> Result<Self, String> {
        let workspace = Workspace::open(root)?;
        Ok(Self {
            named: workspace.file().map(|file| file.packs.clone()).unwrap_or_default(),
            workspace,
            scratch: ScratchFolder::new()?,
            out,
        })
    }

    fn unknown(&self, name: &str) -> String {
        format!("there is no pack `{name}`.{}", suggest(name, self.named.iter().map(|(name, _)| name.as_str())))
    }

    /// Chooses the named pack, or else all packs whose source is not on this disk. A repository could name any of the
    /// person's folders, so local sources are read only on request. [SHARE-5]
    fn choose(&mut self, name: Option<&str>, verb: &str) -> Result<Vec<(String, PackSource)>, String> {
        if let Some(name) = name {
            let pack = self.named.iter().find(|(taken, _)| taken == name);
            return pack.map(|pack| vec![pack.clone()]).ok_or_else(|| self.unknown(name));
        }
        if self.named.is_empty() {
            self.out.add("There are no packs.\n");
        }
        let (local, remote): (Vec<_>, Vec<_>) =
            self.named.iter().cloned().partition(|(_, source)| local_folder(&self.workspace.home, source).is_some());
        for (name, source) in &local {
            let source = one_line(&origin(source, None));
            self.out.add(format_args!(
                "{name}: its source {source} is on this disk, and was not read. If you trust it, run `mcp-guide pack {verb} {name}`.\n"
            ));
        }
        Ok(remote)
    }

    /// A relative source starts at `here`.
    pub(crate) fn add(&mut self, name: &str, given: PackSource, here: &Path, manner: Manner<'_>) -> Result<(), String> {
        if !is_pack_name(name) {
            return Err(format!("`{name}` is not a pack's name; use up to 30 letters, digits, `_` or `-`"));
        } else if self.named.iter().any(|(taken, _)| taken.eq_ignore_ascii_case(name)) {
            return Err(format!(
                "there is a pack `{name}` already; run `mcp-guide pack update {name}`, or choose another name"
            ));
        } else if self.named.len() >= MAX_PACKS {
            return Err(format!("a project has at most {MAX_PACKS} packs; remove one"));
        }
        let source = source_from(given, here, &self.workspace.home)?;
        crate::rules::globs::of(&manner.scope.into(), "").map_err(|reason| format!("--scope: {reason}"))?;
        self.install(vec![(name.into(), source)], manner)
    }

    /// Updates the chosen packs, and returns whether none was skipped.
    pub(crate) fn update(
        &mut self,
        name: Option<&str>,
        reference: Option<&str>,
        manner: Manner<'_>,
    ) -> Result<bool, String> {
        let mut chosen = self.choose(name, "update")?;
        if let Some(((_, source), reference)) = chosen.first_mut().zip(reference) {
            if source.git.is_none() {
                return Err("that pack is a plain folder, and has no refs".into());
            }
            source.reference = Some(reference.into());
        }
        let are_all = name.is_some() || chosen.len() == self.named.len();
        self.install(chosen, manner).map(|()| are_all)
    }

    pub(crate) fn remove(&mut self, name: &str, force: bool) -> Result<(), String> {
        if self.named.iter().all(|(taken, _)| taken != name) && !self.workspace.lock.0.contains_key(name) {
            return Err(self.unknown(name));
        }
        self.workspace.take_turn([name])?;
        if !force {
            self.workspace.refuse_if_edited(name, &Default::default())?;
        }
        self.workspace.commit(name, None, |file| forget(file, name))?;
        self.out.add(format_args!("Removed the pack {name}.\n"));
        Ok(())
    }

    pub(crate) fn list(&mut self) {
        if self.named.is_empty() {
            self.out.add("There are no packs.\n");
        }
        for (name, source) in &self.named {
            let locked = self.workspace.lock.0.get(name);
            let size = locked.map_or("not locked".into(), |locked| count(locked.files.len(), "file"));
            let origin = origin(source, locked.and_then(|locked| locked.commit.as_deref()));
            self.out.add(format_args!("{name}: {}, {size}\n", one_line(&origin)));
        }
    }

    /// Prints the packs whose source has newer content, and returns whether all are known to be current.
    pub(crate) fn are_current(&mut self, name: Option<&str>) -> Result<bool, String> {
        let (chosen, mut are_current) = (self.choose(name, "outdated")?, true);
        for (name, source) in &chosen {
            let news = match self.workspace.lock.0.get(name).filter(|locked| locked.source == *source) {
                Some(locked) => outdated::news(&self.workspace.home, &self.scratch, locked)
                    .map_err(|reason| format!("{name}: {reason}"))?,
                None => vec![format!("the lock does not agree with {CONFIG}")],
            };
            if !news.is_empty() {
                are_current = false;
                self.out.add(format_args!("{name}: {}\n", one_line(&news.join("; "))));
            }
        }
        match name {
            Some(name) if are_current => self.out.add(format_args!("{name} is up to date.\n")),
            None if are_current && !chosen.is_empty() && chosen.len() == self.named.len() => {
                self.out.add("Every pack is up to date.\n")
            }
            _ => {}
        }
        Ok(are_current && (name.is_some() || chosen.len() == self.named.len()))
    }
}

/// A local source is a git repository if it looks like one, and else a plain folder.
fn source_from(given: PackSource, here: &Path, home: &Path) -> Result<PackSource, String> {
    let typed = given.git.clone().unwrap_or_default();
    git::check_source(&typed)?;
    let folder = here.join(&typed);
    if !folder.exists() {
        return Ok(given);
    }
    // The project file's paths are relative to the folder that holds `.mcp-guide`.
    let from_home = relative_to(home, here)
        .or_else(|| relative_to(here, home).map(|down| "../".repeat(depth(&down))))
        .filter(|_| Path::new(&typed).is_relative())
        .map(|here| normalise(&join(&here, &typed.replace('\\', "/"))));
    let stored = from_home.unwrap_or_else(|| crate::os::resolve_links(&folder).to_string_lossy().into());
    match folder.is_file()
        || GitDir::of(&folder).is_some()
        || (folder.join("HEAD").is_file() && folder.join("objects").is_dir())
    {
        true => Ok(PackSource { git: Some(stored), ..given }),
        false if given.reference.is_some() => {
            Err(format!("{stored} is not the top of a git repository, so it has no refs; give its top, and --path"))
        }
        false => Ok(PackSource {
            git: None,
            path: Some(given.path.map_or(stored.clone(), |path| format!("{stored}/{path}"))),
            ..given
        }),
    }
}

fn origin(source: &PackSource, commit: Option<&str>) -> String {
    let words = [&source.git, &source.path, &source.reference].into_iter().flatten().cloned();
    Vec::from_iter(words.chain(commit.map(|commit| format!("({commit:.10})")))).join(" ")
}

impl Packs<'_> {
    /// Installs packs. All are fetched before any is changed, so a failed fetch changes nothing.
    fn install(
        &mut self,
        packs: Vec<(String, PackSource)>,
        Manner { force, dry_run, scope }: Manner<'_>,
    ) -> Result<(), String> {
        let Self { workspace, scratch, out, .. } = self;
        let fetch = |(name, source): &(String, PackSource)| {
            fetch(&workspace.home, scratch, source).map_err(|reason| format!("{name}: {reason}. Nothing was changed."))
        };
        let fetched: Vec<Fetched> = packs.iter().map(fetch).collect::<Result<_, _>>()?;
        workspace.take_turn(packs.iter().map(|(name, _)| name.as_str()))?;
        for ((name, _), fetched) in packs.iter().zip(&fetched).filter(|_| !force && !dry_run) {
            workspace.refuse_if_edited(name, &fetched.locked.files)?;
        }
        let mut has_changed = false;
        for ((name, source), fetched) in packs.iter().zip(&fetched) {
            let (held, new) = (workspace.held(name), &fetched.locked.files);
            let is_named =
                workspace.file().is_some_and(|file| file.packs.iter().any(|(it, its)| it == name && its == source));
            has_changed |= held != *new || workspace.lock.0.get(name) != Some(&fetched.locked);
            if !dry_run {
                workspace.commit(name, Some(fetched), |file| {
                    if !is_named {
                        let scope = if scope.is_empty() { file["packs"][name]["scope"].clone() } else { scope.into() };
                        file["packs"][name] = source.entry();
                        if !scope.is_null() {
                            file["packs"][name]["scope"] = scope;
                        }
                    }
                })?;
            }
            let change = |path: &String| {
                let verb = match (held.get(path), new.get(path)) {
                    (None, _) => "added",
                    (_, None) => "removed",
                    (old, new) => (old != new).then_some("changed")?,
                };
                let text =
                    || difference(&workspace.text_held(name, path), fetched.texts.get(path).map_or("", String::as_str));
                Some(format!("  {verb} {}\n{}", one_line(path), if dry_run { text() } else { String::new() }))
            };
            let dead = String::from_iter(
                fetched.dead_includes.iter().map(|glob| format!("  the glob {} matches nothing\n", one_line(glob))),
            );
            let changes =
                String::from_iter(BTreeSet::from_iter(held.keys().chain(new.keys())).into_iter().filter_map(change));
            let skipped = String::from_iter(
                fetched.skipped.iter().map(|(path, why)| format!("  left out {}, which {why}\n", one_line(path))),
            );
            let changes = if changes.is_empty() { "  no file changed\n" } else { &changes };
            out.add(format_args!(
                "{name}: {}\n{changes}{skipped}{dead}",
                one_line(&origin(source, fetched.locked.commit.as_deref()))
            ));
        }
        if dry_run {
            out.add("Nothing was changed, since this is a dry run.\n");
        } else if has_changed {
            out.add(format_args!("Review {FOLDER}, and commit it.\n"));
        }
        Ok(())
    }
}

/// As a unified diff, indented.
fn difference(old: &str, new: &str) -> String {
    let diff = similar::TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(old, new);
    diff.unified_diff().missing_newline_hint(false).to_string().lines().map(|line| format!("    {line}\n")).collect()
}

/// Removes a pack from the project file, along with the `disable` entries for its rules.
fn forget(file: &mut Value, name: &str) {
    let is_its = |entry: &Value| {
        entry.as_str().or(entry["file"].as_str()).is_some_and(|path| path.split('/').next() == Some(name))
    };
    let Some(top) = file.as_object_mut() else { return };
    top.get_mut("packs").and_then(Value::as_object_mut).map(|packs| packs.shift_remove(name));
    if let Some(entries) = top.get_mut("disable").and_then(Value::as_array_mut) {
        entries.retain(|entry| !is_its(entry));
    }
}
