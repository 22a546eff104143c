//! The first project file.

use serde_json::Value;

use crate::content::source::profiles;
use crate::project::failure::Failure;
use crate::project::open::Settings;
use crate::store::flags;
use crate::text::yaml;

#[derive(Default)]
pub(crate) struct Carried {
    /// Keys of the project file.
    settings: Value,
    /// What was changed and stays in the person's own file, because it is not known to suit the whole team.
    pub left: Vec<String>,
}

impl Carried {
    /// Each setting that goes into the project file, as `section.name`.
    pub(crate) fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for (section, items) in self.settings.as_object().into_iter().flatten() {
            names.extend(items.as_object().into_iter().flatten().map(|(name, _)| format!("{section}.{name}")));
        }
        names
    }
}

/// What the person has changed in this project's entry.
pub(crate) fn carried(settings: &Settings) -> Result<Carried, Failure> {
    let own = settings.entry.settings();
    let usual =
        profiles::default_project(&settings.own_library.without_docroots(), &settings.config.global_flags)?.settings();
    let mut carried = Carried::default();
    for section in ["categories", "collections"] {
        for (name, item) in own[section].as_object().into_iter().flatten() {
            let is_changed =
                |(field, value): &(&String, &Value)| usual[section][name][field] != **value && !value.is_null();
            item.as_object()
                .into_iter()
                .flatten()
                .filter(is_changed)
                .for_each(|(field, value)| carried.settings[section][name][field] = value.clone());
        }
    }
    for (name, value) in own["project_flags"].as_object().into_iter().flatten().filter(|(name, _)| *name != "onboarded")
    {
        match flags::validate_shared(name, value) {
            // An unknown flag may hold anything, a password too. [SHARE-7]
            Ok(value) if flags::known(name).is_some() && name != "hook-hold" => carried.settings["flags"][name] = value,
            _ => carried.left.push(name.clone()),
        }
    }
    Ok(carried)
}

pub(crate) fn text(languages: &[&str], carried: &Carried) -> String {
    let mut text = String::from(
        "# This repository's guidance, for mcp-guide. Commit it: what it names, it decides for everyone.\n",
    );
    text += &format!(
        "version: 1\nrequires: \">=0.2\"\n\n# Built-in guidelines. `mcp-guide get lang/rust` shows one.\nprofiles: [{}]\n",
        languages.join(", ")
    );
    if !carried.settings.is_null() {
        text += &format!("\n# Carried over from your own config.yaml.\n{}", yaml::to_block(&carried.settings));
    }
    text + "\n# Your own documents go in .mcp-guide/docs, and `mcp-guide pack add` brings shared ones.\n\
            # guardrails: [git-safety, secrets, lock-files, skipped-tests, lint-suppressions]    # starter sets\n\
            # disable: [GEMINI.md]    # rule files that are not to be sent\n\
            # check: {budget: 32kb}   # what one file's rules may weigh\n"
}
