//! Which task a sent file is for.

use super::sent::{Received, SentFile, awaited, json_object};
use super::{openspec, workflow};
use crate::machine::tasks::{Reply, Task};
use crate::project::failure::Failure;
use crate::tools::context::turn::Turn;

/// Hands a file to the task that waits for it. [TASK-4]
pub(crate) fn receive(turn: &mut Turn<'_>, file: &SentFile<'_>) -> Result<Received, Failure> {
    match file.name {
        ".client-os.json" => client_info(turn, file, Reply::ClientOs, &["client"]),
        ".client-context.json" => client_info(turn, file, Reply::ClientDetail, &["user", "repo"]),
        ".openspec-info.json" => openspec::cli(turn, file),
        ".openspec-changes.json" => openspec::changes(turn, file),
        ".openspec-status.json" => openspec::report(turn, file, "status"),
        ".openspec-show.json" => openspec::report(turn, file, "show"),
        _ => workflow::state(turn, file),
    }
}

fn client_info(turn: &Turn<'_>, file: &SentFile<'_>, reply: Reply, keys: &[&str]) -> Result<Received, Failure> {
    let Some(sent) = awaited(turn, reply, file, json_object)? else { return Ok(Received::Unasked) };
    turn.session()?
        .change_task_data(Task::ClientInfo, |data| keys.iter().for_each(|key| data[key] = sent[key].clone()));
    Ok(Received::Receipt)
}
