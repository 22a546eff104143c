//! Whether a change of a host's settings takes this program's hooks out, or switches them off. [GUARD-7]

use std::collections::BTreeSet;

use jsonc_parser::cst::{CstNode, CstObject, CstRootNode};

use crate::repo::file_text::FileText;
use crate::text::scalar::boolean;

/// The keys that stop all of a host's hooks, each with the value that does so.
pub(crate) const SWITCHES: [(&[&str], &str); 4] = [
    (&["disableAllHooks"], "true"),
    (&["mcp-guide", "enabled"], "false"),
    (&["hooksConfig", "enabled"], "false"),
    (&["env", "MG_HOOKS"], "off"),
];
/// The parser recurses.
const MAX_BRACKETS: usize = 2_000;

#[derive(Default)]
struct Registered {
    /// Each event that a hook of ours is run for, with each tool of its matcher.
    hooks: BTreeSet<(String, String)>,
    is_off: bool,
}

/// Whether a value, as a settings file has it, means the same as `off`.
pub(crate) fn switches_off(written: &str, off: &str) -> bool {
    written == off || boolean(written.trim_matches('"')).is_some_and(|it| Some(it) == boolean(off))
}

fn is_ours(text: &str) -> bool {
    text.contains("mcp-guide") && (text.contains(" hook ") || text.contains("\"hook\""))
}

fn value(top: &CstObject, path: &[&str]) -> Option<CstNode> {
    let (last, above) = path.split_last()?;
    above.iter().try_fold(top.clone(), |object, key| object.object_value(key))?.get(last)?.value()
}

/// `None` if it is no JSON, as a plugin is not.
fn registered(text: &str) -> Option<Registered> {
    let text = Some(text).filter(|text| text.matches(['{', '[']).count() <= MAX_BRACKETS)?;
    let root = CstRootNode::parse(text, &Default::default()).ok()?;
    let top = root.object_value()?;
    let is_off =
        SWITCHES.iter().any(|(path, off)| value(&top, path).is_some_and(|it| switches_off(&it.to_string(), off)));
    let mut hooks = BTreeSet::new();
    // One host has its events under our name, and another has one list for all.
    let listed =
        top.array_value("hooks").into_iter().flat_map(|list| list.elements()).filter(|it| is_ours(&it.to_string()));
    for hook in listed
        .filter_map(|it| it.as_object())
        .filter(|it| value(it, &["enabled"]).is_none_or(|it| it.to_string() != "false"))
    {
        hooks.insert((value(&hook, &["trigger"])?.to_string(), String::new()));
    }
    for event in
        ["hooks", "mcp-guide"].into_iter().filter_map(|key| top.object_value(key)).flat_map(|all| all.properties())
    {
        let groups = event.array_value().into_iter().flat_map(|list| list.elements());
        for group in groups.filter(|group| is_ours(&group.to_string())) {
            let matcher =
                group.as_object().and_then(|it| value(&it, &["matcher"])).map(|it| it.to_string()).unwrap_or_default();
            let name = event.name()?.decoded_value().ok()?;
            hooks.extend(matcher.trim_matches(['"', '*']).split('|').map(|tool| (name.clone(), tool.into())));
        }
    }
    Some(Registered { hooks, is_off })
}

pub(crate) fn are_weakened(old: &FileText, new: &FileText) -> bool {
    let (old, new) = match (old, new) {
        (FileText::Unread(_), _) | (_, FileText::Unread(_)) => return false,
        _ => (old.text().unwrap_or("{}"), new.text().unwrap_or("{}")),
    };
    match (registered(old), registered(new)) {
        (Some(old), Some(new)) => {
            let stays = |(event, tool): &(String, String)| {
                [tool, ""].iter().any(|it| new.hooks.contains(&(event.clone(), (*it).into())))
            };
            (new.is_off && !old.is_off) || !old.hooks.iter().all(stays)
        }
        // A host reads nothing of a file that is broken.
        (Some(old), None) => !old.hooks.is_empty(),
        (None, _) => is_ours(old) && !is_ours(new),
    }
}
