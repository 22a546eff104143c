//! The shipped `Guide` over both interpreters, under a seeded scheduler and faults: `docs/internals/verification.md`.
//!
//! It is a unit test of the library, since the seams that it needs are not public.

mod contract;
mod fakes;
mod journals;
mod reference;
mod run;
mod scheduler;
mod stories;
mod weather;
mod world;

use std::ops::Range;

use run::Run;
use world::Kind;

const DEFAULT_SEEDS: u64 = 100;

/// `SEED` names one, and `SEEDS` says how many.
fn seeds() -> Range<u64> {
    let given = |name| std::env::var(name).ok().map(|number| number.parse::<u64>().unwrap());
    given("SEED").map_or(0..given("SEEDS").unwrap_or(DEFAULT_SEEDS), |seed| seed..seed + 1)
}

/// A simulation that never met these would pass for nothing.
fn simulate(kind: Kind, own_witnesses: &[&str]) {
    let mut unseen = Vec::from(own_witnesses);
    unseen.extend(["said: NoProject", "said: InvalidSession", "said: AlreadyBound", "said: Expiring", "said: NoSeat"]);
    unseen.extend(["said: NotWaiting", "said: Project", "a panic", "planted failure", "has_startup: true", "Courier"]);
    for seed in seeds() {
        let story = Run::play(kind, seed).join("\n");
        unseen.retain(|witness| !story.contains(witness));
    }
    assert!(unseen.is_empty() || seeds().count() == 1, "no run had {unseen:?}");
}

#[test]
fn stdio_agrees_with_the_reference_and_leaves_nothing() {
    simulate(Kind::Stdio, &["Disposal"]);
}

/// [TEAM-2]
#[test]
fn http_agrees_with_the_reference_and_leaves_nothing() {
    simulate(Kind::Http, &["Disposal"]);
}

/// [TEAM-5] [TEAM-7] [TEAM-8]
#[test]
fn replicas_agree_with_the_reference_and_leave_nothing() {
    simulate(Kind::Replicas, &["Stall", "planted outage", "said: Nothing"]);
}

#[test]
fn a_seed_gives_the_same_run_again() {
    for kind in [Kind::Stdio, Kind::Replicas] {
        assert_eq!(Run::play(kind, 1), Run::play(kind, 1));
        assert_ne!(Run::play(kind, 1), Run::play(kind, 2));
    }
}
