//! The settings with which a host runs no hooks at all.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::change::inside;
use super::json;
use crate::guardrails::own_hooks::{SWITCHES, switches_off};
use crate::hosts::facts::{Facts, Hooks};
use crate::os;

/// As it is written.
fn setting(text: &str, is_toml: bool, path: &[&str]) -> Option<String> {
    if is_toml {
        let document: toml_edit::DocumentMut = text.parse().ok()?;
        return path.iter().try_fold(document.as_item(), |item, key| item.get(key))?.as_bool().map(|it| it.to_string());
    }
    let ((_root, top), (last, above)) = (json::parse(text).ok()?, path.split_last()?);
    Some(above.iter().try_fold(top, |object, key| object.object_value(key))?.get(last)?.value()?.to_string())
}

/// A sentence for each. Of the files that have a key, the one that the host ranks first decides.
pub(crate) fn switched_off(host: &Facts, hooks: &Hooks, root: &Path) -> Vec<String> {
    let project = hooks.other_settings.iter().rev().chain(hooks.file.project).chain(host.server_file.project);
    let own = [hooks.file.of_user(), host.server_file.of_user()].into_iter().flatten();
    let files =
        (hooks.managed_settings)().into_iter().chain(project.filter_map(|file| inside(root, file).ok())).chain(own);
    let texts = Vec::from_iter(files.filter_map(|file| Some((os::read_for_editing(&file).ok()?.0, file))));
    let decider = |path: &[&str]| {
        let is_toml = |file: &PathBuf| file.extension().is_some_and(|ending| ending == "toml");
        let mut having = texts.iter().filter(|(text, _)| path.iter().all(|key| text.contains(key)));
        having.find_map(|(text, file)| Some((setting(text, is_toml(file), path)?, file)))
    };
    let mut found = Vec::new();
    for (path, off) in SWITCHES.iter().chain(hooks.switches) {
        if let Some((_, file)) = decider(path).filter(|(value, _)| switches_off(value, off)) {
            found.push(format!(
                "`{}` is {off} in {}, so these hooks don't run; remove it",
                path.join("."),
                file.display()
            ));
        }
    }
    let names_ours =
        |list: &str| serde_json::from_str::<Value>(list).is_ok_and(|list| list.to_string().contains("mcp-guide"));
    if let Some((_, file)) = decider(&["hooksConfig", "disabled"]).filter(|(list, _)| names_ours(list)) {
        found.push(format!("`hooksConfig.disabled` in {} names a hook of ours; remove that entry", file.display()));
    }
    found
}
