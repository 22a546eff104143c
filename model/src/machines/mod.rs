//! Each machine alone, under every event in every state that it can reach, held against its table.

mod access;
mod delivery;
mod lifecycle;
mod probe;
mod schedule;
mod switch;

use std::fmt::Debug;
use std::hash::Hash;
use std::sync::Arc;

use stateright::{Checker, Model, Property};

use crate::table::Table;

struct Machine<S, E> {
    table: Arc<Table>,
    start: S,
    events: Vec<E>,
    /// Calls the shipped transition, and holds the step against the table.
    step: fn(&Table, &S, &E) -> Result<S, String>,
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
fn explore<S, E>(
    table: Table,
    start: S,
    events: Vec<E>,
    step: fn(&Table, &S, &E) -> Result<S, String>,
) -> Result<usize, String>
where
    S: Clone + Debug + Hash + PartialEq + Send + Sync + 'static,
    E: Clone + Debug + PartialEq + Send + Sync + 'static,
{
    let table = Arc::new(table);
    let checker = Machine { table: table.clone(), start, events, step }.checker().spawn_bfs().join();
    if let Some(path) = checker.discovery("table") {
        let fault = path.last_state().clone().err().unwrap_or_default();
        return Err(format!("after {:?}: {fault}", path.into_actions()));
    }
    all_reached(&table).map(|()| checker.unique_state_count())
}

fn all_reached(table: &Table) -> Result<(), String> {
    Some(table.unreached()).filter(|rows| !rows.is_empty()).map_or(Ok(()), |rows| Err(rows.join("\n")))
}

fn words(owned: &[String]) -> Vec<&str> {
    owned.iter().map(String::as_str).collect()
}

pub type Check = fn(Table) -> Result<usize, String>;

/// Each table's name, its check, and the number of states or cases.
pub const ALL: [(&str, Check, usize); 7] = [
    ("lifecycle", lifecycle::check, 19),
    ("switch", switch::check, 3),
    ("probe", probe::check, 16),
    ("delivery", delivery::check, 862),
    ("schedule", schedule::check, 294),
    ("tasks", schedule::check_tasks, 21),
    ("access", access::check, 56),
];
