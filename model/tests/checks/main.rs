//! The model checks. `MODEL_BOUNDS=small` runs them at the smallest bounds, for mutation testing.

mod closure;
mod examples;
mod guardrails;
mod hooks;
mod models;
mod paths;
mod planted;
mod sensitivity;
mod spec;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
