//! The transition tables of `spec/`, read from their Markdown.

use std::collections::BTreeSet;
use std::fmt::{Debug, Write};
use std::sync::atomic::{AtomicBool, Ordering};

pub const NAMES: [&str; 19] = [
    "enforcement",
    "fixing",
    "duties",
    "commands",
    "offer",
    "lifecycle",
    "switch",
    "probe",
    "delivery",
    "schedule",
    "tasks",
    "interaction",
    "access",
    "replica",
    "briefing",
    "seats",
    "pwd",
    "listing",
    "writes",
];
const HEADER: &str = "| state | event | guard | next | effects | requirement |";
const DIAGRAM: [&str; 2] = ["<!-- diagram -->\n", "<!-- end of diagram -->"];

/// One step of a machine, in the words of its table.
#[derive(Debug)]
pub struct Step<'a> {
    pub state: &'a str,
    pub event: &'a str,
    pub guards: &'a [(&'static str, bool)],
    pub next: &'a str,
    /// Whether nothing at all changed.
    pub same: bool,
    pub effects: &'a [&'a str],
}

pub struct Row {
    pub line: usize,
    states: Vec<String>,
    events: Vec<String>,
    /// All of these hold; within one, any. A guard comes with whether it is wanted.
    guards: Vec<Vec<(String, bool)>>,
    next: String,
    /// In this order; within one, any.
    effects: Vec<Vec<String>>,
    pub requirements: Vec<String>,
    reached: AtomicBool,
}

pub struct Table {
    name: &'static str,
    text: String,
    pub rows: Vec<Row>,
}

/// A variant's name, without its fields.
pub fn name(value: &impl Debug) -> String {
    format!("{value:?}").split([' ', '(']).next().unwrap_or_default().into()
}

fn list(cell: &str, separator: &str) -> Vec<String> {
    cell.split(separator).map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()
}

impl Table {
    pub fn load(name: &'static str) -> Self {
        Self::parse(name, crate::files::read(&format!("spec/{name}.md")))
    }

    pub fn parse(name: &'static str, text: String) -> Self {
        let lines = (1..)
            .zip(text.lines())
            .skip_while(|(_, line)| *line != HEADER)
            .skip(2)
            .take_while(|(_, line)| line.starts_with('|'));
        let row = |(line, text): (usize, &str)| {
            let ["", states, events, guards, next, effects, requirements, ""] = text.split('|').collect::<Vec<_>>()[..]
            else {
                panic!("spec/{name}.md, line {line}: a row has six cells");
            };
            let guard =
                |guard: String| guard.strip_prefix("not ").map_or((guard.clone(), true), |guard| (guard.into(), false));
            Row {
                line,
                states: list(states, ","),
                events: list(events, ","),
                guards: list(guards, ",")
                    .iter()
                    .map(|any| list(any, " or ").into_iter().map(guard).collect())
                    .collect(),
                next: next.trim().into(),
                effects: list(effects, ",").iter().map(|any| list(any, " or ")).collect(),
                requirements: list(requirements, ","),
                reached: AtomicBool::new(false),
            }
        };
        let rows: Vec<Row> = lines.map(row).collect();
        assert!(!rows.is_empty(), "spec/{name}.md has no table");
        Self { name, text, rows }
    }

    /// The step must match exactly one row, and end as that row says.
    pub fn check(&self, step: &Step<'_>) -> Result<(), String> {
        let holds = |(guard, wanted): &(String, bool)| {
            let value = step.guards.iter().find(|(name, _)| name == guard);
            value.unwrap_or_else(|| panic!("spec/{}.md uses the unknown guard `{guard}`", self.name)).1 == *wanted
        };
        let applies = |row: &&Row| {
            row.events.iter().any(|event| event == step.event)
                && row.states.iter().any(|state| state == step.state || state == "any")
                && row.guards.iter().all(|any| any.iter().any(holds))
        };
        let mut rows = self.rows.iter().filter(applies);
        let row = match (rows.next(), rows.next()) {
            (Some(row), None) => row,
            (None, _) => return Err(format!("spec/{}.md has no row for {step:?}", self.name)),
            (Some(a), Some(b)) => {
                return Err(format!("spec/{}.md: lines {} and {} both match {step:?}", self.name, a.line, b.line));
            }
        };
        let ends_right = match row.next.as_str() {
            "same" => step.same,
            "kept" => step.next == step.state,
            next => step.next == next,
        };
        let same_effects = row.effects.len() == step.effects.len()
            && row.effects.iter().zip(step.effects).all(|(any, effect)| any.iter().any(|one| one == effect));
        if !(ends_right && same_effects) {
            return Err(format!("spec/{}.md, line {}, does not allow {step:?}", self.name, row.line));
        }
        if !row.reached.load(Ordering::Relaxed) {
            row.reached.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    pub fn unreached(&self) -> Vec<String> {
        let rows = self.rows.iter().filter(|row| !row.reached.load(Ordering::Relaxed));
        rows.map(|row| format!("spec/{}.md, line {}, is never reached", self.name, row.line)).collect()
    }

    /// The file, with its Mermaid diagram made from its table. Loops are left out.
    pub fn with_diagram(&self) -> String {
        let Some((before, after)) =
            self.text.split_once(DIAGRAM[0]).and_then(|(before, rest)| Some((before, rest.split_once(DIAGRAM[1])?.1)))
        else {
            return self.text.clone();
        };
        let moves = || self.rows.iter().filter(|row| !matches!(row.next.as_str(), "same" | "kept"));
        let states: BTreeSet<&String> =
            moves().flat_map(|row| row.states.iter().chain([&row.next])).filter(|state| *state != "any").collect();
        let mut diagram = String::from("```mermaid\nstateDiagram-v2\n");
        for (from, to) in
            states.iter().flat_map(|from| states.iter().map(move |to| (from, to))).filter(|(from, to)| from != to)
        {
            let rows = moves()
                .filter(|row| row.next == **to && row.states.iter().any(|state| state == *from || state == "any"));
            let events: BTreeSet<&str> = rows.flat_map(|row| &row.events).map(String::as_str).collect();
            if !events.is_empty() {
                let _ = writeln!(diagram, "    {from} --> {to}: {}", Vec::from_iter(events).join(", "));
            }
        }
        format!("{before}{}{diagram}```\n{}{after}", DIAGRAM[0], DIAGRAM[1])
    }
}
