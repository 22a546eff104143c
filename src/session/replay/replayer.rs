//! Follows the runs of one file after another.

use std::collections::HashSet;
use std::io::BufRead;

use super::join::Joined;
use super::lines::{self, Fault, Line};
use super::steps::{checked, compare};
use crate::machine::replica::Terms;
use crate::machine::{Effect, Event, Input, Millis, Process, RequestId, Step};
use crate::session::evidence::Testimony;
use crate::session::journal::{JournalEntry, VERSION};
use crate::session::signing::PublicKey;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub runs: usize,
    pub steps: usize,
    /// The last line of each run that has no orderly end.
    pub cuts: Vec<usize>,
    pub last_hash: String,
}

#[derive(Default)]
pub struct Replayer {
    /// If any keys are given, each line must be signed by one of them.
    pub(crate) keys: Vec<PublicKey>,
    pub(crate) joined: Joined,
}

struct ReplayedRun {
    version: u32,
    process: Process,
    /// Only a replica's run has terms.
    terms: Option<Terms>,
    now: Millis,
    at_work: HashSet<RequestId>,
    has_ended: bool,
}

impl ReplayedRun {
    /// Whether the run lacks an orderly end. Format 1 has no end marker, so there a shutdown with
    /// no request at work counts as one.
    fn is_cut(&self) -> bool {
        if self.version == 1 { !self.process.stopping || !self.at_work.is_empty() } else { !self.has_ended }
    }

    fn step(
        &mut self,
        joined: &mut Joined,
        event: &Event,
        recorded: &[Effect],
        evidence: &Testimony,
    ) -> Result<(), String> {
        if std::mem::replace(&mut self.has_ended, evidence.is_last) {
            return Err("it follows the last line of its run".into());
        }
        match (&self.terms, &evidence.row) {
            (Some(terms), Some(row)) => return joined.add(terms, row, event, recorded),
            (Some(_), None) if evidence.is_last => return compare(recorded, &[]),
            (Some(_), None) => return Err("it is a replica's, and has no row".into()),
            (None, _) if event.now < std::mem::replace(&mut self.now, event.now) => {
                return Err("time runs backwards".into());
            }
            (None, _) => {}
        }
        match event.input {
            Input::Arrive { request, .. } | Input::BeginBind { request, .. } => _ = self.at_work.insert(request),
            Input::Request { request, step: Step::Finish } => _ = self.at_work.remove(&request),
            _ => {}
        }
        let placeholder = Process::new(self.process.rules);
        let (effects, broken);
        (self.process, effects, broken) = checked(std::mem::replace(&mut self.process, placeholder), event.clone());
        compare(recorded, &effects).and(broken.map_or(Ok(()), Err))?;
        match self.at_work.iter().filter(|_| self.has_ended).min() {
            Some(request) => Err(format!("the run ends here, but request {} never does", request.0)),
            None => Ok(()),
        }
    }
}

impl Replayer {
    /// Replays a file. Passes each valid line to `see`, and stops at the first invalid line.
    pub fn file(&mut self, input: impl BufRead, mut see: impl FnMut(&Line<'_>)) -> Result<Summary, Fault> {
        let (mut summary, mut run, mut last_line) = (Summary::default(), None::<ReplayedRun>, 0);
        let is_torn = lines::read(input, &self.keys, |line| {
            match &line.entry {
                &JournalEntry::Start { version: version @ 1..=VERSION, rules, .. } => {
                    let terms = line
                        .evidence
                        .run
                        .as_ref()
                        .and_then(|run| run.lease_timeout)
                        .map(|lease_timeout| Terms { rules, lease_timeout });
                    let next = ReplayedRun {
                        version,
                        process: Process::new(rules),
                        terms,
                        now: 0,
                        at_work: HashSet::new(),
                        has_ended: false,
                    };
                    summary.cuts.extend(run.replace(next).filter(ReplayedRun::is_cut).map(|_| last_line));
                    summary.runs += 1;
                }
                JournalEntry::Start { version, .. } => {
                    return Err(format!(
                        "it starts a journal of version {version}, and this build reads up to {VERSION}"
                    ));
                }
                JournalEntry::Step { event, effects } => {
                    run.as_mut().ok_or("the line that starts this run is missing")?.step(
                        &mut self.joined,
                        event,
                        effects,
                        &line.evidence,
                    )?;
                    summary.steps += 1;
                }
            }
            line.hash.clone_into(&mut summary.last_hash);
            last_line = line.number;
            see(&line);
            Ok(())
        })?;
        summary.cuts.extend((is_torn || run.is_some_and(|run| run.is_cut())).then_some(last_line));
        Ok(summary)
    }
}
