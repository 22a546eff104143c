//! The guardrail that comes with any other: the hooks stay where they are. [GUARD-7]

use std::path::PathBuf;
use std::rc::Rc;

use crate::guardrails::command::CommandPattern;
use crate::guardrails::guardrail::{Exemption, Guardrail, GuardrailKind};
use crate::hosts::AgentHost;
use crate::hosts::facts::Hooks;
use crate::machine::enforcement::Level;
use crate::os;
use crate::text::paths::join;

fn keep_hooks(files: Vec<String>, kind: GuardrailKind) -> Rc<Guardrail> {
    let previews = CommandPattern::new("mcp-guide uninstall --dry-run|--help|-h").into_iter().collect();
    let unless = matches!(kind, GuardrailKind::Command(_)).then_some(Exemption::Command(previews));
    let message =
        "These hooks enforce the repository's guardrails. Leave them as they are, or ask the person to change them."
            .into();
    Guardrail {
        id: "keep-hooks".into(),
        home: String::new(),
        message,
        rule: None,
        files,
        level: Level::Ask,
        kind,
        unless,
        scope: Vec::new(),
    }
    .into()
}

/// For a checkout. A host may be started in any folder of it.
pub(crate) fn of_checkout() -> [Rc<Guardrail>; 2] {
    let hosts = AgentHost::all().filter_map(|host| host.facts().hooks.as_ref());
    let files =
        hosts.flat_map(|hooks| hooks.file.project.iter().chain(hooks.other_settings)).map(|file| join("**", file));
    let uninstall = GuardrailKind::Command(CommandPattern::new("mcp-guide uninstall").into_iter().collect());
    [keep_hooks(files.collect(), GuardrailKind::OwnHooks), keep_hooks(Vec::new(), uninstall)]
}

/// If this path is the person's own file of hooks: its folder, its name, and its guardrail.
pub(crate) fn of_user(hooks: &Hooks, path: &std::path::Path) -> Option<(PathBuf, String, Rc<Guardrail>)> {
    let file = hooks
        .file
        .of_user()
        .filter(|file| file.file_name() == path.file_name())
        .map(|file| os::resolve_links(&file))?;
    let name = file.file_name()?.to_str().filter(|_| os::resolve_links(path) == file)?;
    Some((file.parent()?.into(), name.into(), keep_hooks(vec![globset::escape(name)], GuardrailKind::OwnHooks)))
}
