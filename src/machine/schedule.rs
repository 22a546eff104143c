//! Which tasks of a Session run, and when they wake: `spec/schedule.md`.
//!
//! An instruction can only leave with a response, so a timer is a deadline that is looked at when
//! a request collects. An idle Session costs no CPU. [TASK-2]

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::Millis;
use super::tasks::{Cue, Delays, Enabled, Reply, Task, Timer, Topic, Want};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Running {
    pub enabled: Enabled,
    pub timer: Option<(Timer, Millis)>,
    pub awaits: Option<Reply>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Schedule {
    pub running: Vec<Running>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    Review { enabled: Vec<Enabled>, now: Millis, delays: Delays },
    Reply { reply: Reply, valid: bool, now: Millis, delays: Delays },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    Queue(Topic),
    Acknowledge(Topic),
    /// Withdraw the task's instructions and discard its data.
    Stopped(Task),
    Expected,
}

#[must_use = "the caller must run every effect"]
pub fn transition(mut schedule: Schedule, event: Event) -> (Schedule, Vec<Effect>) {
    let mut effects = Vec::new();
    match event {
        Event::Review { enabled, now, delays } => {
            // A changed stamp stops the task here and starts it again below. [TASK-3]
            schedule.running.retain(|running| {
                let stays = enabled.contains(&running.enabled);
                if !stays {
                    effects.push(Effect::Stopped(running.enabled.task));
                }
                stays
            });
            for running in &mut schedule.running {
                if let Some((timer, _)) = running.timer.take_if(|(_, due)| now >= *due) {
                    cue(running, Cue::Due(timer), now, delays, &mut effects);
                }
            }
            for enabled in enabled {
                if schedule.running.iter().all(|running| running.enabled.task != enabled.task) {
                    let mut running = Running { enabled, timer: None, awaits: None };
                    cue(&mut running, Cue::Started, now, delays, &mut effects);
                    schedule.running.push(running);
                }
            }
        }
        // An unasked or invalid reply changes nothing. [TASK-4]
        Event::Reply { reply, valid, now, delays } => {
            if let Some(running) = schedule.running.iter_mut().find(|running| running.awaits == Some(reply)) {
                effects.push(Effect::Expected);
                if valid {
                    running.awaits = None;
                    cue(running, Cue::Answered(reply), now, delays, &mut effects);
                }
            }
        }
    }
    (schedule, effects)
}

fn cue(running: &mut Running, cue: Cue, now: Millis, delays: Delays, effects: &mut Vec<Effect>) {
    for want in running.enabled.task.wants(cue) {
        match *want {
            Want::Queue(topic) => effects.push(Effect::Queue(topic)),
            Want::Acknowledge(topic) => effects.push(Effect::Acknowledge(topic)),
            Want::Await(reply) => running.awaits = Some(reply),
            Want::Wake(timer) => running.timer = Some((timer, now.saturating_add(delays.of(timer)))),
        }
    }
}
