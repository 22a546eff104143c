//! What a host's model would be sent for one file: the real hook, run on a session that is thrown away.

use std::path::Path;
use std::time::SystemTime;

use serde_json::{Value, json};

use super::changes::micros;
use super::output::Answer;
use super::receipts::{How, Occasion, Receipts};
use super::run::Hook;
use crate::hosts::call::{HookCall, Moment, Opening};
use crate::hosts::facts::Facts;
use crate::hosts::tool_use::{ToolKind, ToolUse};
use crate::machine::briefing::{Limits, Via};
use crate::os::ScratchFolder;
use crate::project::installation::Installation;
use crate::repo::change::Edit;

pub(crate) struct Rehearsal {
    /// When each message comes, and its text.
    pub messages: Vec<(&'static str, String)>,
    /// The rules that the host is taken to load by itself.
    pub loaded: Vec<String>,
}

pub(crate) fn rehearse(
    installation: &Installation,
    host: &'static Facts,
    root: &Path,
    path: &str,
) -> Result<Rehearsal, String> {
    let hooks = host.hooks.as_ref().ok_or_else(|| {
        format!("{} has no hooks, so its model gets only what it asks for; leave out --host", host.name)
    })?;
    let (scratch, mut messages) = (ScratchFolder::new()?, Vec::new());
    let hook = Hook { host, installation, event: "", registration: 0, state_folder: scratch.path() };
    let mut play = |when: &'static str, moment: Moment| {
        let call = HookCall::new("", &json!("rehearsal"), &json!(root.to_str()), |_| Some(moment))
            .ok_or("the folder's name is not text")?;
        let mut nowhere = std::io::sink();
        let mut answer = Answer::new(host, &mut nowhere);
        hook.answer(hooks, &call, &Value::Null, (0, micros(SystemTime::now())), &mut answer)
            .map_err(|error| error.to_string())?;
        messages.extend(answer.sent.iter().map(|text| (when, text.clone())));
        Ok::<_, String>(answer.sent.is_some())
    };
    if (hooks.room)(Via::Start).bytes > 0 {
        play("At the start", Moment::Start(Opening::Whole))?;
    }
    play("With the prompt", Moment::Prompt { is_notice: false })?;
    for _ in 0..Limits::SHIPPED.refusals {
        let mut write = ToolUse::new(ToolKind::Write, &json!({"path": path}), root);
        write.writes.iter_mut().for_each(|write| write.edit = Edit::None);
        // A guardrail that refuses the write says the same each time.
        if !play("In a refusal of the write", Moment::Before(write))? {
            break;
        }
        play("", Moment::TurnEnded)?;
    }
    messages.dedup();
    let kept = Receipts::in_config_folder(scratch.path());
    let receipts = kept.read().flatten();
    let loaded = receipts
        .filter(|it| it.event == Occasion::Delivery && it.how == Some(How::Host))
        .filter_map(|it| it.rule)
        .collect();
    Ok(Rehearsal { messages, loaded })
}
