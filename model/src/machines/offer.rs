use mcp_guide::machine::briefing::{Briefing, Effect, Event, Given, Limits, Via, transition};
use mcp_guide::machine::offer::{Need, Offer, Owner};

use super::search::all_reached;
use crate::table::{Step, Table};

const TEXT: u64 = 1;
const OTHER: u64 = 2;
const LIMITS: Limits = Limits { sweep_files: 1, sweep_bytes: 1, note_bytes: 300, ..Limits::SHIPPED };

/// Every combination of the guards, for a write and for a run's end.
pub fn check(table: Table) -> Result<usize, String> {
    let mut cases = 0;
    for (state, via) in [("Unsent", None), ("Sent", Some(Via::Read)), ("Loaded", Some(Via::HostAtStart))] {
        for bits in 0..32 {
            let [held, hosts, fits, sweep, is_stop] = [0, 1, 2, 3, 4].map(|bit| bits & (1 << bit) != 0);
            let need = Need {
                text: TEXT,
                owner: Owner::Repository,
                pieces: vec![2],
                is_hosts: hosts,
                holders: Vec::from_iter(held.then_some(OTHER)),
                files: if sweep { vec![0, 1] } else { vec![0] },
                ..Need::default()
            };
            let other = Need { text: OTHER, pieces: vec![1], ..Need::default() };
            let offer = Offer { needs: vec![other, need], room: 1_000, budget: if fits { 2 } else { 1 } };
            let mut before = Briefing { has_run_command: true, ..Briefing::default() };
            before.given.extend(via.map(|via| {
                (TEXT, Given { pieces: 1, via, is_fresh: false, is_shortened: false, is_continued: false })
            }));
            let event = match is_stop {
                true => Event::Stop { offer, may_hold: true },
                false => Event::Write { target: 0, offer, may_hold: true },
            };
            let fate = |effect: &Effect| match effect {
                Effect::Fold(TEXT, OTHER) => Some("Fold"),
                Effect::Name(_, texts) if texts.contains(&TEXT) => Some("Name"),
                Effect::Print(_, parts) if parts.iter().any(|part| part.text == TEXT) => Some("Print"),
                _ => None,
            };
            table.check(&Step {
                state,
                event: if is_stop { "Stop" } else { "Write" },
                guards: &[("held", held), ("hosts", hosts), ("fits", fits), ("sweep", sweep)],
                next: state,
                same: false,
                effects: &Vec::from_iter(transition(LIMITS, before, event).1.iter().filter_map(fate)),
            })?;
            cases += 1;
        }
    }
    all_reached(&table).map(|()| cases)
}
