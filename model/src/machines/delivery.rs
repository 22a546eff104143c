use mcp_guide::machine::RequestId;
use mcp_guide::machine::delivery::{Effect, Event, Item, Place, Queue, transition};
use mcp_guide::machine::tasks::Topic;

use super::search::explore;
use crate::table::{Step, Table, name};

/// Each with its rank in the queue, and whether it is retried.
const TOPICS: [(Topic, u8, bool); 4] =
    [(Topic::Probe, 0, false), (Topic::Startup, 1, false), (Topic::ClientOs, 2, true), (Topic::WorkflowSetup, 2, true)];
const RETRIES: u8 = 1;

pub fn check(table: Table) -> Result<usize, String> {
    let mut events = vec![Event::Expire];
    events.extend(
        TOPICS
            .iter()
            .flat_map(|&(topic, ..)| [Event::Enqueue(topic), Event::Acknowledge(topic), Event::Withdraw(topic)]),
    );
    for request in [RequestId(1), RequestId(2)] {
        events.extend([
            Event::Reserve { request, now: 0 },
            Event::Reserve { request, now: 1 },
            Event::Sent { request, retry_at: 1, retries: RETRIES },
            Event::Return { request },
        ]);
    }
    explore(table, Queue::default(), events, |table, before, &event| {
        let (after, effects) = transition(before.clone(), event);
        for (topic, _, is_retried) in TOPICS {
            follow(table, [before, &after], event, &effects, topic, is_retried)?;
        }
        let rank = |item: &Item| TOPICS.iter().find(|(topic, ..)| *topic == item.topic).map(|(_, rank, _)| *rank);
        let mut arrival: Vec<&Item> = after.items.iter().collect();
        arrival.sort_by_key(|item| {
            (rank(item), before.items.iter().position(|old| old.topic == item.topic).unwrap_or(usize::MAX))
        });
        if arrival.into_iter().eq(&after.items) { Ok(after) } else { Err(format!("{after:?} is out of order")) }
    })
}

fn follow(
    table: &Table,
    queues: [&Queue; 2],
    event: Event,
    effects: &[Effect],
    topic: Topic,
    is_retried: bool,
) -> Result<(), String> {
    let [old, new] = queues.map(|queue| queue.items.iter().find(|item| item.topic == topic));
    let [state, next] = [old, new].map(|item| item.map_or("Absent".into(), |item| name(&item.place)));
    let held = match event {
        Event::Reserve { request, .. } | Event::Sent { request, .. } | Event::Return { request } => {
            Some(Place::Reserved(request))
        }
        _ => None,
    };
    let is_due = |item: &Item| matches!((item.place, event), (Place::Sent { retry_at }, Event::Reserve { now, .. }) if now >= retry_at);
    let items = &queues[0].items;
    let first =
        items.iter().find(|item| item.place == Place::Queued).or_else(|| items.iter().find(|item| is_due(item)));
    let guards = [
        (
            "this",
            matches!(event, Event::Enqueue(named) | Event::Acknowledge(named) | Event::Withdraw(named) if named == topic),
        ),
        ("carrier", old.is_some_and(|item| Some(item.place) == held)),
        ("laden", items.iter().any(|item| Some(item.place) == held)),
        ("waiting", items.iter().any(|item| item.place == Place::Queued)),
        ("due", old.is_some_and(is_due)),
        ("first", first == old),
        ("retries", is_retried && old.is_some_and(|item| item.sends < RETRIES)),
    ];
    let own = effects.iter().filter_map(|effect| match *effect {
        Effect::Carry { topic: carried, .. } => (carried == topic).then_some("Carry"),
        Effect::Dispatched(sent) => (sent == topic).then_some("Dispatched"),
    });
    table.check(&Step {
        state: &state,
        event: &name(&event),
        guards: &guards,
        next: &next,
        same: old == new,
        effects: &Vec::from_iter(own),
    })
}
