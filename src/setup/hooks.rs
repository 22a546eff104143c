//! Our hooks in a host's file, beside the person's own.

use jsonc_parser::cst::{CstArray, CstObject};
use serde_json::json;

use super::change::FileOwner;
use super::command::{CommandLine, PROGRAM};
use super::hook_line::{MISSING, lines, options};
use super::json::{self, input, set_text, words};
use crate::hosts::facts::{Facts, HookEvent, Hooks, SettingsLayout};
use crate::text::shell::ShellDialect;
use crate::text::shell::programs::invocations;
/// The keys that may hold a hook's command.
const COMMAND_KEYS: [&str; 4] = ["command", "bash", "powershell", "windows"];
const PLUGIN_MARK: &str = "// Written by `mcp-guide install";

fn is_ours(hook: &CstObject, host: &Facts) -> bool {
    let is_our_line = |line: &String| {
        let parts = line.split_once(&format!(" hook {}", host.name));
        parts.is_some_and(|(program, _)| program.contains(PROGRAM)) && line.ends_with("; exit 0")
    };
    COMMAND_KEYS.iter().any(|key| words(hook, key).iter().any(is_our_line))
}

fn objects(list: Option<CstArray>) -> impl Iterator<Item = CstObject> {
    list.into_iter().flat_map(|list| list.elements()).filter_map(|node| node.as_object())
}

/// Our hooks in one event's list, whether or not they are in groups.
fn ours(list: Option<CstArray>, host: &Facts) -> Vec<CstObject> {
    let hooks = objects(list).flat_map(|item| objects(item.array_value("hooks")).chain([item]));
    hooks.filter(|hook| is_ours(hook, host)).collect()
}

fn has_matcher(group: &CstObject, event: &HookEvent) -> bool {
    let written = words(group, "matcher").concat();
    written == event.tools || ["", "*"].contains(&written.as_str())
}

/// A group of ours gets today's matcher. From a group with the person's hooks, ours is taken out, to be added anew.
fn update_matcher(list: &CstArray, host: &Facts, event: &HookEvent) {
    for group in objects(Some(list.clone())).filter(|group| !has_matcher(group, event)) {
        let (ours, others): (Vec<_>, Vec<_>) =
            objects(group.array_value("hooks")).partition(|hook| is_ours(hook, host));
        if others.is_empty() && !ours.is_empty() {
            set_text(&group, "matcher", event.tools);
        } else {
            ours.into_iter().for_each(CstObject::remove);
        }
    }
}

/// Whether a file that is wholly ours, if it is there at all, is.
fn is_our_file(text: &str, host: &Facts, layout: SettingsLayout) -> bool {
    if let SettingsLayout::Plugin(_) = layout {
        text.starts_with(PLUGIN_MARK)
    } else {
        text.contains(&format!(" hook {}", host.name))
    }
}

pub(crate) fn register(
    text: &str,
    host: &Facts,
    hooks: &Hooks,
    owner: FileOwner<'_>,
    invocation: &CommandLine,
) -> Result<String, String> {
    let commands =
        Vec::from_iter(hooks.events.iter().map(|event| (event, lines(host, hooks, event, invocation, owner))));
    let layout = match hooks.layout {
        SettingsLayout::Shared(layout) => layout,
        _ if !text.is_empty() && !is_our_file(text, host, hooks.layout) => {
            return Err("it is another program's; rename it".into());
        }
        SettingsLayout::Own(settings) => return Ok(format!("{:#}\n", settings(&commands))),
        SettingsLayout::Plugin(source) => {
            let command = json!([vec![invocation.program.clone()], options(invocation, owner)].concat());
            return Ok(source.replacen(r#"["mcp-guide"]"#, &command.to_string(), 1).replacen(
                "mcp-guide is missing",
                MISSING,
                1,
            ));
        }
    };
    let (root, top) = json::parse(text)?;
    if layout.is_versioned && top.get("version").is_none() {
        top.append("version", input(&json!(1)));
    }
    let all =
        top.object_value_or_create(layout.under).ok_or_else(|| format!("its `{}` is not an object", layout.under))?;
    for (event, lines) in &commands {
        let list =
            all.array_value_or_create(event.name).ok_or_else(|| format!("its `{}` is not a list", event.name))?;
        let (entry, is_grouped) = ((layout.entry)(lines), (layout.is_grouped)(event));
        if is_grouped {
            update_matcher(&list, host, event);
        }
        match ours(Some(list.clone()), host).first() {
            Some(hook) => COMMAND_KEYS
                .iter()
                .for_each(|key| entry[key].as_str().into_iter().for_each(|it| set_text(hook, key, it))),
            None if !is_grouped => drop(list.append(input(&entry))),
            None if event.tools.is_empty() => drop(list.append(input(&json!({"hooks": [entry]})))),
            None => drop(list.append(input(&json!({"matcher": event.tools, "hooks": [entry]})))),
        }
    }
    Ok(root.to_string())
}

/// The program that the registered hooks name.
pub(crate) fn program(text: &str, host: &Facts) -> Option<String> {
    let line = text.lines().find(|line| line.starts_with("const [PROGRAM")).and_then(|line| line.split_once(" = "));
    if let Some((_, words)) = line {
        return serde_json::from_str::<Vec<String>>(words.trim_end_matches(';')).ok()?.into_iter().next();
    }
    let at = text.find(&format!(" hook {}", host.name))?;
    let start: String = serde_json::from_str(&format!("\"{}\"", text[..at].rsplit('"').next()?)).ok()?;
    Some(invocations(start.trim_start_matches("& "), ShellDialect::Posix).first()?.path.clone())
}

/// Whether a hook of ours has a matcher that keeps some tools from it.
pub(crate) fn has_old_matcher(text: &str, host: &Facts, hooks: &Hooks) -> bool {
    let (SettingsLayout::Shared(layout), Ok((_root, top))) = (hooks.layout, json::parse(text)) else { return false };
    hooks.events.iter().any(|event| {
        let mut groups = objects(top.object_value(layout.under).and_then(|all| all.array_value(event.name)));
        groups.any(|group| {
            !has_matcher(&group, event) && objects(group.array_value("hooks")).any(|hook| is_ours(&hook, host))
        })
    })
}

/// How many of the events have a hook of ours.
pub(crate) fn registered(text: &str, host: &Facts, hooks: &Hooks) -> Result<usize, String> {
    let SettingsLayout::Shared(layout) = hooks.layout else {
        // The file of an earlier version lacks some.
        let named = hooks.events.iter().filter(|event| text.contains(&format!("\"{}\"", event.name)));
        return Ok(if is_our_file(text, host, hooks.layout) { named.count() } else { 0 });
    };
    let (_root, top) = json::parse(text)?;
    let list = |event: &HookEvent| top.object_value(layout.under)?.array_value(event.name);
    Ok(hooks.events.iter().filter(|event| !ours(list(event), host).is_empty()).count())
}

pub(crate) fn unregister(text: &str, host: &Facts, hooks: &Hooks) -> Result<String, String> {
    let layout = match hooks.layout {
        _ if registered(text, host, hooks)? == 0 => return Ok(text.into()),
        SettingsLayout::Plugin(_) | SettingsLayout::Own(_) => return Ok(String::new()),
        SettingsLayout::Shared(layout) => layout,
    };
    let (root, top) = json::parse(text)?;
    let Some(all) = top.object_value(layout.under) else { return Ok(text.into()) };
    for event in hooks.events.iter().filter(|event| !ours(all.array_value(event.name), host).is_empty()) {
        for item in objects(all.array_value(event.name)) {
            let (ours, others): (Vec<_>, Vec<_>) =
                objects(item.array_value("hooks")).partition(|hook| is_ours(hook, host));
            if is_ours(&item, host) || (others.is_empty() && !ours.is_empty()) {
                item.remove();
            } else {
                ours.into_iter().for_each(CstObject::remove);
            }
        }
        json::remove_if_empty(&all, event.name);
    }
    json::remove_if_empty(&top, layout.under);
    top.get("version").filter(|_| top.properties().len() == 1).into_iter().for_each(|version| version.remove());
    Ok(json::what_is_left(&root))
}
