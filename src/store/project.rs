//! One entry of the configuration's `projects`.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::Serialize;
use serde_json::{Value, json};

use super::flags::Flags;
use crate::root::Identity;
use crate::text::paths::with_slash;
use crate::text::scalar::{text, texts};

/// The longest name of a category or collection.
pub(crate) const MAX_ITEM_NAME_CHARS: usize = 30;
pub(crate) const DEFAULT_WRITE_PATHS: [&str; 7] =
    ["openspec/", "memory/", "specs/", "tasks/", "docs/", ".todo/", ".issues/"];

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Category {
    pub name: String,
    /// The folder is relative to the docroot, and ends in `/`.
    pub dir: String,
    pub patterns: Vec<String>,
    pub description: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Collection {
    pub name: String,
    /// The collection's members, each of which is an expression.
    pub categories: Vec<String>,
    pub description: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Export {
    pub path: String,
    pub metadata_hash: String,
    pub exported_at: f64,
}

#[derive(Debug)]
pub struct ProjectEntry {
    pub identity: Identity,
    pub key: String,
    pub categories: BTreeMap<String, Category>,
    pub collections: BTreeMap<String, Collection>,
    pub own_flags: Flags,
    /// The global flags, overlaid by the project's own.
    pub flags: Flags,
    pub write_paths: Vec<String>,
    pub read_paths: Vec<String>,
    /// By `<expression>:<pattern>`.
    pub exports: BTreeMap<String, Export>,
    /// The project as templates see it, made on first use.
    pub template_view: OnceLock<Value>,
}

impl ProjectEntry {
    /// A usable entry, or the reason why it is ignored. [CONF-1]
    pub fn stored(key: &str, entry: &Value, global_flags: &Flags) -> Result<Self, String> {
        let hash = entry["hash"].as_str().ok_or("it has no hash")?;
        let name = text(&entry["name"]).unwrap_or_else(|| key.rsplit_once('-').map_or(key, |(name, _)| name).into());
        let identity = Identity::stored(key, &name, hash).ok_or("its key, name and hash do not agree")?;
        Self::read(identity, entry, global_flags)
    }

    /// Reads an entry's settings, whatever it says about its identity.
    pub fn read(identity: Identity, entry: &Value, global_flags: &Flags) -> Result<Self, String> {
        let categories = each(entry, "categories", |name, value| {
            let dir = with_slash(&text(&value["dir"]).filter(|dir| !dir.is_empty()).unwrap_or_else(|| name.into()));
            Some(Category {
                name: name.into(),
                dir,
                patterns: texts(&value["patterns"])?,
                description: text(&value["description"]),
            })
        })?;
        let collections = each(entry, "collections", |name, value| {
            Some(Collection {
                name: name.into(),
                categories: texts(&value["categories"])?,
                description: text(&value["description"]),
            })
        })?;
        let exports = each(entry, "exports", |_, value| {
            let metadata_hash = text(&value["metadata_hash"]).unwrap_or_default();
            Some(Export {
                path: text(&value["path"])?,
                metadata_hash,
                exported_at: value["exported_at"].as_f64().unwrap_or_default(),
            })
        })?;
        if !(entry["project_flags"].is_object() || entry["project_flags"].is_null()) {
            return Err("its project_flags is not a map".into());
        }
        let own_flags = Flags::stored(&entry["project_flags"]);
        let list = |key: &str| texts(&entry[key]).ok_or(format!("its {key} is not a list"));
        let write_paths = match entry.get("allowed_write_paths") {
            Some(_) => list("allowed_write_paths")?,
            None => DEFAULT_WRITE_PATHS.map(String::from).into(),
        };
        Ok(Self {
            key: identity.key(),
            identity,
            categories,
            collections,
            flags: global_flags.overlaid(&own_flags),
            own_flags,
            write_paths,
            read_paths: list("additional_read_paths")?,
            exports,
            template_view: OnceLock::new(),
        })
    }

    /// What the project tools show: names, or with `verbose` the settings too.
    pub fn summary(&self, verbose: bool) -> Value {
        let flags: BTreeMap<_, _> = self.own_flags.0.iter().collect();
        if verbose {
            json!({"categories": Vec::from_iter(self.categories.values()), "collections": Vec::from_iter(self.collections.values()), "flags": flags})
        } else {
            json!({"categories": Vec::from_iter(self.categories.keys()), "collections": Vec::from_iter(self.collections.keys()), "flags": Vec::from_iter(flags.keys())})
        }
    }

    /// Returns the project's categories, collections and flags in their stored form.
    pub(crate) fn settings(&self) -> Value {
        json!({
            "categories": Value::from_iter(self.categories.iter().map(|(name, it)| (name, it.entry()))),
            "collections": Value::from_iter(self.collections.iter().map(|(name, it)| (name, it.entry()))),
            "project_flags": self.own_flags.0,
        })
    }

    /// An entry with no categories yet, with its keys in the order that the Python program writes.
    pub fn empty_entry(identity: &Identity) -> Value {
        json!({
            "additional_read_paths": [],
            "allowed_write_paths": DEFAULT_WRITE_PATHS,
            "categories": {},
            "collections": {},
            "exports": {},
            "hash": identity.hash,
            "key": identity.key(),
            "name": identity.name,
            "project_flags": {},
        })
    }
}

impl Category {
    pub fn entry(&self) -> Value {
        json!({"description": self.description, "dir": self.dir, "patterns": self.patterns})
    }
}

impl Collection {
    pub fn entry(&self) -> Value {
        json!({"categories": self.categories, "description": self.description})
    }
}

fn each<T>(entry: &Value, key: &str, read: impl Fn(&str, &Value) -> Option<T>) -> Result<BTreeMap<String, T>, String> {
    let read = |(name, value): (&String, &Value)| {
        let item = read(name, value).filter(|_| value.is_object() || value.is_null());
        Ok((name.clone(), item.ok_or_else(|| format!("`{name}` in its {key} is malformed"))?))
    };
    match &entry[key] {
        Value::Null => Ok(BTreeMap::new()),
        Value::Object(map) => map.iter().map(read).collect(),
        _ => Err(format!("its {key} is not a map")),
    }
}
