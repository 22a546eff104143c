use mcp_guide::machine::briefing::{Event, Limits, context_name, transition};
use mcp_guide::machine::offer::{Need, Owner};
use mcp_guide_model::hooks::{Core, SCENARIOS, check};
use mcp_guide_model::offers;
use proptest::prelude::*;

#[test]
fn hooks_keep_every_briefing_property_in_runs_of_any_length() {
    let states = SCENARIOS.map(|scenario| check(scenario, Core::SHIPPED));
    assert_eq!(states, [155_800, 298_770, 1_662_198, 135_952].map(Ok));
}

#[test]
fn each_briefing_property_catches_its_planted_bugs() {
    let [concurrent, whole_run, limits, contexts] = SCENARIOS;
    let with = |transition| Core { transition, ..Core::SHIPPED };
    let every_hook_is_a_turn = with(|limits, state, event| {
        transition(limits, state, if let Event::Turn { .. } = event { Event::Turn { key: None } } else { event })
    });
    let ignores_compaction =
        with(
            |limits, state, event| {
                if event == Event::Compacted { (state, Vec::new()) } else { transition(limits, state, event) }
            },
        );
    let a_part_counts_as_all = with(|limits, state, event| {
        let (mut state, effects) = transition(limits, state, event);
        state.given.values_mut().for_each(|given| given.pieces = usize::MAX);
        (state, effects)
    });
    let forgets_reads = with(|limits, mut state, event| {
        state.given.retain(|_, _| !matches!(event, Event::Read { .. }));
        transition(limits, state, event)
    });
    let compaction_clears_the_counts = with(|limits, state, event| {
        transition(limits, if event == Event::Compacted { Default::default() } else { state }, event)
    });
    let never_counts_returns = with(|limits, mut state, event| {
        state.returns = 0;
        transition(limits, state, event)
    });
    let bugs = [
        ("B1", concurrent, every_hook_is_a_turn),
        ("B1", concurrent, ignores_compaction),
        ("B1", whole_run, a_part_counts_as_all),
        ("B2", concurrent, forgets_reads),
        ("B2", concurrent, Core { takes_the_lock: false, ..Core::SHIPPED }),
        ("B3", contexts, Core { context_name: |session, _| session.into(), ..Core::SHIPPED }),
        ("B4", limits, compaction_clears_the_counts),
        ("B4", whole_run, never_counts_returns),
        ("B4", concurrent, Core { saves_before_printing: false, ..Core::SHIPPED }),
    ];
    for (number, (property, scenario, core)) in bugs.into_iter().enumerate() {
        let found = check(scenario, core);
        assert!(found.as_ref().is_err_and(|it| it.starts_with(property)), "bug {number}: {found:?}");
    }
}

#[test]
fn different_contexts_have_different_names() {
    let context = || ("[1/:a]{0,3}", prop::option::of("[1/:a]{0,2}"));
    proptest!(crate::seeded(4096), |(a in context(), b in context())| {
        assert_eq!(context_name(&a.0, a.1.as_deref()) == context_name(&b.0, b.1.as_deref()), a == b);
    });
}

#[test]
fn no_rule_is_dropped_in_silence_whatever_its_size_or_owner() {
    assert_eq!(offers::check(transition, false), Ok(413_938));
}

/// The shipped machine, after `change` has had each need.
fn with_needs(mut event: Event, change: fn(&mut Need)) -> Event {
    if let Event::Start(offer) | Event::Read(offer) | Event::Write { offer, .. } | Event::Stop { offer, .. } =
        &mut event
    {
        offer.needs.iter_mut().for_each(change);
    }
    event
}

#[test]
fn each_property_of_an_offer_catches_its_planted_bugs() {
    let bugs: [(&str, offers::Transition); 9] = [
        // Every text is taken to be within the longest.
        ("B1", |limits, state, event| transition(limits, state, with_needs(event, |need| need.holders.push(3)))),
        // An edit counts as authorship.
        ("B1", |limits, mut state, event| {
            state.blind_edits.clear();
            transition(limits, state, event)
        }),
        ("B2", |limits, state, event| transition(limits, state, with_needs(event, |need| need.holders.clear()))),
        ("B2", |limits, state, event| transition(limits, state, with_needs(event, |need| need.is_hosts = false))),
        // A return keeps no room for its note.
        ("B5", |limits, state, event| transition(Limits { note_bytes: 0, ..limits }, state, event)),
        // A shortened text is kept when the text that it leant on is lost.
        ("B5", |limits, mut state, event| {
            state.given.values_mut().for_each(|given| given.is_shortened = false);
            transition(limits, state, event)
        }),
        ("B2", |limits, state, event| transition(limits, state, with_needs(event, |need| need.shared.clear()))),
        ("B6", |limits, state, event| transition(limits, state, with_needs(event, |need| need.heading = 0))),
        // A pack comes first.
        ("B6", |limits, state, event| {
            let swap =
                |need: &mut Need| need.owner = if need.owner == Owner::Pack { Owner::Repository } else { Owner::Pack };
            transition(limits, state, with_needs(event, swap))
        }),
    ];
    for (number, (property, bug)) in bugs.into_iter().enumerate() {
        let found = offers::check(bug, false);
        assert!(found.as_ref().is_err_and(|it| it.starts_with(property)), "bug {number}: {found:?}");
    }
}
