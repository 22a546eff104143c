//! What is checked: a core, in a scenario.

use std::sync::Arc;

use mcp_guide::machine::access::{self, Principal};
use mcp_guide::machine::replica::{self, Row, Terms};
use mcp_guide::machine::{self, Effect, Event, InteractionId, Named, Process};

use super::coverage::Coverage;
use super::scenarios::Scenario;

pub type Transition<'a> = &'a mut dyn FnMut(Process, Event) -> (Process, Vec<Effect>);

pub type RowTransition = fn(Transition<'_>, Row, &Terms, Event) -> (Row, Vec<Effect>);

/// The functions under check. Only the tests of the checks themselves use any but the shipped ones.
#[derive(Clone, Copy)]
pub struct Core {
    pub transition: fn(Process, Event) -> (Process, Vec<Effect>),
    pub named: fn(&Principal, Option<(InteractionId, &Principal)>) -> Named,
    pub row: RowTransition,
}

impl Core {
    pub const SHIPPED: Self = Self {
        transition: machine::transition,
        named: access::named,
        row: |mut core, row, terms, event| replica::transition_by(&mut core, row, terms, event),
    };
}

#[derive(Clone)]
pub struct System {
    pub scenario: Scenario,
    pub core: Core,
    /// Look for breaches of this property alone.
    pub only: Option<&'static str>,
    pub coverage: Arc<Coverage>,
}

impl System {
    pub fn new(scenario: Scenario, coverage: Arc<Coverage>) -> Self {
        Self { scenario, core: Core::SHIPPED, only: None, coverage }
    }

    pub(super) fn wants(&self, property: &str) -> bool {
        self.only.is_none_or(|only| only == property)
    }
}
