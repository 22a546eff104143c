//! Reads receipts back: those of a path, and a tally for each rule.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;

use super::receipts::{How, Occasion, Receipt, Receipts};
use crate::repo::checkout::relative_to;
use crate::text::paths::below;

/// The receipts of the checkout that holds `place`, or with `is_narrow` only those at or below it; and the
/// number of lines that could not be read.
pub(crate) fn receipts_at(
    config_folder: &Path,
    place: &Path,
    is_narrow: bool,
    since: Option<Timestamp>,
) -> (Vec<Receipt>, usize) {
    let (mut found, mut unreadable, mut ways) = (Vec::new(), 0, BTreeMap::new());
    for line in Receipts::in_config_folder(config_folder).read() {
        let Some(receipt) = line else {
            unreadable += 1;
            continue;
        };
        let inside = ways.entry(receipt.root.clone()).or_insert_with(|| relative_to(Path::new(&receipt.root), place));
        let is_here =
            |inside: &String| !is_narrow || below(receipt.path.as_deref().unwrap_or_default(), inside).is_some();
        let is_recent = since.is_none_or(|since| receipt.time.parse().is_ok_and(|time: Timestamp| time >= since));
        if inside.as_ref().is_some_and(is_here) && is_recent {
            found.push(receipt);
        }
    }
    (found, unreadable)
}

#[derive(Default, Serialize)]
pub(crate) struct Tally {
    pub rule: String,
    /// A rule that came in parts counts once for each.
    pub sent: usize,
    pub bytes: usize,
    pub assumed: usize,
    pub writes: usize,
    pub unbriefed: usize,
}

/// The heaviest first. The `known` rules are listed even if they never fired.
pub(crate) fn tallies(known: Vec<String>, receipts: &[Receipt]) -> Vec<Tally> {
    let mut tallies = BTreeMap::from_iter(known.into_iter().map(|rule| (rule, Tally::default())));
    for (rule, receipt) in receipts.iter().filter_map(|receipt| Some((receipt.rule.clone()?, receipt))) {
        let tally = tallies.entry(rule).or_default();
        match (receipt.event, receipt.how) {
            (Occasion::Delivery, Some(How::Host)) => tally.assumed += 1,
            (Occasion::Delivery, _) => (tally.sent, tally.bytes) = (tally.sent + 1, tally.bytes + receipt.bytes),
            (Occasion::Pass | Occasion::Guardrail, _) => {}
            (Occasion::Write, how) => {
                tally.writes += 1;
                tally.unbriefed += usize::from(how == Some(How::Unbriefed));
            }
        }
    }
    let mut tallies = Vec::from_iter(tallies.into_iter().map(|(rule, tally)| Tally { rule, ..tally }));
    tallies.sort_by_key(|tally| std::cmp::Reverse((tally.bytes, tally.writes + tally.assumed)));
    tallies
}

/// A write that happened says all that its passing did.
pub(crate) fn without_confirmed_passes(receipts: &[Receipt]) -> Vec<&Receipt> {
    // From the end: for each file of each context, the time of the pass that the last write followed.
    let (mut kept, mut confirmed) = (Vec::new(), BTreeMap::new());
    for receipt in receipts.iter().rev() {
        let file = (&receipt.context, &receipt.root, &receipt.path);
        if receipt.event == Occasion::Write {
            confirmed.insert(file, None);
        }
        let pass = confirmed.get_mut(&file).filter(|_| receipt.event == Occasion::Pass);
        if pass.is_none_or(|time| *time.get_or_insert(&receipt.time) != &receipt.time) {
            kept.push(receipt);
        }
    }
    kept.reverse();
    kept
}

/// Keeps the receipts of these files, which are sorted, since the second at which their branch began.
/// Gives the files that no agent is known to have written.
pub(crate) fn keep_of_branch(receipts: &mut Vec<Receipt>, files: &[String], forked: i64) -> Vec<String> {
    receipts.retain(|receipt| {
        receipt.path.as_ref().is_some_and(|path| files.binary_search(path).is_ok())
            && receipt.time.parse().is_ok_and(|time: Timestamp| time.as_second() >= forked)
    });
    let writes = receipts.iter().filter(|receipt| receipt.event == Occasion::Write);
    let written = std::collections::BTreeSet::from_iter(writes.filter_map(|receipt| receipt.path.as_ref()));
    files.iter().filter(|file| !written.contains(file)).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn receipt(name: &str, event: Occasion) -> Receipt {
        let (rule, path, time) = (Some(name.into()), Some(name.into()), "2026-01-01T00:00:00Z".into());
        Receipt { rule, path, time, event, how: Some(How::Host), ..Receipt::default() }
    }

    #[test]
    fn of_rules_that_weigh_the_same_the_busiest_comes_first() {
        let events = [("a", Occasion::Write), ("b", Occasion::Delivery), ("b", Occasion::Delivery)];
        let found = tallies(Vec::new(), &events.map(|(name, event)| receipt(name, event)));
        assert_eq!(Vec::from_iter(found.iter().map(|it| &it.rule)), ["b", "a"]);
    }

    #[test]
    fn a_file_that_was_only_let_through_was_written_by_no_agent() {
        let mut receipts = vec![receipt("a", Occasion::Write), receipt("b", Occasion::Pass)];
        assert_eq!(keep_of_branch(&mut receipts, &["a".into(), "b".into()], 0), ["b"]);
    }
}
