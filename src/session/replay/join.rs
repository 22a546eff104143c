//! Puts the steps of several replicas in order, by the versions of their rows. [AUDIT-5]

use std::collections::BTreeMap;

use super::steps::{checked, compare};
use crate::machine::replica::{self, Row, Terms};
use crate::machine::{Effect, Event};
use crate::root::sha256_u64;
use crate::session::evidence::RowStep;

#[derive(Default)]
pub(crate) struct Joined {
    /// By a row's handle and version.
    versions: BTreeMap<(u64, i64), RowVersion>,
}

#[derive(Default)]
struct RowVersion {
    digest: u64,
    /// Whether some step in the journals wrote this version.
    is_written: bool,
    has_requests: bool,
}

impl Joined {
    pub(crate) fn add(
        &mut self,
        terms: &Terms,
        step: &RowStep,
        event: &Event,
        recorded: &[Effect],
    ) -> Result<(), String> {
        let (mut row, mut effects, mut broken) = (step.before.clone(), Vec::new(), None);
        let mut core = |process, event| {
            let (process, effects, breach) = checked(process, event);
            broken = broken.take().or(breach);
            (process, effects)
        };
        for event in step.deferred.iter().chain([event]) {
            let caused;
            (row, caused) = replica::transition_by(&mut core, row, terms, event.clone());
            effects.extend(caused);
        }
        compare(recorded, &effects).and(broken.map_or(Ok(()), Err))?;
        if !step.is_write && row != step.before {
            return Err("it changes its row, and says that it wrote nothing".into());
        }
        let Some(handle) = step.handle else { return Ok(()) };
        self.see((handle, step.version), &step.before, false)?;
        if step.is_write { self.see((handle, step.version.saturating_add(1)), &row, true) } else { Ok(()) }
    }

    fn see(&mut self, key @ (handle, version): (u64, i64), row: &Row, is_written: bool) -> Result<(), String> {
        let digest = sha256_u64(&serde_json::to_vec(row).map_err(|error| error.to_string())?);
        let known = self.versions.entry(key).or_insert(RowVersion {
            digest,
            is_written: false,
            has_requests: !row.deadlines.is_empty(),
        });
        if known.digest != digest || (known.is_written && is_written) {
            return Err(format!("another line has another version {version} of interaction {handle}, or wrote it too"));
        }
        known.is_written |= is_written;
        Ok(())
    }

    pub(crate) fn interactions(&self) -> usize {
        self.versions.keys().map(|(handle, _)| handle).collect::<std::collections::BTreeSet<_>>().len()
    }

    /// What the files leave out: a write that none of them has, or the end of a request.
    pub(crate) fn gaps(&self) -> Vec<String> {
        let is_last = |(handle, version): (u64, i64)| {
            self.versions.range((handle, version)..=(handle, i64::MAX)).nth(1).is_none()
        };
        let gap = |(&key @ (handle, version), seen): (&(u64, i64), &RowVersion)| match version {
            1.. if !seen.is_written => {
                Some(format!("No file has the write of version {version} of interaction {handle}."))
            }
            _ if seen.has_requests && is_last(key) => {
                Some(format!("No file has the end of a request on interaction {handle}."))
            }
            _ => None,
        };
        self.versions.iter().filter_map(gap).collect()
    }
}
