//! Runs a journal through the shipped `transition` and the invariants. [AUDIT-2]

use std::io::{BufRead, Read};

use super::journal::{self, Entry, MAX_LINE_BYTES, VERSION};
use crate::machine::invariants::Observed;
use crate::machine::{Effect, Event, Millis, Process, transition};
use crate::root::sha256_hex;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub runs: usize,
    pub steps: usize,
    /// The last line of each run that has no shutdown.
    pub cuts: Vec<usize>,
    pub last_hash: String,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Fault {
    pub line: usize,
    pub reason: String,
}

/// Calls `on_step` for each step that holds, and stops at the first line that does not.
pub fn replay(mut input: impl BufRead, mut on_step: impl FnMut(usize, &Event, &[Effect])) -> Result<Summary, Fault> {
    let mut summary = Summary::default();
    let mut run: Option<(Process, Millis)> = None;
    // A half-written line is forgiven only at the very end, or where the next run vouches for it.
    let mut torn: Option<(Fault, String, bool)> = None;
    let mut last_whole = 0;
    for line in 1.. {
        let fault = |reason: &str| Fault { line, reason: reason.into() };
        let mut bytes = Vec::new();
        if input
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut bytes)
            .map_err(|error| fault(&error.to_string()))?
            == 0
        {
            break;
        }
        if !bytes.ends_with(b"\n") && bytes.len() as u64 == MAX_LINE_BYTES {
            return Err(fault(&format!("it has more than {MAX_LINE_BYTES} bytes, so it is not a journal line")));
        }
        let text = String::from_utf8_lossy(&bytes);
        let Some((hash, entry)) = journal::split(&text) else {
            if let Some((first, ..)) = torn {
                return Err(first);
            }
            torn = Some((
                fault("it is not a journal line"),
                sha256_hex(text.trim_end_matches(['\r', '\n']).as_bytes()),
                text.ends_with('\n'),
            ));
            continue;
        };
        let parsed = serde_json::from_str::<Entry<'_>>(entry);
        if let Some((first, digest, _)) = torn.take()
            && !matches!(&parsed, Ok(Entry::Start { after_cut: Some(cut), .. }) if *cut == digest)
        {
            return Err(first);
        }
        if journal::chain(&summary.last_hash, entry) != hash {
            return Err(fault(
                "its hash does not follow from the line before: it was altered, or a line before it is missing",
            ));
        }
        hash.clone_into(&mut summary.last_hash);
        match parsed
            .map_err(|error| fault(&format!("this build can't read it ({error}); use the build that wrote it")))?
        {
            Entry::Start { version: VERSION, rules, .. } => {
                summary.cuts.extend(run.as_ref().is_some_and(|(process, _)| !process.stopping).then_some(last_whole));
                summary.runs += 1;
                run = Some((Process::new(rules), 0));
            }
            Entry::Start { version, .. } => {
                return Err(fault(&format!(
                    "it starts a journal of version {version}, and this build reads {VERSION}"
                )));
            }
            Entry::Step { event, effects } => {
                let (before, clock) = run.take().ok_or_else(|| fault("the line that starts this run is missing"))?;
                run = Some((check_step(&before, clock, &event, &effects).map_err(|reason| fault(&reason))?, event.now));
                summary.steps += 1;
                on_step(line, &event, &effects);
            }
        }
        last_whole = line;
    }
    match (torn, run) {
        (Some((fault, _, true)), _) | (Some((fault, ..)), None) => Err(fault),
        (None, None) => Err(Fault { line: 1, reason: "the journal is empty".into() }),
        (torn, Some((process, _))) => {
            summary.cuts.extend((torn.is_some() || !process.stopping).then_some(last_whole));
            Ok(summary)
        }
    }
}

fn check_step(before: &Process, clock: Millis, event: &Event, recorded: &[Effect]) -> Result<Process, String> {
    if event.now < clock {
        return Err("time runs backwards".into());
    }
    let (after, effects) = transition(before.clone(), event.clone());
    if effects != recorded {
        return Err(format!("it records {recorded:?}, but the rules give {effects:?}"));
    }
    match (Observed { before, event, after: &after, effects: &effects }).violation() {
        Some(property) => Err(format!("it breaks {}: {}", property.id, property.claim)),
        None => Ok(after),
    }
}
