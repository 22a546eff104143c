use mcp_guide::machine::*;
use mcp_guide_model::closure::{DEFAULT, check};
use mcp_guide_model::system::Core;

#[test]
fn every_safety_property_holds_in_runs_of_any_length() {
    assert_eq!(DEFAULT.map(|size| check(size, Core::SHIPPED)), [6_216, 22_531, 16_296].map(Ok));
}

#[test]
fn the_closure_catches_bugs_and_an_unsound_renaming() {
    let with = |transition| Core { transition, ..Core::SHIPPED };
    let admits_the_neighbour = with(|process, mut event| {
        if let Input::Arrive { connection, .. } = &mut event.input {
            *connection = process.index.connections.keys().next().copied();
        }
        transition(process, event)
    });
    // In canonical states it never shows: only the disguise has so late a time.
    let goes_by_the_clock = with(|process, event| {
        if event.now > 100 && event.input == Input::Sweep { (process, Vec::new()) } else { transition(process, event) }
    });
    let any_tenants_id =
        Core { named: |_, found| found.map_or(Named::Unknown, |(id, _)| Named::Id(id)), ..Core::SHIPPED };
    for (core, property) in [(admits_the_neighbour, "S5"), (goes_by_the_clock, "the renaming"), (any_tenants_id, "T1")]
    {
        let found = check(DEFAULT[0], core);
        assert!(
            found.as_ref().is_err_and(|story| story.starts_with(property) && story.lines().count() < 12),
            "{found:?}"
        );
    }
}
