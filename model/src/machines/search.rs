//! Takes one machine through every event in every state.

use std::fmt::Debug;
use std::hash::Hash;
use std::sync::Arc;

use stateright::{Checker, Model, Property};

use crate::table::Table;

/// Calls a transition, and holds the step against the table.
type Stepper<S, E> = dyn Fn(&Table, &S, &E) -> Result<S, String> + Send + Sync;

pub struct Machine<S, E> {
    table: Arc<Table>,
    start: S,
    events: Vec<E>,
    step: Box<Stepper<S, E>>,
}

impl<S: Clone + Debug + Hash + PartialEq, E: Clone + Debug + PartialEq> Model for Machine<S, E> {
    type State = Result<S, String>;
    type Action = E;

    fn init_states(&self) -> Vec<Self::State> {
        vec![Ok(self.start.clone())]
    }

    fn actions(&self, _: &Self::State, actions: &mut Vec<E>) {
        actions.extend_from_slice(&self.events);
    }

    fn next_state(&self, state: &Self::State, event: E) -> Option<Self::State> {
        Some((self.step)(&self.table, state.as_ref().ok()?, &event))
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::always("table", |_, state: &Self::State| state.is_ok())]
    }
}

/// The number of states, or the shortest way to a step that the table does not allow.
pub fn explore<S, E>(
    table: Table,
    start: S,
    events: Vec<E>,
    step: impl Fn(&Table, &S, &E) -> Result<S, String> + Send + Sync + 'static,
) -> Result<usize, String>
where
    S: Clone + Debug + Hash + PartialEq + Send + Sync + 'static,
    E: Clone + Debug + PartialEq + Send + Sync + 'static,
{
    let table = Arc::new(table);
    let checker = Machine { table: table.clone(), start, events, step: Box::new(step) }.checker().spawn_bfs().join();
    if let Some(path) = checker.discovery("table") {
        let fault = path.last_state().clone().err().unwrap_or_default();
        return Err(format!("after {:?}: {fault}", path.into_actions()));
    }
    all_reached(&table).map(|()| checker.unique_state_count())
}

pub fn all_reached(table: &Table) -> Result<(), String> {
    Some(table.unreached()).filter(|rows| !rows.is_empty()).map_or(Ok(()), |rows| Err(rows.join("\n")))
}

pub fn words(owned: &[String]) -> Vec<&str> {
    owned.iter().map(String::as_str).collect()
}
