//! A project as its repository's `.mcp-guide` makes it.

use std::sync::Arc;

use serde_json::{Value, json};

use super::decided::{Decided, SECTIONS};
use super::error_type::ErrorType;
use super::failure::Failure;
use super::repository::Repository;
use super::team::folder::{CONFIG, Team};
use crate::content::source::guests::{GuestFiles, Guests};
use crate::content::source::library::Library;
use crate::os::{Evidence, Watcher};
use crate::rules::finder::Misnamed;
use crate::store::flags::Flags;
use crate::store::project::ProjectEntry;
use crate::text::problem::Problem;

pub(crate) struct Layers {
    pub team: Team,
    pub decided: Decided,
    pub problems: Vec<Problem>,
    /// The person's docroots, over the repository's layers.
    pub library: Arc<Library>,
    own_library: Arc<Library>,
    pub evidence: Evidence,
}

impl Layers {
    pub(crate) fn read(root: &str, own_library: &Arc<Library>, last_good: Option<&std::path::Path>) -> Option<Self> {
        let tree = Repository::around(root, Arc::default(), Misnamed::Skip)?.tree;
        let (team, mut evidence) = Team::find(&tree, &tree.base, last_good);
        let team = team?;
        let guests = |selected: GuestFiles| Guests {
            tree: tree.clone(),
            layers: team.layers(),
            disabled: team.file.disable.iter().filter_map(|entry| team.disabled_document(entry)).collect(),
            selected: selected.into(),
        };
        let alone = own_library.without_docroots().with_guests(guests(GuestFiles::default()));
        let (decided, of_profiles) = alone.recording(|library| Decided::of(&team.file, library));
        evidence.absorb(&of_profiles);
        let [categories, collections] = ["categories", "collections"].map(|it| decided.names(it).cloned().collect());
        let library = own_library.with_guests(guests(GuestFiles { categories, collections })).into();
        let faults = decided.faults.iter().map(|fault| team.problem(CONFIG, fault));
        let problems = team.problems.iter().cloned().chain(faults).collect();
        Some(Self { team, decided, problems, library, own_library: own_library.clone(), evidence })
    }

    pub(crate) fn is_current(&self, own_library: &Arc<Library>) -> bool {
        Arc::ptr_eq(&self.own_library, own_library) && self.evidence.holds(&Watcher::default())
    }

    /// The person's entry, with what the project file decides in its place, if there is one.
    pub(crate) fn entry_with(layers: Option<&Self>, own: Arc<ProjectEntry>, global_flags: &Flags) -> Arc<ProjectEntry> {
        layers.and_then(|layers| layers.over(&own, global_flags)).map_or(own, Arc::new)
    }

    fn over(&self, own: &ProjectEntry, global_flags: &Flags) -> Option<ProjectEntry> {
        let mut entry = self.decided.over(own.settings());
        (entry["allowed_write_paths"], entry["additional_read_paths"]) =
            (json!(own.write_paths), json!(own.read_paths));
        Some(ProjectEntry {
            exports: own.exports.clone(),
            ..ProjectEntry::read(own.identity.clone(), &entry, global_flags).ok()?
        })
    }

    pub(crate) fn refusal(&self, name: &str) -> Failure {
        let file = self.team.shown(CONFIG);
        Failure::of(
            ErrorType::SafeguardPrevented,
            format!("{file} decides `{name}`, so nothing was changed. Edit that file."),
        )
    }

    /// Refuses a project's settings in which something decided is not as the file has it. [SHARE-1]
    pub(crate) fn allow(&self, before: &Value, after: &Value) -> Result<(), Failure> {
        let changed = |(section, _): &(&str, &str)| {
            self.decided.names(section).find(|name| before[section][name] != after[section][name])
        };
        SECTIONS.iter().find_map(changed).map_or(Ok(()), |name| Err(self.refusal(name)))
    }

    /// Where each of a project's settings came from.
    pub(crate) fn sources(&self, project: &ProjectEntry) -> Value {
        let (file, settings) = (self.team.shown(CONFIG), project.settings());
        let source = |section: &str, name: &str| match self.decided.profiles[section][name].as_array() {
            Some(profiles) => format!(
                "{file}, by the profiles {}",
                Vec::from_iter(profiles.iter().filter_map(Value::as_str)).join(", ")
            ),
            None if self.decided.has(section, name) => file.clone(),
            None => "your config.yaml".into(),
        };
        let of = |section: &str| {
            Value::from_iter(
                settings[section].as_object().into_iter().flatten().map(|(name, _)| (name, source(section, name))),
            )
        };
        Value::from_iter(SECTIONS.map(|(section, key)| (key, of(section))))
    }
}
