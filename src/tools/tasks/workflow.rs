//! The workflow's state file.

use serde_json::json;

use super::sent::{Received, SentFile, answer, awaited};
use crate::content::actions::workflow;
use crate::content::source::instruction;
use crate::content::view::select::SelectedContent;
use crate::machine::tasks::{Reply, Task};
use crate::project::failure::Failure;
use crate::text::paths;
use crate::tools::context::turn::Turn;

const REPORTED_FIELDS: [&str; 4] = ["issue", "tracking", "description", "queue"];

pub(crate) fn state(turn: &Turn<'_>, file: &SentFile<'_>) -> Result<Received, Failure> {
    let project = turn.entry()?;
    if file.name != paths::file_name(&workflow::state_file(&project.flags, Some(project))) {
        return Ok(Received::Unasked);
    }
    let parse = |text: &str| workflow::parse_state(text, &project.flags).map_err(|error| error.to_string());
    let Some(new) = awaited(turn, Reply::WorkflowState, file, parse)? else { return Ok(Received::Unasked) };
    // The state is stored first, so that the reply is rendered with it.
    let old = turn.session()?.change_task_data(Task::Workflow, |state| std::mem::replace(state, new.clone()));
    let mut answers = Vec::new();
    if !old.is_null() {
        if old["phase"] != new["phase"] {
            let files = turn.library.entries("_workflow", "")?;
            let of_phase =
                files.iter().find(|entry| new["phase"].as_str().is_some_and(|phase| entry.stem().ends_with(phase)));
            answers.extend(of_phase.map(|entry| answer(turn, &entry.path, json!({}))));
        }
        for field in REPORTED_FIELDS.into_iter().filter(|field| old[field] != new[field]) {
            answers.push(answer(
                turn,
                "_workflow/monitoring-result",
                json!({"change": {"field": field, "from": old[field], "to": new[field]}}),
            ));
        }
    }
    let texts = answers
        .into_iter()
        .filter_map(|answer| if let Received::Text(content) = answer { Some(content) } else { None });
    let joined = texts.reduce(|all, next| SelectedContent {
        text: format!("{}\n{}", all.text, next.text),
        disposition: all.disposition.max(next.disposition),
        instruction: instruction::merge(&Vec::from_iter(all.instruction.into_iter().chain(next.instruction))),
        ..SelectedContent::default()
    });
    Ok(joined.map_or_else(|| answer(turn, "_workflow/state-format", json!({})), Received::Text))
}
