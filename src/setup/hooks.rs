//! Our hooks in a host's file, beside the person's own.

use jsonc_parser::cst::{CstArray, CstObject};
use serde_json::{Value, json};

use super::change::FileOwner;
use super::command::{CommandLine, PROGRAM};
use super::json::{self, input, set_text, words};
use crate::hosts::facts::{Facts, HookEvent, Hooks, SettingsLayout};

const TIMEOUT_SECONDS: u32 = 10;
/// The keys that may hold a hook's command.
const COMMAND_KEYS: [&str; 4] = ["command", "bash", "powershell", "windows"];
const PLUGIN_MARK: &str = "// Written by `mcp-guide install";

#[derive(Clone, Copy, PartialEq)]
enum HookShell {
    Posix,
    PowerShell,
}

fn quoted(word: &str, shell: HookShell) -> String {
    match shell {
        _ if word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:".contains(c)) => word.into(),
        HookShell::Posix => format!("'{}'", word.replace('\'', "'\\''")),
        // It takes the curly quotes for that one too.
        HookShell::PowerShell => {
            let doubled = |c| std::iter::repeat_n(c, if "'‘’‚‛".contains(c) { 2 } else { 1 });
            format!("'{}'", String::from_iter(word.chars().flat_map(doubled)))
        }
    }
}

fn options(invocation: &CommandLine, owner: FileOwner<'_>) -> Vec<String> {
    owner.is_user().then(|| "--user".into()).into_iter().chain(invocation.folders.concat()).collect()
}

/// Some hosts block a write when a hook fails, so it ends well even where the program is missing.
/// Without a quoted path, the line means the same to every shell that hosts use. [HOOK-7]
fn line(words: &[String], shell: HookShell) -> String {
    // Windows takes either slash, and only this one is a plain character to each of its shells.
    let plain =
        |word: &String| if cfg!(windows) && !word.starts_with(r"\\?") { word.replace('\\', "/") } else { word.clone() };
    let words = Vec::from_iter(words.iter().map(|word| quoted(&plain(word), shell)));
    let call = if shell == HookShell::PowerShell && words[0].starts_with('\'') { "& " } else { "" };
    format!("{call}{}; exit 0", words.join(" "))
}

fn entry(host: &Facts, hooks: &Hooks, event: &HookEvent, invocation: &CommandLine, owner: FileOwner<'_>) -> Value {
    let named = matches!(hooks.layout, SettingsLayout::PerShell).then(|| event.name.to_owned());
    let start = [invocation.program.clone(), "hook".into(), host.name.into()];
    let words = Vec::from_iter(start.into_iter().chain(named).chain(options(invocation, owner)));
    let [posix, powershell] = [HookShell::Posix, HookShell::PowerShell].map(|shell| line(&words, shell));
    let native = if cfg!(windows) && !hooks.brings_bash { &powershell } else { &posix };
    match hooks.layout {
        SettingsLayout::Grouped { per_second } => {
            json!({"type": "command", "command": native, "timeout": TIMEOUT_SECONDS * per_second})
        }
        SettingsLayout::PerShell => {
            json!({"type": "command", "bash": posix, "powershell": powershell, "timeoutSec": TIMEOUT_SECONDS})
        }
        SettingsLayout::PerSystem => {
            json!({"type": "command", "command": posix, "windows": powershell, "timeout": TIMEOUT_SECONDS})
        }
        SettingsLayout::Plain | SettingsLayout::Plugin(_) => json!({"command": native, "timeout": TIMEOUT_SECONDS}),
    }
}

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

pub(crate) fn register(
    text: &str,
    host: &Facts,
    hooks: &Hooks,
    owner: FileOwner<'_>,
    invocation: &CommandLine,
) -> Result<String, String> {
    if let SettingsLayout::Plugin(source) = hooks.layout {
        let command = json!([vec![invocation.program.clone()], options(invocation, owner)].concat());
        let is_free = text.is_empty() || text.starts_with(PLUGIN_MARK);
        return is_free
            .then(|| source.replacen(r#"["mcp-guide"]"#, &command.to_string(), 1))
            .ok_or("it is another plugin; rename it".into());
    }
    let (root, top) = json::parse(text)?;
    if matches!(hooks.layout, SettingsLayout::PerShell | SettingsLayout::Plain) && top.get("version").is_none() {
        top.append("version", input(&json!(1)));
    }
    let all = top.object_value_or_create("hooks").ok_or("its `hooks` is not an object")?;
    for event in hooks.events {
        let list =
            all.array_value_or_create(event.name).ok_or_else(|| format!("its `{}` is not a list", event.name))?;
        let entry = entry(host, hooks, event, invocation, owner);
        if let SettingsLayout::Grouped { .. } = hooks.layout {
            update_matcher(&list, host, event);
        }
        match (ours(Some(list.clone()), host).first(), hooks.layout) {
            (Some(hook), _) => COMMAND_KEYS
                .iter()
                .for_each(|key| entry[key].as_str().into_iter().for_each(|it| set_text(hook, key, it))),
            (None, SettingsLayout::Grouped { .. }) if event.tools.is_empty() => {
                drop(list.append(input(&json!({"hooks": [entry]}))))
            }
            (None, SettingsLayout::Grouped { .. }) => {
                drop(list.append(input(&json!({"matcher": event.tools, "hooks": [entry]}))))
            }
            (None, _) => drop(list.append(input(&entry))),
        }
    }
    Ok(root.to_string())
}

/// Whether a hook of ours has a matcher that keeps some tools from it.
pub(crate) fn has_old_matcher(text: &str, host: &Facts, hooks: &Hooks) -> bool {
    let Ok((_root, top)) = json::parse(text) else { return false };
    hooks.events.iter().any(|event| {
        let mut groups = objects(top.object_value("hooks").and_then(|all| all.array_value(event.name)));
        groups.any(|group| {
            !has_matcher(&group, event) && objects(group.array_value("hooks")).any(|hook| is_ours(&hook, host))
        })
    })
}

/// How many of the events have a hook of ours.
pub(crate) fn registered(text: &str, host: &Facts, hooks: &Hooks) -> Result<usize, String> {
    if let SettingsLayout::Plugin(_) = hooks.layout {
        return Ok(if text.starts_with(PLUGIN_MARK) { hooks.events.len() } else { 0 });
    }
    let (_root, top) = json::parse(text)?;
    let list = |event: &HookEvent| top.object_value("hooks")?.array_value(event.name);
    Ok(hooks.events.iter().filter(|event| !ours(list(event), host).is_empty()).count())
}

pub(crate) fn unregister(text: &str, host: &Facts, hooks: &Hooks) -> Result<String, String> {
    match hooks.layout {
        _ if registered(text, host, hooks)? == 0 => return Ok(text.into()),
        SettingsLayout::Plugin(_) => return Ok(String::new()),
        _ => {}
    }
    let (root, top) = json::parse(text)?;
    let Some(all) = top.object_value("hooks") else { return Ok(text.into()) };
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
    json::remove_if_empty(&top, "hooks");
    top.get("version").filter(|_| top.properties().len() == 1).into_iter().for_each(|version| version.remove());
    Ok(json::what_is_left(&root))
}
