//! One version of the configuration: the text, and what it means.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value};

use super::flags::Flags;
use super::project::Project;
use crate::text::scalar::quantity;
use crate::text::yaml::{self, Parsed};

pub const MAX_CONFIG_BYTES: u64 = 32 << 20;
const DEFAULT_CONTENT_LIMIT: u64 = 500_000_000;

#[derive(Debug, Default)]
pub struct Config {
    text: String,
    parsed: Parsed,
    pub global_flags: Arc<Flags>,
    /// Entries are understood on first use, so that a request costs the same with any number.
    projects: HashMap<String, OnceLock<Result<Arc<Project>, String>>>,
    without_projects: OnceLock<Box<Config>>,
}

impl Config {
    /// The error starts with the line. [CONF-4]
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
        Self { text, parsed, global_flags, projects, without_projects: OnceLock::new() }
    }

    /// Its limits and global flags alone.
    pub(crate) fn without_projects(&self) -> &Self {
        let settings = || self.value().as_object().into_iter().flatten().filter(|(key, _)| *key != "projects");
        let value = || Value::from_iter(settings().map(|(key, value)| (key, value.clone())));
        self.without_projects
            .get_or_init(|| Self::of(String::new(), Parsed { value: value(), ..Parsed::default() }).into())
    }

    /// This configuration with the least change to its text that makes it hold `wanted`.
    pub fn edited(&self, wanted: &Value) -> Result<Self, String> {
        let (text, parsed) = yaml::edit(&self.text, &self.parsed, wanted)
            .ok_or("the change can't be made without altering something else; remove repeated keys and `<<` merges from that entry")?;
        if text.len() as u64 > MAX_CONFIG_BYTES {
            return Err(format!("it would pass {MAX_CONFIG_BYTES} bytes; remove projects that are no longer used"));
        }
        Ok(Self::of(text, parsed))
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn value(&self) -> &Value {
        &self.parsed.value
    }

    pub fn line_of(&self, path: &[&str]) -> usize {
        self.parsed.layout.line_of(path)
    }

    pub fn docroot(&self) -> Option<&str> {
        self.value()["docroot"].as_str().filter(|docroot| !docroot.trim().is_empty())
    }

    /// A top-level limit, if the file sets it.
    pub fn limit(&self, key: &str) -> Option<u64> {
        quantity(&self.value()[key])
    }

    pub fn content_limit(&self) -> u64 {
        self.limit("max-content-limit").unwrap_or(DEFAULT_CONTENT_LIMIT)
    }

    /// The entry under this key, or why it is ignored. [CONF-1]
    pub fn entry(&self, key: &str) -> Option<&Result<Arc<Project>, String>> {
        let read = || Project::stored(key, &self.value()["projects"][key], &self.global_flags).map(Arc::new);
        Some(self.projects.get(key)?.get_or_init(read))
    }

    /// Every entry's key, in file order.
    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.value()["projects"].as_object().into_iter().flat_map(Map::keys)
    }

    /// The usable entries, in file order.
    pub fn projects(&self) -> impl Iterator<Item = &Arc<Project>> {
        self.keys().filter_map(|key| self.entry(key)?.as_ref().ok())
    }
}
