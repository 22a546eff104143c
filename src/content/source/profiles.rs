//! Profiles: ready-made categories, patterns and collections to add to a project.

use serde_json::{Value, json};

use super::expression::check_pattern;
use super::library::{Entry, Library};
use crate::content::error::ContentError;
use crate::root::{Identity, is_name};
use crate::store::flags::Flags;
use crate::store::project::{Category, Collection, MAX_ITEM_NAME_CHARS, ProjectEntry};
use crate::text::paths::with_slash;
use crate::text::problem::{Problem, ProblemKind};
use crate::text::scalar::{text, texts};
use crate::text::wording::suggest;
use crate::text::yaml;

pub(crate) const FOLDER: &str = "_profiles";
pub(crate) const DEFAULT: &str = "_default";

pub(crate) struct Profile {
    /// The profile as its file has it, with the profile's name added.
    pub shown: Value,
    pub categories: Vec<Category>,
    pub collections: Vec<Collection>,
}

/// Every profile's file, the unlisted ones too.
pub(crate) fn files(library: &Library) -> Result<Vec<Entry>, Problem> {
    let is_profile =
        |entry: &Entry| !entry.is_folder && matches!(entry.name().strip_prefix(entry.stem()), Some(".yaml" | ".yml"));
    Ok(library.entries(FOLDER, "")?.into_iter().filter(is_profile).collect())
}

pub(crate) fn find(library: &Library, name: &str) -> Result<Profile, ContentError> {
    let files = files(library)?;
    let entry = files.iter().find(|entry| entry.stem() == name).ok_or_else(|| {
        ContentError::NotFound(format!(
            "There is no profile `{name}`.{} list_profiles names them.",
            suggest(name, files.iter().map(Entry::stem))
        ))
    })?;
    Ok(Profile::read(library, entry)?)
}

/// A new project's entry.
pub(crate) fn new_project(library: &Library, identity: &Identity) -> Result<Value, ContentError> {
    let mut entry = ProjectEntry::empty_entry(identity);
    find(library, DEFAULT)?.apply(&mut entry);
    Ok(entry)
}

/// Returns the settings of a new project, for a caller that has not bound one.
pub(crate) fn default_project(library: &Library, global_flags: &Flags) -> Result<ProjectEntry, ContentError> {
    let identity = Identity { name: String::new(), hash: String::new() };
    ProjectEntry::read(identity.clone(), &new_project(library, &identity)?, global_flags).map_err(ContentError::Invalid)
}

impl Profile {
    pub(crate) fn read(library: &Library, entry: &Entry) -> Result<Self, Problem> {
        let wrong = |line, reason: &str| Problem {
            line: Some(line),
            ..Problem::new(ProblemKind::Unreadable, &entry.path, reason)
        };
        let parsed = yaml::parse(&library.read(entry)?.body).map_err(|error| wrong(error.line, &error.reason))?;
        let items = |key: &str| parsed.value[key].as_array().map_or(&[][..], Vec::as_slice);
        // A name that the stored format can't hold must never reach the configuration.
        let name = |item: &Value| {
            text(&item["name"]).filter(|name| is_name(name, MAX_ITEM_NAME_CHARS) && !name.starts_with('_'))
        };
        let category = |item: &Value| {
            let (name, patterns) = (name(item)?, texts(&item["patterns"])?);
            let dir = with_slash(&text(&item["dir"]).unwrap_or_else(|| name.clone()));
            let is_valid = patterns.iter().chain([&dir]).all(|pattern| check_pattern(pattern).is_ok());
            is_valid.then(|| Category { name, dir, patterns, description: text(&item["description"]) })
        };
        let collection = |item: &Value| {
            let categories = texts(&item["categories"]).filter(|members| !members.is_empty())?;
            Some(Collection { name: name(item)?, categories, description: text(&item["description"]) })
        };
        let categories: Option<Vec<_>> = items("categories").iter().map(category).collect();
        let collections: Option<Vec<_>> = items("collections").iter().map(collection).collect();
        let line = |key| parsed.layout.line_of(&[key]);
        let mut shown = json!({"name": entry.stem(), "categories": items("categories")});
        if !items("collections").is_empty() {
            shown["collections"] = items("collections").into();
        } else if items("categories").is_empty() {
            return Err(wrong(1, "a profile needs a list of `categories` or `collections`"));
        }
        Ok(Self {
            shown,
            categories: categories.ok_or_else(|| {
                wrong(line("categories"), "each category needs a valid `name`, and relative `patterns`")
            })?,
            collections: collections
                .ok_or_else(|| wrong(line("collections"), "each collection needs a valid `name`, and `categories`"))?,
        })
    }

    /// Adds what a project's entry lacks, and takes out only the patterns that a category `replaces`.
    pub(crate) fn apply(&self, entry: &mut Value) {
        for category in &self.categories {
            let stored = &mut entry["categories"][&category.name];
            let mut patterns = texts(&stored["patterns"]).unwrap_or_default();
            let declared =
                self.shown["categories"].as_array().into_iter().flatten().find(|it| it["name"] == category.name);
            let (replaced, held) = (declared.and_then(|it| texts(&it["replaces"])).unwrap_or_default(), patterns.len());
            patterns.retain(|pattern| !replaced.contains(pattern));
            let missing: Vec<String> =
                category.patterns.iter().filter(|pattern| !patterns.contains(pattern)).cloned().collect();
            if stored.is_null() {
                *stored = category.entry();
            } else if !missing.is_empty() || patterns.len() < held {
                patterns.extend(missing);
                stored["patterns"] = patterns.into();
            }
        }
        for collection in &self.collections {
            let stored = &mut entry["collections"][&collection.name];
            if stored.is_null() {
                *stored = collection.entry();
            }
        }
    }
}
