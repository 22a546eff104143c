//! The checks can fail: for each property, a bug around the shipped core that it alone must catch.

use std::sync::Arc;

use mcp_guide::machine::interaction::Interaction;
use mcp_guide::machine::invariants;
use mcp_guide::machine::lifecycle::Phase;
use mcp_guide::machine::probe::Probe;
use mcp_guide::machine::*;
use mcp_guide::root::Form;
use mcp_guide_model::system::{Bounds, Core, Counterexample, Scenario, System};
use mcp_guide_model::{machines, table::Table};

type Outcome = (Process, Vec<Effect>);
type Bug = (&'static str, &'static str, fn(Process, Event) -> Outcome);

/// The core is told something other than what happened.
fn misheard(process: Process, mut event: Event, change: fn(&mut Event)) -> Outcome {
    change(&mut event);
    transition(process, event)
}

fn misstep(process: Process, mut event: Event, change: fn(&mut Step)) -> Outcome {
    if let Input::Request { step, .. } = &mut event.input {
        change(step);
    }
    transition(process, event)
}

fn corrupted(process: Process, event: Event, change: fn(&mut Interaction, &Event)) -> Outcome {
    let (mut process, effects) = transition(process, event.clone());
    process.interactions.values_mut().for_each(|it| change(it, &event));
    (process, effects)
}

fn without(process: Process, event: Event, is_lost: fn(&Effect) -> bool) -> Outcome {
    let (process, effects) = transition(process, event);
    (process, effects.into_iter().filter(|effect| !is_lost(effect)).collect())
}

const BUGS: [Bug; 26] = [
    // An unbound handshake client is admitted to its neighbour's Session.
    ("S5", "neighbours", |p, e| {
        misheard(p, e, |e| {
            if let Input::Arrive { connection, .. } = &mut e.input {
                *connection = Some(ConnectionId(1));
            }
        })
    }),
    // Another name at the same root counts as no change.
    ("S19", "switches", |p, e| {
        misstep(p, e, |step| {
            if let Step::Commit { binding } = step {
                binding.name = 7;
            }
        })
    }),
    // An instruction is given up after its first retry.
    ("S13", "retries", |p, e| {
        let (after, effects) = transition(Process { rules: Rules { retries: 1, ..p.rules }, ..p.clone() }, e);
        (Process { rules: p.rules, ..after }, effects)
    }),
    // A switch leaves the old Session bound.
    ("S1", "switches", |p, e| {
        corrupted(p, e, |it, _| it.outgoing.iter_mut().for_each(|old| old.life.phase = Phase::Bound))
    }),
    // The old Session follows the switch to the new root.
    ("S2", "switches", |p, e| {
        corrupted(p, e, |it, _| {
            it.outgoing.iter_mut().flat_map(|old| &mut old.binding).for_each(|binding| binding.root = 2)
        })
    }),
    // A failed disposal revives the Session.
    ("S3", "switches", |p, e| {
        corrupted(p, e, |it, _| {
            it.outgoing
                .iter_mut()
                .filter(|old| old.life.phase == Phase::Stalled)
                .for_each(|old| old.life.phase = Phase::Bound)
        })
    }),
    // A switch overlooks the expiring Session.
    ("S4", "switches", |mut p, e| {
        if matches!(e.input, Input::Request { step: Step::BeginSwitch { .. }, .. }) {
            p.interactions.values_mut().for_each(|it| it.outgoing = None);
        }
        transition(p, e)
    }),
    // A switch drops the leases of the work that was admitted.
    ("S5", "switches", |p, e| corrupted(p, e, |it, _| it.outgoing.iter_mut().for_each(|old| old.life.leases.clear()))),
    // A failed disposal counts as done.
    ("S6", "switches", |p, e| {
        misheard(p, e, |e| {
            if let Input::DisposalEnded { ok, .. } = &mut e.input {
                *ok = true;
            }
        })
    }),
    // A request that arrives late revives the interaction.
    ("S7", "switches", |p, e| misheard(p, e, |e| e.now *= u64::from(!matches!(e.input, Input::Arrive { .. })))),
    // Any request winds every idle clock.
    ("S8", "tenants", |p, e| corrupted(p, e, |it, e| it.last_active = e.now)),
    // A wrong answer allows a second probe.
    ("S9", "probe", |p, e| {
        let (p, effects) = transition(p, e);
        (Process { probe: if p.probe == Probe::Denied { Probe::Unstarted } else { p.probe }, ..p }, effects)
    }),
    // The deadline is left to the timer.
    ("S10", "probe", |p, e| misheard(p, e, |e| e.now *= u64::from(!matches!(e.input, Input::ProbeReply { .. })))),
    // The deadline runs from the start, not from dispatch.
    ("S11", "probe", |p, e| {
        misheard(p, e, |e| e.now *= u64::from(!matches!(e.input, Input::Request { step: Step::Sent, .. })))
    }),
    // `~` is taken without verification.
    ("S12", "paths", |p, e| {
        misheard(p, e, |e| {
            if let Input::BeginBind { form, .. } = &mut e.input {
                *form = Form::Absolute;
            }
        })
    }),
    // A failed send loses the instruction.
    ("S13", "delivery", |p, e| {
        misstep(p, e, |step| *step = if *step == Step::SendFailed { Step::Blank } else { step.clone() })
    }),
    // The extension is ignored.
    ("S14", "delivery", |p, e| {
        misstep(p, e, |step| {
            if let Step::Collect { extension, .. } = step {
                *extension = false;
            }
        })
    }),
    // Sends are not counted.
    ("S15", "delivery", |p, e| {
        corrupted(p, e, |it, _| {
            it.current.iter_mut().flat_map(|session| &mut session.queue.items).for_each(|item| item.sends = 0)
        })
    }),
    // A switch is logged as an establishment.
    ("S16", "switches", |p, e| {
        let (p, mut effects) = transition(p, e);
        if let [Effect::Dispose(_), Effect::Answer(Answer::Published(key))] = effects[..] {
            effects.push(Effect::LogEstablished(key));
        }
        (p, effects)
    }),
    // An invalid reply acknowledges.
    ("S17", "delivery", |p, e| {
        misstep(p, e, |step| {
            if let Step::Reply { valid, .. } = step {
                *valid = true;
            }
        })
    }),
    // A refusal is never told.
    ("S18", "switches", |p, e| without(p, e, |effect| matches!(effect, Effect::Answer(Answer::Refused(_))))),
    // A failed disposal is never tried again.
    ("L1", "switches", |p, e| if e.input == Input::Sweep { (p, Vec::new()) } else { transition(p, e) }),
    // The probe's file stays.
    ("L2", "probe", |p, e| without(p, e, |effect| *effect == Effect::RemoveProbe)),
    // Every send is taken to have failed.
    ("L3", "delivery", |p, e| {
        misstep(p, e, |step| *step = if *step == Step::Sent { Step::SendFailed } else { step.clone() })
    }),
    // A request's end releases only its claim.
    ("L4", "switches", |p, e| {
        misstep(p, e, |step| *step = if *step == Step::Finish { Step::Abort } else { step.clone() })
    }),
    // A bind takes a relative path for shorthand, and so gives the wrong refusal.
    ("table", "paths", |p, e| {
        misheard(p, e, |e| {
            if let Input::BeginBind { form: form @ Form::Relative, .. } = &mut e.input {
                *form = Form::Shorthand;
            }
        })
    }),
];

/// The bug is found, its story names the property, and saved it fails only while the bug is there.
fn assert_caught(property: &'static str, scenario: &str, core: Core) {
    let shipped = System {
        only: Some(property),
        ..System::new(Scenario::named(scenario, Bounds::Small).unwrap(), Arc::default())
    };
    let planted = System { core, ..shipped.clone() };
    let Err(found) = planted.check(1) else { panic!("{property} misses its bug") };
    let saved: Counterexample = serde_json::from_value(serde_json::json!(found)).unwrap();
    let (story, broken) = planted.replay(&saved.actions);
    assert!(
        broken.is_some_and(|broken| broken.starts_with(if property == "table" { "spec/" } else { property })),
        "{story}"
    );
    assert!(story.lines().count() < 40, "{story}");
    assert_eq!(shipped.replay(&saved.actions).1, None, "{property}");
}

#[test]
fn each_property_catches_its_planted_bug() {
    assert!(invariants::PROPERTIES.iter().all(|property| BUGS.iter().any(|(id, ..)| *id == property.id)));
    for (property, scenario, transition) in BUGS {
        assert_caught(property, scenario, Core { transition, ..Core::SHIPPED });
    }
}

#[test]
fn an_id_that_works_for_another_tenant_is_caught() {
    let named = |caller: &access::Principal, found: Option<(InteractionId, &access::Principal)>| {
        found.filter(|(_, owner)| owner.name == caller.name).map_or(Named::Unknown, |(id, _)| Named::Id(id))
    };
    assert_caught("T1", "tenants", Core { named, ..Core::SHIPPED });
}

#[test]
fn a_lease_without_a_deadline_is_caught() {
    assert_caught(
        "L4",
        "replicas",
        Core {
            row: |core, row, terms, event| {
                (Core::SHIPPED.row)(core, replica::Row { deadlines: Vec::new(), ..row }, terms, event)
            },
            ..Core::SHIPPED
        },
    );
}

#[test]
fn each_small_machine_s_property_catches_its_planted_bug() {
    // A seat is granted at the limit.
    let r1 = machines::seats::check(Table::load("seats"), |seats, event| match event {
        seats::Event::Take { limit } => seats::transition(seats, seats::Event::Take { limit: limit + 1 }),
        seats::Event::Leave => seats::transition(seats, event),
    });
    // Every failure is taken for a lost race.
    let r2 = machines::pwd::check(Table::load("pwd"), |pwd, event| match event {
        pwd::Event::Failed { .. } => pwd::transition(pwd, pwd::Event::Failed { is_taken: true }),
        _ => pwd::transition(pwd, event),
    });
    // An answer to an earlier request is kept.
    let r3 = machines::listing::check(Table::load("listing"), |listing, event| match event {
        listing::Event::Listed { now, .. } => {
            listing::transition(listing, listing::Event::Listed { request: Some(listing.requests), now })
        }
        _ => listing::transition(listing, event),
    });
    // What was deferred is applied last.
    let r4 = machines::writes::check(Table::load("writes"), |deferred, input| {
        let (deferred, applied) = writes::transition(deferred, input);
        (deferred, applied.into_iter().rev().collect())
    });
    for (property, outcome) in [("R1:", r1), ("R2:", r2), ("R3:", r3), ("R4:", r4)] {
        assert!(outcome.as_ref().is_err_and(|fault| fault.contains(property)), "{property} {outcome:?}");
    }
}

#[test]
fn b7_catches_a_command_that_is_noted_late_at_either_end() {
    use mcp_guide::machine::commands::{Event, transition};
    let begins_late = machines::commands::check(Table::load("commands"), |commands, event| match event {
        Event::Began { call, now } => transition(commands, Event::Began { call, now: now + 2 }),
        _ => transition(commands, event),
    });
    let ends_late = machines::commands::check(Table::load("commands"), |commands, event| match event {
        Event::Stop { now } => transition(commands, Event::Stop { now: now + 1 }),
        _ => transition(commands, event),
    });
    for found in [begins_late, ends_late] {
        assert!(found.as_ref().is_err_and(|story| story.contains("B7:")), "{found:?}");
    }
}
