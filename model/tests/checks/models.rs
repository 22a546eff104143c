use std::sync::Arc;

use mcp_guide_model::system::{Bounds, Counterexample, Coverage, Scenario, System, scenarios, walk};
use mcp_guide_model::table::Table;
use mcp_guide_model::{file, machines};
use proptest::prelude::*;

/// The states of each scenario, at the small and at the default bounds. A count that changes
/// without a change to a rule or a scenario means that the search is no longer what it was.
const STATES: [(&str, usize, usize); 11] = [
    ("switches", 16_301, 224_609),
    ("connection", 8_677, 88_601),
    ("neighbours", 34_980, 55_191),
    ("retries", 26_012, 26_012),
    ("probe", 93_189, 573_638),
    ("paths", 2_205, 69_866),
    ("delivery", 58_612, 808_035),
    ("faults", 21_127, 470_312),
    ("tenants", 7_344, 39_746),
    ("replicas", 267_667, 670_957),
    ("modern rows", 97_141, 165_394),
];

#[test]
fn each_machine_follows_its_table_and_reaches_every_row() {
    for (name, check, states) in machines::ALL {
        assert_eq!(check(Table::load(name)), Ok(states), "{name}");
    }
}

#[test]
fn the_composed_system_keeps_every_property() {
    let is_small = std::env::var_os("MODEL_BOUNDS").is_some_and(|bounds| bounds == "small");
    let (scenarios, coverage) =
        (scenarios::all(if is_small { Bounds::Small } else { Bounds::Default }), Arc::new(Coverage::default()));
    assert_eq!(scenarios.len(), STATES.len());
    for (scenario, (name, small, default)) in scenarios.into_iter().zip(STATES) {
        let system = System::new(scenario, coverage.clone());
        let states = system.check(if is_small { 1 } else { 2 }).unwrap_or_else(|found| {
            panic!(
                "In the scenario {name}:\n{}\nTo keep this as a test, save it under model/regressions:\n{}",
                system.replay(&found.actions).0,
                serde_json::json!(found)
            )
        });
        assert_eq!((system.scenario.name, states), (name, if is_small { small } else { default }));
    }
    assert!(is_small || coverage.gaps().is_empty(), "{:#?}", coverage.gaps());
}

#[test]
fn saved_counterexamples_stay_mended() {
    let files =
        Vec::from_iter(std::fs::read_dir(file("model/regressions")).unwrap().map(|entry| entry.unwrap().path()));
    assert!(!files.is_empty());
    for path in files {
        let saved: Counterexample = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        let (story, broken) =
            System::new(Scenario::named(&saved.scenario, saved.bounds).unwrap(), Arc::default()).replay(&saved.actions);
        assert!(broken.is_none() && !story.is_empty(), "{}:\n{story}", path.display());
    }
}

#[test]
fn long_random_runs_keep_every_property() {
    let coverage = Arc::default();
    proptest!(crate::seeded(64), |(choices in prop::collection::vec(any::<u8>(), 200..800))| walk(&coverage, &choices));
}
