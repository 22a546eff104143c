//! The invariants are code too, and one that is weakened still passes on a correct core. So real
//! steps are damaged in many small ways, and the number that each invariant objects to is pinned.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use mcp_guide::machine::delivery::{Item, Place};
use mcp_guide::machine::interaction::{Interaction, Session};
use mcp_guide::machine::invariants::{self, Observed};
use mcp_guide::machine::lifecycle::Phase;
use mcp_guide::machine::probe::Probe;
use mcp_guide::machine::switch::Claim;
use mcp_guide::machine::tasks::{Reply, Task, Topic};
use mcp_guide::machine::*;
use mcp_guide::root::{Form, sha256_u64};
use mcp_guide_model::system::{Action, Bounds, Core, System, scenarios};
use mcp_guide_model::table::name;

#[derive(Clone)]
struct Taken {
    before: Process,
    event: Event,
    after: Process,
    effects: Vec<Effect>,
}

thread_local! {
    /// One step of each kind.
    static STEPS: RefCell<BTreeMap<String, Taken>> = RefCell::default();
}

fn recording(before: Process, event: Event) -> (Process, Vec<Effect>) {
    let (after, effects) = transition(before.clone(), event.clone());
    let shape = |it: &Interaction| {
        (
            it.ended,
            it.era,
            it.outgoing.is_some(),
            it.current.as_ref().map(|session| session.queue.items.iter().any(|item| item.sends > 0)),
        )
    };
    let kind = (
        format!("{:?}{effects:?}", event.input).replace(char::is_numeric, ""),
        name(&before.probe),
        Vec::from_iter(before.interactions.values().map(shape)),
    );
    let taken = Taken { before, event, after: after.clone(), effects: effects.clone() };
    STEPS.with_borrow_mut(|steps| {
        steps.entry(format!("{kind:?}")).or_insert(taken);
    });
    (after, effects)
}

fn real_steps() -> Vec<Taken> {
    let (coverage, mut turn) = (Arc::default(), 0_u64);
    for scenario in scenarios::all(Bounds::Default) {
        let system = System {
            core: Core { transition: recording, ..Core::SHIPPED },
            only: Some("none"),
            ..System::new(scenario, Arc::clone(&coverage))
        };
        for _ in 0..40 {
            system.follow(|possible| {
                turn += 1;
                let choice = sha256_u64(&turn.to_le_bytes()) as usize;
                // Faults and ticks are rarer, so that runs get somewhere.
                let weight = |action: &Action| {
                    if matches!(action, Action::Start { .. } | Action::Advance { .. }) { 6 } else { 1 }
                };
                let pool = Vec::from_iter(possible.iter().flat_map(|action| vec![*action; weight(action)]));
                pool.get(choice.checked_rem(pool.len())?).copied()
            });
        }
    }
    STEPS.take().into_values().collect()
}

fn interactions(process: &mut Process, damage: fn(&mut Interaction)) {
    process.interactions.values_mut().for_each(damage);
}

fn sessions(process: &mut Process, damage: fn(&mut Session)) {
    process
        .interactions
        .values_mut()
        .flat_map(|it| it.current.iter_mut().chain(it.outgoing.as_deref_mut()))
        .for_each(damage);
}

fn items(process: &mut Process, damage: fn(&mut Item)) {
    process
        .interactions
        .values_mut()
        .flat_map(|it| &mut it.current)
        .flat_map(|session| &mut session.queue.items)
        .for_each(damage);
}

const STRANGER: SessionKey = SessionKey { interaction: InteractionId(7), generation: Generation(7) };

/// Each is done to the state before a step, and to the state after it.
const TO_STATES: [fn(&mut Process); 30] = [
    |p| p.interactions.clear(),
    |p| p.index.idle.clear(),
    |p| p.probe = Probe::Unstarted,
    |p| p.probe = Probe::Shared,
    |p| p.probe = Probe::NotShared,
    |p| p.probe = Probe::Queued { owner: STRANGER },
    |p| p.probe = p.probe.owner().map_or(p.probe, |owner| Probe::Awaiting { owner, deadline: 0 }),
    |p| {
        drop(p.interactions.insert(
            STRANGER.interaction,
            Interaction::new(STRANGER.interaction, Era::Modern, Some(ConnectionId(1)), RequestId(7), 0),
        ))
    },
    |p| p.rules = Rules { use_pwd: !p.rules.use_pwd, retry_after: 9, retries: 0, ..p.rules },
    |p| interactions(p, |it| it.ended = !it.ended),
    |p| interactions(p, |it| it.last_active += 1),
    |p| interactions(p, |it| it.era = Era::Modern),
    |p| interactions(p, |it| it.connection = None),
    |p| interactions(p, |it| it.claim = Claim::Held(RequestId(7))),
    |p| interactions(p, |it| it.current = None),
    |p| interactions(p, |it| it.outgoing = None),
    |p| interactions(p, |it| it.outgoing = it.current.clone().map(Box::new)),
    |p| sessions(p, |session| session.life.phase = Phase::Unbound),
    |p| sessions(p, |session| session.life.phase = Phase::Bound),
    |p| sessions(p, |session| session.life.phase = Phase::Disposing),
    |p| sessions(p, |session| session.life.leases.clear()),
    |p| sessions(p, |session| session.life.leases.push(RequestId(7))),
    |p| sessions(p, |session| session.binding.iter_mut().for_each(|binding| binding.root += 1)),
    |p| sessions(p, |session| session.queue.items.clear()),
    |p| sessions(p, |session| session.schedule.running.clear()),
    |p| {
        sessions(p, |session| {
            session.queue.items.insert(0, Item { topic: Topic::Startup, place: Place::Queued, sends: 0 })
        })
    },
    |p| items(p, |item| item.sends += 1),
    |p| items(p, |item| item.place = Place::Queued),
    |p| items(p, |item| item.place = Place::Reserved(RequestId(2))),
    |p| items(p, |item| item.place = Place::Sent { retry_at: 9 }),
];

/// Makes the step an accepted reply from the request with this number.
fn reply(step: &mut Taken, request: u64, reply: Reply) {
    step.event.input = Input::Request { request: RequestId(request), step: Step::Reply { reply, valid: true } };
    step.effects = vec![Effect::Answer(Answer::Expected)];
}

/// Makes the step one in which request 1 carries every instruction away.
fn carry_off(step: &mut Taken, how: Step) {
    items(&mut step.before, |item| item.place = Place::Reserved(RequestId(1)));
    step.event.input = Input::Request { request: RequestId(1), step: how };
    sessions(&mut step.after, |session| session.queue.items.clear());
}

const TO_STEPS: [fn(&mut Taken); 18] = [
    |step| {
        carry_off(step, Step::Sent);
        step.after = step.before.clone();
        items(&mut step.after, |item| (item.place, item.sends) = (Place::Sent { retry_at: 99 }, item.sends + 1));
    },
    |step| carry_off(step, Step::Sent),
    |step| carry_off(step, Step::Blank),
    |step| reply(step, 1, Reply::WorkflowState),
    |step| reply(step, 2, Reply::ClientOs),
    |step| {
        reply(step, 1, Reply::WorkflowState);
        sessions(&mut step.after, |session| session.queue.items.clear());
    },
    |step| {
        if let Input::Arrive { named, .. } = &mut step.event.input {
            *named = Named::Nothing;
        }
    },
    |step| step.after = step.before.clone(),
    |step| step.event.now += 2,
    |step| step.event.input = Input::Sweep,
    |step| step.effects.clear(),
    |step| step.effects.extend_from_within(..),
    |step| step.effects.push(Effect::StopProbeTimer),
    |step| step.effects.push(Effect::DiscardTaskData(STRANGER, Task::Workflow)),
    |step| step.effects.insert(0, Effect::Answer(Answer::Granted { shared: step.before.probe == Probe::Shared })),
    |step| {
        step.effects
            .splice(
                ..0,
                step.before
                    .interactions
                    .values()
                    .filter_map(|it| it.key(it.current.as_ref()?))
                    .map(|key| Effect::Answer(Answer::Admitted(key))),
            )
            .for_each(drop)
    },
    |step| {
        step.effects.extend(
            step.after.interactions.values().filter_map(|it| it.key(it.outgoing.as_ref()?)).map(Effect::Dispose),
        )
    },
    |step| match &mut step.event.input {
        Input::Arrive { named, .. } => *named = Named::Id(STRANGER.interaction),
        Input::BeginBind { form, .. } | Input::Request { step: Step::BeginSwitch { form }, .. } => {
            *form = Form::Relative
        }
        Input::Request { request, .. } | Input::ProbeReply { request, .. } => request.0 = 3 - request.0.min(2),
        Input::DisposalEnded { ok, .. } | Input::ProbeCreated { ok } => *ok = !*ok,
        other => *other = Input::Closed { connection: ConnectionId(7) },
    },
];

#[test]
fn each_invariant_objects_to_the_same_damaged_steps() {
    let (mut objections, mut caught) = ([0; 19], 0);
    let mut judge = |step: &Taken, damage: &dyn Fn(&mut Taken)| {
        let mut step = step.clone();
        damage(&mut step);
        let seen = Observed { before: &step.before, event: &step.event, after: &step.after, effects: &step.effects };
        objections
            .iter_mut()
            .zip(invariants::PROPERTIES.iter())
            .for_each(|(count, property)| *count += usize::from(!(property.holds)(&seen)));
        caught += usize::from(seen.violation().is_some_and(|property| property.id == "S1"));
    };
    for step in real_steps() {
        for damage in TO_STATES {
            judge(&step, &|step| damage(&mut step.before));
            judge(&step, &|step| damage(&mut step.after));
        }
        TO_STEPS.iter().for_each(|damage| judge(&step, damage));
    }
    assert_eq!(caught, objections[0]);
    assert_eq!(
        objections,
        [2194, 2274, 1685, 2842, 4500, 2406, 2771, 14975, 3690, 1903, 1254, 876, 1083, 692, 1354, 743, 1252, 8253, 71]
    );
}
