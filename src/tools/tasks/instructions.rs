//! Renders the queued instruction that a request is to carry, and hands it to its channel.

use serde_json::{Value, json};
use std::sync::Arc;

use crate::content::view::render::{PartialRole, render_named, variables};
use crate::content::view::scene::Scene;
use crate::machine::Channel;
use crate::machine::tasks::Topic;
use crate::project::repository::Repository;
use crate::rules::finder::Misnamed;
use crate::store::paths;
use crate::text::paths::file_name;
use crate::tools::context::turn::Turn;
use crate::tools::context::view::View;
use crate::tools::envelope::Envelope;

/// The params of `notifications/instructions/dispatch`.
#[derive(Clone, Debug, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Notice {
    pub instruction: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tracking_id: Option<String>,
}

/// The request's own way back to its client.
pub(crate) trait Courier {
    /// Whether the reply would be thrown away.
    fn is_cancelled(&self) -> bool;

    /// Sends the notice, and returns whether it was sent.
    fn notify(&self, notice: Notice) -> bool;
}

/// Attaches a queued instruction to the result, even to a failure. An undelivered instruction keeps its place in the
/// queue. [SEND-5] [SEND-7]
pub(crate) fn deliver(turn: &Turn<'_>, envelope: &mut Envelope, courier: &dyn Courier) {
    // Without the configuration the flags are unknown, and must not be taken to be off.
    if turn.session.is_none() || turn.loaded.is_err() || courier.is_cancelled() {
        return;
    }
    while let Some(instruction) = turn.request.collect(turn.enabled_tasks()) {
        let text = text(turn, instruction.topic);
        envelope.add_notes(turn.notes.take());
        let Some(text) = text else {
            instruction.blank();
            continue;
        };
        let tracking_id = instruction.topic.is_tracked().then(|| format!("{:08x}", crc32fast::hash(text.as_bytes())));
        let text = match instruction.earlier_sends {
            0 | 1 => text,
            2 => format!("**IMPORTANT:** {text}"),
            _ => format!("**URGENT:** {text}"),
        };
        match instruction.channel {
            _ if courier.is_cancelled() => return,
            Channel::Field => envelope.queued = Some(text),
            Channel::Meta => envelope.queued_for_meta = Some(text),
            Channel::Notification => {
                if !courier.notify(Notice { instruction: text, tracking_id }) {
                    return;
                }
            }
        }
        return instruction.sent();
    }
}

/// Renders a topic's instruction. Returns `None` if the template is missing, hidden, broken or empty.
fn text(turn: &Turn<'_>, topic: Topic) -> Option<String> {
    let call = match topic {
        Topic::Probe => json!({"path": turn.request.probe_path()?.to_string_lossy()}),
        Topic::Handoff => json!({"handoff_context": handoff(turn)?}),
        Topic::Onboarding if has_guidance(turn) => return None,
        _ => json!({}),
    };
    // The server's own instructions use nothing from a repository, not even a partial, since a repository is
    // untrusted. [SHARE-3]
    let rendered = render_named(
        &Scene { library: &turn.own_library, ..turn.scene() },
        topic.template(),
        PartialRole::Content,
        &variables(call),
    );
    let text = rendered.inspect_err(|problem| turn.notes.left_out(problem)).ok()??.text;
    (!text.trim().is_empty()).then_some(text)
}

/// The variable `handoff_context`; `None` if the agent may not write there.
fn handoff(view: &View<'_>) -> Option<Value> {
    let project = view.entry().ok()?;
    let name = match project.flags.get("handoff-context") {
        Value::Bool(true) => "context.json",
        Value::String(name) => name,
        _ => return Some(Value::Null),
    };
    let target =
        if name.contains('/') { name.into() } else { format!("{}{name}", project.flags.text("path-documents")) };
    if !paths::may_write(&target, &project.write_paths) {
        view.notes.add(format!(
            "There is no hand-off file: {target} is outside the allowed write paths; add_permission_path can allow it."
        ));
        return None;
    }
    let format = match file_name(&target).rsplit_once('.').map(|(_, ending)| ending.to_uppercase()).as_deref() {
        Some("MD" | "MARKDOWN") => "Markdown".into(),
        Some("TXT") => "plain text".into(),
        Some(ending) => ending.to_owned(),
        None => "text".into(),
    };
    Some(json!({"target": target, "format": format}))
}

/// A repository with rule files at its root, or a project file, is set up already.
fn has_guidance(view: &View<'_>) -> bool {
    let Some(project) = view.project().ok().filter(|project| project.may_read_root) else { return false };
    let repository = || Repository::around(project.site.root.as_str(), Arc::default(), Misnamed::Skip);
    view.layers().is_some()
        || repository().is_some_and(|mut it| it.above("").iter().any(|scope| !scope.rules.is_empty()))
}
