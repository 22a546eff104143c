//! One step, through the shipped `transition` and the invariants.

use std::collections::BTreeSet;

use crate::machine::invariants::Observed;
use crate::machine::{ConnectionId, Effect, Event, Input, InteractionId, Named, Process, transition};

/// Returns the interactions that an event may touch. The invariants see only these, so that a step's cost does not grow
/// with the number of interactions.
fn concerned(process: &Process, event: &Event) -> BTreeSet<InteractionId> {
    let (index, batch) = (&process.index, process.rules.sweep_batch);
    let on = |connection: Option<ConnectionId>| {
        connection.into_iter().chain([ConnectionId::PWD]).filter_map(|it| index.connections.get(&it).copied())
    };
    let mut ids = BTreeSet::from_iter(process.probe.owner().map(|owner| owner.interaction));
    match event.input {
        Input::Sweep => {
            let idle = index
                .idle
                .iter()
                .take_while(|(since, _)| event.now.saturating_sub(*since) >= process.rules.idle_timeout);
            ids.extend(idle.map(|(_, id)| id).take(batch).chain(index.stalled.iter().take(batch)));
        }
        Input::Arrive { named: Named::Id(id), .. } => ids.extend([id]),
        Input::Arrive { connection, .. } => ids.extend(on(connection)),
        Input::BeginBind { connection, fresh, .. } => ids.extend(on(connection).chain([fresh])),
        Input::Request { request, .. } | Input::ProbeReply { request, .. } => ids.extend(index.requests.get(&request)),
        Input::Closed { connection } => ids.extend(on(Some(connection))),
        Input::DisposalEnded { session, .. } => ids.extend([session.interaction]),
        Input::ProbeCreated { .. } | Input::ProbeTimer => {}
        Input::Shutdown => ids.extend(process.interactions.keys()),
    }
    ids
}

fn part(process: &Process, ids: &BTreeSet<InteractionId>) -> Process {
    let mut part = Process { probe: process.probe, stopping: process.stopping, ..Process::new(process.rules) };
    for it in ids.iter().filter_map(|id| process.interactions.get(id)) {
        let Process { index, interactions, .. } = Process::holding(process.rules, Some(it.clone()));
        part.interactions.extend(interactions);
        part.index.requests.extend(index.requests);
        part.index.connections.extend(index.connections);
        part.index.idle.extend(index.idle);
        part.index.stalled.extend(index.stalled);
    }
    part
}

/// Runs one transition, and also returns the property that the step breaks, if any.
pub(crate) fn checked(process: Process, event: Event) -> (Process, Vec<Effect>, Option<String>) {
    let ids = concerned(&process, &event);
    let before = part(&process, &ids);
    let (process, effects) = transition(process, event.clone());
    let broken =
        Observed { before: &before, event: &event, after: &part(&process, &ids), effects: &effects }.violation();
    (process, effects, broken.map(|property| format!("it breaks {}: {}", property.id, property.claim)))
}

pub(crate) fn compare(recorded: &[Effect], effects: &[Effect]) -> Result<(), String> {
    if effects == recorded { Ok(()) } else { Err(format!("it records {recorded:?}, but the rules give {effects:?}")) }
}
