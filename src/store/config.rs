//! One version of the configuration: the text, and what it means.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value};

use super::flags::Flags;
use super::project::ProjectEntry;
use crate::text::scalar::quantity;
use crate::text::yaml::{self, Parsed};

pub(crate) const MAX_CONFIG_BYTES: u64 = 32 << 20;
const DEFAULT_CONTENT_LIMIT: u64 = 500_000_000;

#[derive(Debug, Default)]
pub struct Config {
    written: Arc<Written>,
    /// Entries that were saved apart from the text, in the order of their first save.
    saved: Vec<Arc<Saved>>,
    positions: HashMap<Arc<str>, usize>,
    /// The text with the `saved` entries written into it. It is built only when a caller needs the whole.
    whole: OnceLock<Written>,
    pub global_flags: Arc<Flags>,
    without_projects: OnceLock<Box<Config>>,
}

/// An entry is interpreted on first use, so a request's cost does not grow with the number of projects.
type Understood = OnceLock<Result<Arc<ProjectEntry>, String>>;

#[derive(Debug, Default)]
struct Written {
    text: String,
    parsed: Parsed,
    projects: HashMap<String, Understood>,
}

#[derive(Debug)]
struct Saved {
    key: Arc<str>,
    entry: Value,
    project: Understood,
}

impl Config {
    /// Parses the configuration. An error's text starts with its line number. [CONF-4]
    pub fn parse(text: String) -> Result<Self, String> {
        let parsed = yaml::parse(&text).map_err(|error| error.to_string())?;
        for (path, value) in [
            (&[][..], &parsed.value),
            (&["projects"], &parsed.value["projects"]),
            (&["feature_flags"], &parsed.value["feature_flags"]),
        ] {
            if !(value.is_object() || value.is_null()) {
                let what = path.first().unwrap_or(&"the file");
                return Err(format!(
                    "line {}: {what} must be a map of `key: value` lines",
                    parsed.layout.line_of(path)
                ));
            }
        }
        for key in ["max-content-limit", "max-document-limit", "http-session-rate-limit", "http-service-rate-limit"] {
            if !parsed.value[key].is_null() && quantity(&parsed.value[key]).is_none() {
                return Err(format!("line {}: {key} must be a whole number above 0", parsed.layout.line_of(&[key])));
            }
        }
        Ok(Self::of(text, parsed))
    }

    fn of(text: String, parsed: Parsed) -> Self {
        let global_flags = Arc::new(Flags::stored(&parsed.value["feature_flags"]));
        let keys = parsed.value["projects"].as_object().into_iter().flat_map(Map::keys);
        let projects = keys.map(|key| (key.clone(), OnceLock::new())).collect();
        Self { written: Written { text, parsed, projects }.into(), global_flags, ..Self::default() }
    }

    /// Returns the configuration with these entries added or replaced, without copying other entries or parsing.
    pub(crate) fn with_entries(&self, entries: impl IntoIterator<Item = (String, Value)>) -> Self {
        let (mut saved, mut positions) = (self.saved.clone(), self.positions.clone());
        for (key, entry) in entries {
            let entry = Arc::new(Saved { key: key.into(), entry, project: OnceLock::new() });
            match *positions.entry(entry.key.clone()).or_insert(saved.len()) {
                at if at == saved.len() => saved.push(entry),
                at => saved[at] = entry,
            }
        }
        Self {
            written: self.written.clone(),
            saved,
            positions,
            global_flags: self.global_flags.clone(),
            ..Self::default()
        }
    }

    fn whole(&self) -> &Written {
        let fold = || {
            let Written { text, parsed, .. } = &*self.written;
            let mut wanted = parsed.value.clone();
            self.saved.iter().for_each(|saved| wanted["projects"][&*saved.key] = saved.entry.clone());
            // If the text can't be edited in place, it is written afresh, which loses comments but no setting.
            let anew = || (yaml::to_block(&wanted), Parsed { value: wanted.clone(), ..Parsed::default() });
            let (text, parsed) = yaml::edit(text, parsed, &wanted).unwrap_or_else(anew);
            Written { text, parsed, projects: HashMap::new() }
        };
        if self.saved.is_empty() { &self.written } else { self.whole.get_or_init(fold) }
    }

    fn entry_value(&self, key: &str) -> Option<&Value> {
        self.positions
            .get(key)
            .map(|at| &self.saved[*at].entry)
            .or_else(|| self.written.parsed.value["projects"].get(key))
    }

    /// Returns a configuration with the same limits and global flags, but only the entries under `keys`.
    pub(crate) fn narrowed<'a>(&self, keys: impl IntoIterator<Item = &'a str>) -> Self {
        let settings =
            self.written.parsed.value.as_object().into_iter().flatten().filter(|(key, _)| *key != "projects");
        let mut value = Value::from_iter(settings.map(|(key, value)| (key, value.clone())));
        value["projects"] =
            Value::from_iter(keys.into_iter().filter_map(|key| Some((key, self.entry_value(key)?.clone()))));
        Self::of(String::new(), Parsed { value, ..Parsed::default() })
    }

    pub(crate) fn without_projects(&self) -> &Self {
        self.without_projects.get_or_init(|| self.narrowed([]).into())
    }

    /// This configuration with the least change to its text that makes it hold `wanted`.
    pub fn edited(&self, wanted: &Value) -> Result<Self, String> {
        let (text, parsed) = yaml::edit(self.text(), &self.whole().parsed, wanted)
            .ok_or("the change can't be made without altering something else; remove repeated keys and `<<` merges from that entry")?;
        if text.len() as u64 > MAX_CONFIG_BYTES {
            return Err(format!("it would pass {MAX_CONFIG_BYTES} bytes; remove projects that are no longer used"));
        }
        Ok(Self::of(text, parsed))
    }

    pub fn text(&self) -> &str {
        &self.whole().text
    }

    pub fn value(&self) -> &Value {
        &self.whole().parsed.value
    }

    pub fn line_of(&self, path: &[&str]) -> usize {
        self.whole().parsed.layout.line_of(path)
    }

    pub fn docroot(&self) -> Option<&str> {
        self.written.parsed.value["docroot"].as_str().filter(|docroot| !docroot.trim().is_empty())
    }

    /// A top-level limit, if the file sets it.
    pub fn limit(&self, key: &str) -> Option<u64> {
        quantity(&self.written.parsed.value[key])
    }

    pub fn content_limit(&self) -> u64 {
        self.limit("max-content-limit").unwrap_or(DEFAULT_CONTENT_LIMIT)
    }

    /// The entry under this key, or why it is ignored. [CONF-1]
    pub fn entry(&self, key: &str) -> Option<&Result<Arc<ProjectEntry>, String>> {
        let (entry, saved) = (self.entry_value(key)?, self.positions.get(key).map(|at| &self.saved[*at].project));
        Some(
            saved
                .or(self.written.projects.get(key))?
                .get_or_init(|| ProjectEntry::stored(key, entry, &self.global_flags).map(Arc::new)),
        )
    }

    /// Every entry's key, in file order.
    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.value()["projects"].as_object().into_iter().flat_map(Map::keys)
    }

    /// The usable entries, in file order.
    pub fn projects(&self) -> impl Iterator<Item = &Arc<ProjectEntry>> {
        self.keys().filter_map(|key| self.entry(key)?.as_ref().ok())
    }
}
