//! What is checked at each step: the invariants, the tables, and that tenants stay apart.

use std::sync::atomic::Ordering::Relaxed;

use mcp_guide::machine::interaction::Interaction;
use mcp_guide::machine::invariants::{self, Observed};
use mcp_guide::machine::lifecycle::Phase;
use mcp_guide::machine::probe::Probe;
use mcp_guide::machine::replica::Row;
use mcp_guide::machine::switch::Claim;
use mcp_guide::machine::*;
use mcp_guide::root::Form;

use super::coverage::{WITNESSES, is_idle};
use super::scenarios::lane_of;
use super::setup::System;
use crate::table::{self, Table};

pub fn breach(system: &System, lane: Option<usize>, seen: &Observed<'_>) -> Option<String> {
    for ((_, holds), witnessed) in WITNESSES.iter().zip(&system.coverage.witnessed) {
        if !witnessed.load(Relaxed) && holds(seen) {
            witnessed.store(true, Relaxed);
        }
    }
    if let Some(property) =
        invariants::PROPERTIES.iter().find(|property| system.wants(property.id) && !(property.holds)(seen))
    {
        return Some(format!("{}: {}", property.id, property.claim));
    }
    if system.wants("T1") && lane.is_some_and(|lane| !others_see_no_change(system, lane, seen)) {
        return Some("T1: nothing that one caller does changes or shows what another sees".into());
    }
    let concerned = if system.wants("table") { concerned(seen) } else { Vec::new() };
    concerned.into_iter().find_map(|id| follow(&system.coverage.interaction, seen, id).err())
}

/// Another caller's interaction is as it was, unless it was past its limit, which its owner would
/// have found just the same; and no answer names it.
fn others_see_no_change(system: &System, lane: usize, seen: &Observed<'_>) -> bool {
    let principal = |lane: usize| &system.scenario.clients[system.scenario.lanes[lane].0].principal;
    seen.before.interactions.values().filter(|it| principal(lane_of(it.id)) != principal(lane)).all(|it| {
        let sight = |it: &'_ Interaction| {
            (!it.ended && !is_idle(it, seen)).then(|| (it.current.clone(), it.claim, it.last_active))
        };
        let is_shown =
            matches!(seen.answer(), Some(Answer::Admitted(key) | Answer::Published(key)) if key.interaction == it.id);
        !is_shown && sight(it) == seen.after.interactions.get(&it.id).and_then(sight)
    })
}

fn is_by_pwd(seen: &Observed<'_>) -> bool {
    let rules = seen.before.rules;
    matches!(seen.event.input, Input::Arrive { era: Era::Modern, needs_project: true, .. })
        && rules.use_pwd
        && rules.transport == Transport::Stdio
        && seen.before.probe == Probe::Shared
}

/// The interactions that an event is for; `None` for one that does not exist.
fn concerned(seen: &Observed<'_>) -> Vec<Option<InteractionId>> {
    let all = || seen.before.interactions.values();
    let on = |connection: Option<ConnectionId>| {
        all().find(|it| connection.is_some() && it.connection == connection).map(|it| it.id)
    };
    let of = |request| all().find(|it| it.sessions().any(|session| session.is_leased_by(request))).map(|it| it.id);
    vec![match seen.event.input {
        Input::Sweep | Input::Shutdown | Input::ProbeCreated { .. } | Input::ProbeTimer => {
            return all().map(|it| Some(it.id)).collect();
        }
        Input::Arrive { named: Named::Id(id), .. } => Some(id),
        Input::Arrive { named: Named::Unknown, .. } => None,
        Input::Arrive { era: Era::Handshake, connection, .. } => on(connection),
        Input::Arrive { .. } => on(is_by_pwd(seen).then_some(ConnectionId::PWD)),
        Input::BeginBind { request, era, connection, fresh, .. } => of(request)
            .or(on(connection.filter(|connection| era == Era::Handshake || *connection == ConnectionId::PWD)))
            .or(Some(fresh)),
        Input::Request { request, .. } | Input::ProbeReply { request, .. } => of(request),
        Input::Closed { connection } => on(Some(connection)),
        Input::DisposalEnded { session, .. } => Some(session.interaction),
    }]
}

fn state(it: Option<&Interaction>) -> &'static str {
    let Some(it) = it else { return "Absent" };
    match (it.current.as_ref().map(|session| session.binding.is_some()), it.outgoing.is_some(), it.ended) {
        (Some(false), false, false) => "Binding",
        (Some(false), false, true) => "Abandoned",
        (Some(true), false, false) => "Bound",
        (Some(true), true, false) => "Switched",
        (Some(true), true, true) => "Ending",
        (None, true, true) => "Ended",
        _ => "in no state of the table",
    }
}

fn follow(table: &Table, seen: &Observed<'_>, id: Option<InteractionId>) -> Result<(), String> {
    let [old, new] = [seen.before, seen.after].map(|process| process.interactions.get(&id?));
    let (input, current, outgoing) =
        (&seen.event.input, old.and_then(|it| it.current.as_ref()), old.and_then(|it| it.outgoing.as_deref()));
    let (request, step) = match input {
        Input::Request { request, step } => (Some(*request), Some(step)),
        Input::ProbeReply { request, .. } => (Some(*request), None),
        _ => (None, None),
    };
    let form = if let Input::BeginBind { form, .. } | Input::Request { step: Step::BeginSwitch { form }, .. } = input {
        Some(*form)
    } else {
        None
    };
    let selection = |binding: Binding| (binding.root, binding.name);
    let guards = [
        ("id", !matches!(input, Input::Arrive { named: Named::Nothing, .. })),
        ("pwd", is_by_pwd(seen)),
        ("foreign", matches!(input, Input::Arrive { era, .. } if old.is_some_and(|it| it.era != *era))),
        ("idle", old.is_some_and(|it| is_idle(it, seen))),
        ("stopping", seen.before.stopping),
        ("full", seen.before.interactions.len() >= seen.before.rules.max_interactions),
        ("absolute", form == Some(Form::Absolute)),
        ("shorthand", form == Some(Form::Shorthand)),
        ("relative", form == Some(Form::Relative)),
        ("shared", seen.before.probe == Probe::Shared),
        ("claimed", old.is_some_and(|it| it.claim != Claim::Free)),
        (
            "selected",
            matches!(step, Some(Step::Commit { binding }) if current.and_then(|session| session.binding).map(selection) == Some(selection(*binding))),
        ),
        ("busy", current.is_some_and(|session| session.life.leases.iter().any(|other| Some(*other) != request))),
        (
            "current",
            current
                .zip(request)
                .is_some_and(|(session, request)| session.binding.is_some() && session.is_leased_by(request)),
        ),
        ("last", outgoing.zip(request).is_some_and(|(session, request)| session.life.leases == [request])),
        ("stalled", outgoing.is_some_and(|session| session.life.phase == Phase::Stalled)),
        ("ok", matches!(input, Input::DisposalEnded { ok: true, .. })),
        (
            "stale",
            !matches!(input, Input::DisposalEnded { session, .. } if old.zip(outgoing).and_then(|(it, outgoing)| it.key(outgoing)) == Some(*session)),
        ),
    ];
    let effects = seen.effects.iter().filter_map(|effect| match effect {
        Effect::Answer(Answer::Refused(refusal)) => Some(table::name(refusal)),
        Effect::Answer(answer) => Some(table::name(answer)),
        Effect::LogEstablished(SessionKey { interaction, .. })
        | Effect::Dispose(SessionKey { interaction, .. })
        | Effect::Forget(interaction) => (Some(*interaction) == id).then(|| table::name(effect)),
        _ => None,
    });
    let (event, effects) = (step.map_or_else(|| table::name(input), table::name), Vec::from_iter(effects));
    table.check(&table::Step {
        state: state(old),
        event: &event,
        guards: &guards,
        next: state(new),
        same: old == new,
        effects: &Vec::from_iter(effects.iter().map(String::as_str)),
    })
}

pub fn row_breach(system: &System, [old, new]: [&Row; 2], event: &Event, effects: &[Effect]) -> Option<String> {
    let (now, timeout) = (event.now.max(old.clock), system.scenario.lease_timeout?);
    let is_let_in =
        effects.iter().any(|effect| matches!(effect, Effect::Answer(Answer::Admitted(_) | Answer::Granted { .. })));
    let follow = |request: RequestId| {
        let holds = |row: &Row| {
            row.interaction.iter().flat_map(Interaction::sessions).any(|session| session.is_leased_by(request))
        };
        let [before, after] = [old, new]
            .map(|row| row.deadlines.iter().find(|(held, _)| *held == request).map(|(_, deadline)| *deadline));
        let leaves = event.input == Input::Request { request, step: Step::Finish };
        let overdue = before.is_some_and(|deadline| now >= deadline);
        let enters = is_let_in
            && matches!(event.input, Input::Arrive { request: named, .. } | Input::BeginBind { request: named, .. } if named == request);
        let happened = [
            ("Deadline", before.is_none() && after == Some(now + timeout)),
            ("Lapse", holds(old) && !holds(new) && (overdue || !leaves)),
        ];
        let effects: Vec<&str> = happened.into_iter().filter(|(_, happened)| *happened).map(|(word, _)| word).collect();
        let [state, next] = [old, new].map(|row| if holds(row) { "Leased" } else { "Free" });
        let guards = [("enters", enters), ("leaves", leaves), ("overdue", overdue)];
        system
            .coverage
            .replica
            .check(&table::Step {
                state,
                event: "Event",
                guards: &guards,
                next,
                same: state == next && before == after,
                effects: &effects,
            })
            .err()
    };
    (1..=system.scenario.lanes.len() as u64).map(RequestId).filter(|_| system.wants("table")).find_map(follow)
}
