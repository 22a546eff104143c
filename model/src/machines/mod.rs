//! Each machine alone, under every event in every state that it can reach, held against its table.

mod access;
mod briefing;
pub mod commands;
mod delivery;
mod guardrails;
mod lifecycle;
pub mod listing;
mod offer;
mod probe;
pub mod pwd;
mod schedule;
mod search;
pub mod seats;
mod switch;
pub mod writes;

use mcp_guide::machine;

use crate::table::Table;

pub type Check = fn(Table) -> Result<usize, String>;

/// Each table's name, its check, and the number of states or cases.
pub const ALL: [(&str, Check, usize); 17] = [
    ("lifecycle", lifecycle::check, 19),
    ("switch", switch::check, 3),
    ("probe", probe::check, 16),
    ("delivery", delivery::check, 862),
    ("schedule", schedule::check, 294),
    ("tasks", schedule::check_tasks, 21),
    ("access", access::check, 56),
    ("briefing", briefing::check, 28_992),
    ("offer", offer::check, 96),
    ("commands", |table| commands::check(table, machine::commands::transition), 134_271),
    ("seats", |table| seats::check(table, machine::seats::transition), 4),
    ("pwd", |table| pwd::check(table, machine::pwd::transition), 3_003),
    ("listing", |table| listing::check(table, machine::listing::transition), 144),
    ("writes", |table| writes::check(table, machine::writes::transition), 28),
    ("enforcement", guardrails::check_enforcement, 384),
    ("fixing", guardrails::check_fixing, 10),
    ("duties", guardrails::check_duties, 5),
];
