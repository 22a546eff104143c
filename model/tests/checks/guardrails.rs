use mcp_guide::machine::enforcement::{self, Effect, Event, Reply};
use mcp_guide::machine::{duties, fixing};
use mcp_guide_model::guardrails::{Core, SCENARIOS, check};

#[test]
fn guardrails_keep_every_property_in_runs_of_any_length() {
    assert_eq!(SCENARIOS.map(|scenario| check(scenario, Core::SHIPPED)), [113_396, 4_096, 101_505, 97_512].map(Ok));
}

#[test]
fn each_guardrail_property_catches_its_planted_bugs() {
    let [levels, subagent, tampering, duty] = SCENARIOS;
    let with = |enforcement| Core { enforcement, ..Core::SHIPPED };
    let deny_yields_to_a_retry = with(|state, context, mut event| {
        if let Event::Attempt { seen, .. } = &mut event {
            seen.iter_mut().for_each(|it| it.level = enforcement::Level::Remind);
        }
        enforcement::transition(state, context, event)
    });
    let asks_where_nobody_can = with(|state, context, mut event| {
        if let Event::Attempt { can_ask, .. } = &mut event {
            *can_ask = true;
        }
        enforcement::transition(state, context, event)
    });
    let only_the_briefing_refuses =
        Core { reply: |_, is_held| if is_held { Reply::Deny } else { Reply::Nothing }, ..Core::SHIPPED };
    let never_counts_returns = with(|mut state, context, event| {
        state.returns.clear();
        enforcement::transition(state, context, event)
    });
    let leaves_in_silence = with(|state, context, event| {
        let (state, mut effects) = enforcement::transition(state, context, event);
        effects.retain(|effect| !matches!(effect, Effect::Leave(_)));
        (state, effects)
    });
    let counts_what_was_withdrawn = with(|state, context, event| {
        if event == Event::Withdrawn { (state, Vec::new()) } else { enforcement::transition(state, context, event) }
    });
    let has_one_context = with(|mut state, context, event| {
        state.open.values_mut().for_each(|owner| *owner = context);
        enforcement::transition(state, context, event)
    });
    let judges_whole_files = with(|state, context, mut event| {
        if let Event::Landed { seen, .. } = &mut event {
            seen.iter_mut().for_each(|it| it.was_there = false);
        }
        enforcement::transition(state, context, event)
    });
    let forgets_approvals = with(|mut state, context, event| {
        state.asked.clear();
        enforcement::transition(state, context, event)
    });
    let fixing = |fixing| Core { fixing, ..Core::SHIPPED };
    let follows_the_disk = fixing(|_, event| fixing::transition(Default::default(), event));
    let a_return_is_a_prompt =
        fixing(|state, event| fixing::transition(fixing::Fixed { is_sent_back: false, ..state }, event));
    let duties = |duties| Core { duties, ..Core::SHIPPED };
    let a_failure_counts = duties(|state, event| match event {
        duties::Event::Returned { call, .. } => {
            duties::transition(state, duties::Event::Returned { call, has_succeeded: true })
        }
        _ => duties::transition(state, event),
    });
    let a_later_change_is_missed = duties(|state, event| match event {
        duties::Event::Changed { .. } => {
            duties::Duties { running: state.running.clone(), ..duties::transition(state, event) }
        }
        _ => duties::transition(state, event),
    });
    let bugs = [
        ("G1", levels, deny_yields_to_a_retry),
        ("G1", levels, asks_where_nobody_can),
        ("G1", levels, only_the_briefing_refuses),
        ("G2", levels, never_counts_returns),
        ("G2", levels, leaves_in_silence),
        ("G2", levels, counts_what_was_withdrawn),
        ("G3", subagent, has_one_context),
        ("G3", levels, judges_whole_files),
        ("G3", levels, forgets_approvals),
        ("G4", tampering, follows_the_disk),
        ("G4", tampering, a_return_is_a_prompt),
        ("G5", duty, a_failure_counts),
        ("G5", duty, a_later_change_is_missed),
    ];
    for (number, (property, scenario, core)) in bugs.into_iter().enumerate() {
        let found = check(scenario, core);
        assert!(found.as_ref().is_err_and(|it| it.starts_with(property)), "bug {number}: {found:?}");
    }
}
