use mcp_guide::machine::commands::{Commands, Effect, Event};

use super::search::{explore, words};
use crate::table::{Step, Table, name};

const MOMENTS: u64 = 12;

/// Beside the machine runs the truth, with a bit for each moment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct World {
    commands: Commands,
    now: u64,
    is_running: bool,
    is_in_background: bool,
    ran: u32,
    covered: u32,
}

type Transition = fn(Commands, Event) -> (Commands, Vec<Effect>);

pub fn check(table: Table, transition: Transition) -> Result<usize, String> {
    let mut events = vec![Event::Began { call: 0, now: 0 }, Event::Stop { now: 0 }, Event::TurnEnded { now: 0 }];
    for choice in [false, true] {
        events.extend([Event::Returned { call: 0, now: 0, goes_on: choice }, Event::Looked { was_slow: choice }]);
    }
    explore(table, World::default(), events, move |table, world, event| step(transition, table, world, event))
}

fn state(commands: &Commands) -> &'static str {
    match commands.spans.last() {
        None => "None",
        Some(span) if span.end.is_none() => "Open",
        Some(_) => "Closed",
    }
}

/// The moments that a look would take for the agent's.
fn covered(commands: &Commands, now: u64) -> u32 {
    (1..=now).filter(|moment| commands.running_at(*moment).is_some()).map(|moment| 1 << moment).sum()
}

fn step(transition: Transition, table: &Table, before: &World, event: &Event) -> Result<World, String> {
    // One command at a time, since the table follows one.
    if before.now == MOMENTS || (before.is_running && matches!(event, Event::Began { .. })) {
        return Ok(before.clone());
    }
    let mut world = before.clone();
    world.now += 1;
    world.ran |= u32::from(world.is_running) << world.now;
    let (now, mut background) = (world.now, false);
    let event = match *event {
        Event::Began { call, .. } => {
            (world.is_running, world.is_in_background) = (true, false);
            Event::Began { call, now }
        }
        Event::Returned { call, goes_on, .. } => {
            (world.is_running, background) = (world.is_running && goes_on, goes_on);
            world.is_in_background = world.is_running;
            Event::Returned { call, now, goes_on }
        }
        Event::TurnEnded { .. } => {
            (world.is_running, background) = (world.is_running && world.is_in_background, world.is_in_background);
            Event::TurnEnded { now }
        }
        Event::Stop { .. } => {
            (world.is_running, world.is_in_background) = (false, false);
            Event::Stop { now }
        }
        Event::Looked { .. } => {
            world.covered |= covered(&world.commands, now);
            *event
        }
    };
    let effects;
    (world.commands, effects) = transition(before.commands.clone(), event);
    let pending = covered(&world.commands, now);
    let is_promised = !matches!(event, Event::Stop { .. }) || pending == 0 || effects.contains(&Effect::Look);
    if world.covered | pending != world.ran || !is_promised {
        return Err(format!("B7: commands ran at {:b}, and looks cover {:b}", world.ran, world.covered | pending));
    }
    table.check(&Step {
        state: state(&before.commands),
        event: &name(&event),
        guards: &[("background", background), ("slow", before.commands.is_slow)],
        next: state(&world.commands),
        same: world.commands == before.commands,
        effects: &words(&Vec::from_iter(effects.iter().map(name))),
    })?;
    Ok(world)
}
