//! The composed system: clients, an interpreter and faults around the shipped core.

mod coverage;
mod drain;
pub mod scenarios;
mod setup;
mod watch;
mod world;

use std::sync::Arc;

use mcp_guide::machine;
use serde::{Deserialize, Serialize};
use stateright::{Checker, Model, Property};

pub use setup::{Core, RowTransition, System, Transition};

pub use coverage::Coverage;
pub use scenarios::{Bounds, Scenario};
pub use world::{Action, World};

/// A way to a broken property. Saved under `model/regressions`, it is a test.
#[derive(Debug, Serialize, Deserialize)]
pub struct Counterexample {
    pub scenario: String,
    pub bounds: Bounds,
    pub broken: String,
    pub actions: Vec<Action>,
}

impl Model for System {
    type State = World;
    type Action = Action;

    fn init_states(&self) -> Vec<World> {
        vec![World::new(&self.scenario)]
    }

    fn actions(&self, world: &World, actions: &mut Vec<Action>) {
        *actions = world.actions(&self.scenario);
    }

    fn next_state(&self, world: &World, action: Action) -> Option<World> {
        let mut next = world.clone();
        next.act(self, action, &mut world::Audience::Checker);
        Some(next)
    }

    /// One property, so that a counterexample is the shortest. Its story names what broke.
    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::always("every property holds", |system: &Self, world| system.breach(world).is_none())]
    }
}

impl System {
    fn breach(&self, world: &World) -> Option<String> {
        world.broken.as_deref().map(String::from).or_else(|| drain::breach(self, world))
    }

    /// Visits every state, and gives their number. There is no cap on depth or on states: the
    /// scenario's bounds disable actions.
    pub fn check(&self, threads: usize) -> Result<usize, Counterexample> {
        // Depth first holds far fewer whole states, but only one thread, breadth first, finds the
        // shortest way.
        if threads > 1 {
            let checker = self.clone().checker().threads(threads).spawn_dfs().join();
            if checker.discoveries().is_empty() {
                return Ok(checker.unique_state_count());
            }
        }
        let checker = self.clone().checker().spawn_bfs().join();
        let Some(path) = checker.discoveries().into_values().next() else { return Ok(checker.unique_state_count()) };
        let broken = self.breach(path.last_state()).unwrap_or_default();
        Err(Counterexample {
            scenario: self.scenario.name.into(),
            bounds: self.scenario.bounds,
            broken,
            actions: path.into_actions(),
        })
    }

    /// Takes the actions that `choose` picks from those that are possible, until it picks none.
    /// Gives the story, and what broke, if anything did.
    pub fn follow(&self, mut choose: impl FnMut(&[Action]) -> Option<Action>) -> (String, Option<String>) {
        let (mut world, mut story) = (World::new(&self.scenario), Vec::new());
        while let Some(action) = choose(&world.actions(&self.scenario)) {
            world.act(self, action, &mut world::Audience::Reader(&mut story));
            if let Some(broken) = self.breach(&world) {
                return (format!("{}\nThat breaks {broken}.", story.join("\n")), Some(broken));
            }
        }
        (story.join("\n"), None)
    }

    /// Follows saved actions. One that a mended core no longer allows is skipped.
    pub fn replay(&self, actions: &[Action]) -> (String, Option<String>) {
        let mut rest = actions.iter().copied();
        self.follow(|possible| rest.find(|action| possible.contains(action)))
    }
}

/// Lets the bytes choose a run of the widest scenario, and panics with its story if it breaks a
/// property. proptest and the fuzz target share this.
pub fn walk(coverage: &Arc<Coverage>, choices: &[u8]) {
    let Some((first, rest)) = choices.split_first() else { return };
    let transport = if first % 4 == 0 { machine::Transport::Http } else { machine::Transport::Stdio };
    let (mut rest, system) = (rest.iter().copied(), System::new(scenarios::wide(transport), coverage.clone()));
    let (story, broken) = system.follow(|possible| {
        // There are far more ways to start a request than to go on with one.
        let (kind, choice) = (rest.next()?, usize::from(rest.next()?));
        let going_on: Vec<Action> = possible
            .iter()
            .copied()
            .filter(|action| matches!(action, Action::Advance { .. } | Action::Complete { ok: true, .. }))
            .collect();
        let pool = if kind < 180 && !going_on.is_empty() { &going_on } else { possible };
        pool.get(choice.checked_rem(pool.len())?).copied()
    });
    assert!(broken.is_none(), "{story}");
}
