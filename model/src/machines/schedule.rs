use mcp_guide::machine::schedule::{Effect, Event, Running, Schedule, transition};
use mcp_guide::machine::tasks::{Cue, Delays, Enabled, Reply, Task, Timer, Want};

use super::search::{all_reached, explore, words};
use crate::table::{Step, Table, name};

const DELAYS: Delays = Delays { start: 1, first_reminder: 2, next_reminder: 3 };
const TASKS: [Task; 9] = [
    Task::Startup,
    Task::Onboarding,
    Task::UriGuide,
    Task::Handoff,
    Task::ClientInfo,
    Task::Workflow,
    Task::OpenSpecCli,
    Task::OpenSpecProject,
    Task::OpenSpecData,
];

pub fn check(table: Table) -> Result<usize, String> {
    let mut events = Vec::new();
    for now in 0..=3 {
        for (workflow, client) in
            [None, Some(0), Some(1)].into_iter().flat_map(|stamp| [(stamp, None), (stamp, Some(0))])
        {
            let enabled = [(Task::Workflow, workflow), (Task::ClientInfo, client)]
                .into_iter()
                .filter_map(|(task, stamp)| Some(Enabled { task, stamp: stamp? }));
            events.push(Event::Review { enabled: enabled.collect(), now, delays: DELAYS });
        }
        for reply in [Reply::WorkflowState, Reply::ClientOs, Reply::ClientDetail] {
            events.extend([false, true].map(|valid| Event::Reply { reply, valid, now, delays: DELAYS }));
        }
    }
    explore(table, Schedule::default(), events, |table, before, event| {
        let (after, effects) = transition(before.clone(), event.clone());
        for task in [Task::Workflow, Task::ClientInfo] {
            follow(table, [before, &after], event, &effects, task)?;
        }
        Ok(after)
    })
}

fn follow(
    table: &Table,
    schedules: [&Schedule; 2],
    event: &Event,
    effects: &[Effect],
    task: Task,
) -> Result<(), String> {
    let [old, new] =
        schedules.map(|schedule| schedule.running.iter().find(|running| running.enabled.task == task).copied());
    let (now, enabled, reply, valid) = match event {
        Event::Review { enabled, now, .. } => {
            (*now, enabled.iter().find(|enabled| enabled.task == task).copied(), None, false)
        }
        Event::Reply { reply, valid, now, .. } => (*now, None, Some(*reply), *valid),
    };
    let due = old.and_then(|old| old.timer).filter(|(_, due)| now >= *due).map(|(timer, _)| timer);
    let awaited = reply.filter(|_| old.is_some_and(|old| old.awaits == reply));
    let guards = [
        ("enabled", enabled.is_some()),
        ("changed", old.map(|old| old.enabled) != enabled),
        ("due", due.is_some()),
        ("awaited", awaited.is_some()),
        ("valid", valid),
    ];
    let stopped = effects.contains(&Effect::Stopped(task));
    let said: Vec<Effect> = effects.iter().copied().filter(|effect| matches!(effect, Effect::Queue(topic) | Effect::Acknowledge(topic) if task.topics().contains(topic))).collect();
    // A cue does not show, so the step is named by the cue whose wants explain all of it.
    let candidates = [
        ("", old.filter(|_| !stopped), None),
        (
            "Started",
            enabled.filter(|_| old.is_none() || stopped).map(|enabled| Running { enabled, timer: None, awaits: None }),
            Some(Cue::Started),
        ),
        (
            "Due",
            old.filter(|_| due.is_some() && reply.is_none()).map(|old| Running { timer: None, ..old }),
            due.map(Cue::Due),
        ),
        (
            "Answered",
            old.filter(|_| awaited.is_some() && valid).map(|old| Running { awaits: None, ..old }),
            awaited.map(Cue::Answered),
        ),
    ];
    let explains = |(word, from, cue): &&(&str, Option<Running>, Option<Cue>)| {
        (word.is_empty() || from.is_some()) && (new, said.clone()) == granted(*from, *cue, now)
    };
    let (cue, ..) = candidates.iter().rfind(explains).ok_or_else(|| format!("no cue explains {new:?} and {said:?}"))?;
    let expected =
        effects.contains(&Effect::Expected) && (task == Task::Workflow) == (reply == Some(Reply::WorkflowState));
    let named: Vec<&str> = [("Stop", stopped), ("Expected", expected), (*cue, !cue.is_empty())]
        .into_iter()
        .filter(|(_, happened)| *happened)
        .map(|(word, _)| word)
        .collect();
    let [state, next] = [old, new].map(|running| if running.is_some() { "Running" } else { "Stopped" });
    table.check(&Step { state, event: &name(event), guards: &guards, next, same: old == new, effects: &named })
}

/// A task once its wants are met.
fn granted(from: Option<Running>, cue: Option<Cue>, now: u64) -> (Option<Running>, Vec<Effect>) {
    let Some((mut running, cue)) = from.zip(cue) else { return (from, Vec::new()) };
    let mut said = Vec::new();
    for want in running.enabled.task.wants(cue) {
        match *want {
            Want::Queue(topic) => said.push(Effect::Queue(topic)),
            Want::Acknowledge(topic) => said.push(Effect::Acknowledge(topic)),
            Want::Await(reply) => running.awaits = Some(reply),
            Want::Wake(Timer::Start) => running.timer = Some((Timer::Start, now + DELAYS.start)),
            Want::Wake(Timer::FirstReminder) => {
                running.timer = Some((Timer::FirstReminder, now + DELAYS.first_reminder))
            }
            Want::Wake(Timer::NextReminder) => running.timer = Some((Timer::NextReminder, now + DELAYS.next_reminder)),
        }
    }
    (Some(running), said)
}

/// Gives each task every cue that its own wants can lead to.
pub fn check_tasks(table: Table) -> Result<usize, String> {
    let mut cases = 0;
    for task in TASKS {
        let (mut cues, mut queued, mut next) = (vec![Cue::Started], Vec::new(), 0);
        while let Some(&cue) = cues.get(next) {
            next += 1;
            let (state, effects) =
                (name(&task), Vec::from_iter(task.wants(cue).iter().map(|want| format!("{want:?}"))));
            table.check(&Step {
                state: &state,
                event: &format!("{cue:?}"),
                guards: &[],
                next: &state,
                same: true,
                effects: &words(&effects),
            })?;
            for want in task.wants(cue) {
                match *want {
                    Want::Wake(timer) if !cues.contains(&Cue::Due(timer)) => cues.push(Cue::Due(timer)),
                    Want::Await(reply) if !cues.contains(&Cue::Answered(reply)) => cues.push(Cue::Answered(reply)),
                    Want::Queue(topic) if !queued.contains(&topic) => queued.push(topic),
                    _ => {}
                }
            }
        }
        // Otherwise an instruction would outlive its task, or be retried with no way to answer it.
        let is_acknowledged = |topic| cues.iter().any(|cue| task.wants(*cue).contains(&Want::Acknowledge(topic)));
        if queued != task.topics() || queued.iter().any(|topic| topic.is_tracked() != is_acknowledged(*topic)) {
            return Err(format!("{task:?} queues {queued:?}, which does not fit its topics or their tracking"));
        }
        cases += cues.len();
    }
    all_reached(&table).map(|()| cases)
}
