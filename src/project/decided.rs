//! What the project file decides: its profiles, categories, collections and flags, resolved. [SHARE-1]

use serde_json::{Value, json};

use super::failure::Failure;
use super::team::file::ProjectFile;
use crate::content::source::expression::check_pattern;
use crate::content::source::library::Library;
use crate::content::source::profiles::{self, DEFAULT};
use crate::root::is_name;
use crate::store::flags;
use crate::store::project::MAX_ITEM_NAME_CHARS;
use crate::text::paths::with_slash;
use crate::text::yaml::reading::{FileFault, Reading};

/// The parts of a project's entry that the file can decide, and its own keys for them.
pub(crate) const SECTIONS: [(&str, &str); 3] =
    [("categories", "categories"), ("collections", "collections"), ("project_flags", "flags")];

#[derive(Debug, Default)]
pub(crate) struct Decided {
    /// As in a project's entry, with only what the file or its profiles name.
    pub entry: Value,
    /// In the same shape: the profiles that named each.
    pub profiles: Value,
    pub faults: Vec<FileFault>,
}

impl Decided {
    /// `library` has none of the person's docroots, so that every clone gets the same.
    pub(crate) fn of(file: &ProjectFile, library: &Library) -> Self {
        let (mut reading, mut defaults) = (file.reading(), json!({}));
        profiles::find(library, DEFAULT).iter().for_each(|profile| profile.apply(&mut defaults));
        let mut decided =
            Self { entry: json!({"categories": {}, "collections": {}, "project_flags": {}}), ..Self::default() };
        for (section, fields) in
            [("categories", &["dir", "patterns", "description"][..]), ("collections", &["categories", "description"])]
        {
            for name in reading.map(&[section], &[]) {
                let item = item(&mut reading, section, name, fields, &defaults[section][name]);
                item.into_iter().for_each(|item| decided.entry[section][name] = item);
            }
        }
        for name in &file.profiles {
            match profiles::find(library, name) {
                Ok(profile) => {
                    let categories = profile.categories.iter().map(|it| ("categories", &it.name));
                    for (section, item) in
                        categories.chain(profile.collections.iter().map(|it| ("collections", &it.name)))
                    {
                        if section == "categories" && !decided.has(section, item) {
                            decided.entry[section][item] = defaults[section][item].clone();
                        }
                        let earlier = decided.profiles[section][item].as_array().into_iter().flatten().cloned();
                        decided.profiles[section][item] = earlier.chain([json!(name)]).collect();
                    }
                    profile.apply(&mut decided.entry);
                }
                Err(error) => {
                    let text = Failure::from(error).text.replace(" list_profiles names them.", "");
                    reading.fault(
                        &["profiles"],
                        format!("the profile `{name}` can't be used; {}", text.trim_end_matches('.')),
                    );
                }
            }
        }
        for name in reading.map(&["flags"], &[]) {
            match flags::validate_shared(name, reading.value(&["flags", name])) {
                Ok(value) => decided.entry["project_flags"][name] = value,
                Err(reason) => reading.fault(&["flags", name], reason),
            }
        }
        Self { faults: reading.faults, ..decided }
    }

    pub(crate) fn has(&self, section: &str, name: &str) -> bool {
        !self.entry[section][name].is_null()
    }

    pub(crate) fn names(&self, section: &str) -> impl Iterator<Item = &String> {
        self.entry[section].as_object().into_iter().flat_map(|items| items.keys())
    }

    /// The person's entry, with what is decided in place of their own.
    pub(crate) fn over(&self, mut entry: Value) -> Value {
        for (section, _) in SECTIONS {
            self.names(section).for_each(|name| entry[section][name] = self.entry[section][name].clone());
        }
        entry
    }
}

/// A category or collection. Fields that it leaves out are the default profile's.
fn item(reading: &mut Reading<'_>, section: &str, name: &str, fields: &[&str], default: &Value) -> Option<Value> {
    let (path, faults) = ([section, name], reading.faults.len());
    if !is_name(name, MAX_ITEM_NAME_CHARS) || name.starts_with('_') {
        let fix = format!("use up to {MAX_ITEM_NAME_CHARS} letters, digits, `_` or `-`, and no `_` first");
        reading.fault(&path, format!("`{name}` is not a valid name; {fix}"));
    }
    if !reading.value(&path).is_object() && !reading.value(&path).is_null() {
        reading.fault(&path, format!("`{name}` is not a map; write it as {{{}: [a, b]}}", fields[fields.len() - 2]));
    }
    let mut item =
        (reading.faults.len() == faults).then(|| if default.is_null() { json!({}) } else { default.clone() })?;
    for field in reading.map(&path, fields) {
        let path = [section, name, field];
        let is_list = matches!(field, "patterns" | "categories");
        let values = if is_list { reading.list(&path)? } else { Vec::from_iter(reading.word(&path)) };
        let values = Vec::from_iter(
            values.iter().map(|it| if field == "description" { it.clone() } else { it.replace('\\', "/") }),
        );
        if let Some(value) = values.iter().find(|value| field != "description" && check_pattern(value).is_err()) {
            reading.fault(&path, format!("`{value:.80}` can't be used; give a relative path without `..` or `__`"));
            return None;
        }
        match (field, values.first()) {
            _ if is_list => item[field] = values.into(),
            ("dir", Some(dir)) => item[field] = with_slash(dir).into(),
            (_, text) => item[field] = json!(text),
        }
    }
    Some(item)
}
