//! One request's view of its row. Each event reads the row, runs `replica::transition` and writes the row
//! back by compare-and-swap. [TEAM-5]

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::bound::BoundSession;
use super::evidence::RowStep;
use super::journal::Journal;
use super::request::{Ledger, NoSeat, Visitor, has_seat};
use super::rows::Replica;
use super::shell::Core;
use crate::machine::access::Principal;
use crate::machine::replica::{self, Row, Terms};
use crate::machine::tasks::Task;
use crate::machine::writes::{self, Deferred};
use crate::machine::{Answer, Binding, Effect, Era, Event, Input, InteractionId, Named, Process, SessionKey};
use crate::root::{Identity, Root, sha256_hex, sha256_u64};
use crate::store::StoreError;
use crate::store::postgres::interactions::{By, Inserted, Record};

/// This bounds a step's tries at compare-and-swap. Each lost swap means that another request made progress.
const MAX_SWAPS: usize = 200;

/// The `state` column.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct State {
    row: Row,
    /// By generation.
    texts: BTreeMap<u64, VisitText>,
}

/// A Session's text, without its public id.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct VisitText {
    root: String,
    name: String,
    task_data: BTreeMap<Task, Value>,
}

impl VisitText {
    fn of(session: &BoundSession) -> Self {
        Self {
            root: session.root.as_str().into(),
            name: session.identity.name.clone(),
            task_data: session.all_task_data(),
        }
    }
}

pub(crate) struct RowVisit<'a> {
    replica: &'a Replica,
    principal: &'a Principal,
    seen: RefCell<Seen>,
}

#[derive(Default)]
struct Seen {
    record: Option<Record>,
    state: State,
    revision: Option<u64>,
    /// The row does not store the public id, so it is known only if the request passed it.
    session_id: String,
    /// The Session that the request works on, and its text as last stored.
    lent: Option<(SessionKey, Arc<BoundSession>, VisitText)>,
    staged: Option<(SessionKey, Arc<BoundSession>, Option<Visitor>)>,
    deferred: Deferred,
    /// During a bind, these hold the caller's limit on interactions, and whether that limit stopped the bind.
    seat_limit: Option<usize>,
    has_no_seat: bool,
    outage: Option<String>,
}

impl Seen {
    fn adopt(&mut self, record: Option<Record>) -> Result<(), StoreError> {
        let state = record.as_ref().map(|record| serde_json::from_str(&record.state)).transpose();
        self.state = state
            .map_err(|_| StoreError::Read("The interaction was stored by a later mcp-guide; try again.".into()))?
            .unwrap_or_default();
        self.record = record;
        Ok(())
    }

    /// The state after these inputs, with the Sessions' text kept in step.
    fn advanced(&self, events: &[Event], terms: &Terms) -> (State, Vec<Effect>) {
        let (State { mut row, mut texts }, mut effects) = (self.state.clone(), Vec::new());
        for event in events {
            let caused;
            (row, caused) = replica::transition(row, terms, event.clone());
            effects.extend(caused);
        }
        texts.extend(self.staged.iter().map(|(key, session, _)| (key.generation.0, VisitText::of(session))));
        for (generation, text) in &mut texts {
            let lent = self.lent.as_ref().filter(|(key, ..)| key.generation.0 == *generation);
            let mut own = lent.map(|(_, session, _)| session.all_task_data()).unwrap_or_default();
            for task in BTreeSet::from_iter(own.keys().chain(text.task_data.keys()).copied()) {
                let stops = |effect: &Effect| matches!(effect, Effect::DiscardTaskData(key, it) if key.generation.0 == *generation && *it == task);
                let read = lent.and_then(|(.., before)| before.task_data.get(&task));
                let data =
                    writes::merged(text.task_data.remove(&task), read, own.remove(&task), effects.iter().any(stops));
                text.task_data.extend(data.map(|data| (task, data)));
            }
        }
        let bindings = || row.interaction.iter().flat_map(|it| it.sessions()).filter_map(|session| session.binding);
        texts.retain(|generation, _| bindings().any(|binding| binding.generation.0 == *generation));
        (State { row, texts }, effects)
    }

    fn perform(&mut self, effects: &[Effect]) -> Option<Answer> {
        let mut answer = None;
        for effect in effects {
            match *effect {
                Effect::Answer(given) => answer = Some(given),
                Effect::LogEstablished(_) => {
                    self.staged.iter().flat_map(|(_, _, visitor)| visitor).for_each(Visitor::log_established)
                }
                Effect::DiscardTaskData(_, task) => {
                    self.lent.iter().for_each(|(_, session, _)| session.discard_task_data(task))
                }
                // Disposing and forgetting were part of the row's write, and HTTP has no probe.
                Effect::Dispose(_) | Effect::Forget(_) => {}
                Effect::CreateProbe(_) | Effect::RemoveProbe | Effect::StartProbeTimer(_) | Effect::StopProbeTimer => {}
            }
        }
        let published = self
            .staged
            .take()
            .filter(|(key, ..)| answer == Some(Answer::Published(*key)))
            .map(|(key, session, _)| (key, session));
        let working = published.or(self.lent.take().map(|(key, session, _)| (key, session)));
        self.lent = working.map(|(key, session)| (key, session.clone(), VisitText::of(&session)));
        answer
    }
}

impl<'a> RowVisit<'a> {
    pub(crate) fn new(replica: &'a Replica, principal: &'a Principal) -> Self {
        Self { replica, principal, seen: RefCell::default() }
    }

    /// Uses a row that a sweep has already read.
    pub(crate) fn adopt(&self, record: Record) -> Result<(), StoreError> {
        self.seen.borrow_mut().adopt(Some(record))
    }

    fn load(&self, seen: &mut Seen, by: By<'_>) -> Result<(), StoreError> {
        let (record, revision) = self.replica.rows.find(by, &self.principal.tenant)?;
        seen.revision = Some(revision);
        seen.adopt(record)
    }

    /// After one failure the request does nothing more; its lease then runs out. [TEAM-8]
    fn attempt<T>(&self, work: impl FnOnce(&mut Seen) -> Result<T, StoreError>) -> Option<T> {
        let seen = &mut *self.seen.borrow_mut();
        seen.outage = seen.outage.take().or_else(|| self.journal()?.failure());
        if seen.outage.is_some() {
            return None;
        }
        work(seen).map_err(|error| seen.outage = Some(error.to_string())).ok()
    }

    fn apply(&self, seen: &mut Seen, input: Input) -> Result<Option<Answer>, StoreError> {
        let connection = match input {
            Input::Arrive { named: Named::Nothing, connection, .. } | Input::BeginBind { connection, .. } => connection,
            Input::Closed { connection } => Some(connection),
            _ => None,
        };
        if let Some(connection) = connection.filter(|_| seen.record.is_none()) {
            self.load(seen, By::Connection(connection.0))?;
        }
        let inputs;
        (seen.deferred, inputs) = writes::transition(std::mem::take(&mut seen.deferred), input);
        for _ in 0..MAX_SWAPS {
            let events =
                Vec::from_iter(inputs.iter().map(|input| Event { now: self.replica.rows.now(), input: input.clone() }));
            let (state, effects) = seen.advanced(&events, &self.replica.terms);
            let step = self
                .journal()
                .map(|_| RowStep::of(seen.record.as_ref(), &seen.state.row, &state.row, state != seen.state));
            if state == seen.state || self.swap(seen, state)? {
                self.journal()
                    .zip(step)
                    .into_iter()
                    .for_each(|(journal, step)| journal.append_row(step, &events, &effects));
                // An answer that the journal lacks must not be acted on.
                return self
                    .journal()
                    .and_then(Journal::failure)
                    .map_or_else(|| Ok(seen.perform(&effects)), |it| Err(StoreError::Unavailable(it)));
            }
            if seen.has_no_seat {
                return Ok(None);
            }
            let again = seen
                .record
                .as_ref()
                .map(|record| By::Handle(record.handle))
                .or(connection.map(|connection| By::Connection(connection.0)));
            again.into_iter().try_for_each(|by| self.load(seen, by))?;
        }
        Err(StoreError::Unavailable("Too many requests are using this session_id at once; try again.".into()))
    }

    fn swap(&self, seen: &mut Seen, state: State) -> Result<bool, StoreError> {
        let rows = &self.replica.rows;
        let old = seen.record.clone().unwrap_or_else(|| Record { owner: self.principal.clone(), ..Record::default() });
        let Some(it) = &state.row.interaction else {
            return Ok(rows.delete(&old)? && seen.adopt(None).is_ok());
        };
        let minted = seen
            .staged
            .as_ref()
            .filter(|(_, _, visitor)| visitor.is_some())
            .map(|(_, session, _)| sha256_hex(session.id.as_bytes()));
        let new = Record {
            handle: it.id.0,
            id_hash: minted.or(old.id_hash),
            connection: it.connection.map(|connection| connection.0),
            due: state.row.due(&self.replica.terms.rules),
            state: serde_json::to_string(&state).map_err(|error| StoreError::Write(error.to_string()))?,
            ..old
        };
        let swapped = match new.version {
            0 => {
                let inserted = rows.insert(&new, &|held| seen.seat_limit.is_none_or(|limit| has_seat(held, limit)))?;
                seen.has_no_seat = inserted == Inserted::NoRoom;
                inserted == Inserted::Done
            }
            // Only a change to a Session's text waits for the disk. A database crash may lose a lease or a send, but
            // nothing that a client was told is saved.
            _ => rows.swap(&new, state.texts != seen.state.texts)?,
        };
        if swapped {
            (seen.record, seen.state) = (Some(Record { version: new.version + 1, ..new }), state);
        }
        Ok(swapped)
    }
}

impl Core for RowVisit<'_> {
    fn submit(&self, input: Input) -> Option<Answer> {
        self.attempt(|seen| self.apply(seen, input))?
    }
}

impl Ledger for RowVisit<'_> {
    fn fresh(&self) -> u64 {
        self.replica.rows.fresh()
    }

    fn find(&self, session_id: &str) -> Option<(InteractionId, Arc<Principal>)> {
        self.attempt(|seen| {
            self.load(seen, By::IdHash(&sha256_hex(session_id.as_bytes())))?;
            session_id.clone_into(&mut seen.session_id);
            let found =
                seen.record.as_ref().map(|record| (InteractionId(record.handle), Arc::new(record.owner.clone())));
            // Another caller's row is dropped from view, so that this request can never write to it.
            if found.as_ref().is_some_and(|(_, owner)| **owner != *self.principal) {
                seen.adopt(None)?;
            }
            Ok(found)
        })?
    }

    fn held_by(&self, principal: &Principal) -> usize {
        self.attempt(|_| self.replica.rows.count(principal)).unwrap_or(0)
    }

    /// Each row counts as a seat, so the caller's limit is checked when the row is inserted.
    fn begin_bind(&self, begin: Input, _: &Arc<Principal>, limit: usize) -> Result<Option<Answer>, NoSeat> {
        self.seen.borrow_mut().seat_limit = Some(limit);
        let answer = self.submit(begin);
        if std::mem::take(&mut self.seen.borrow_mut().has_no_seat) { Err(NoSeat) } else { Ok(answer) }
    }

    fn journal(&self) -> Option<&Journal> {
        self.replica.journal.as_ref()
    }

    fn watched(&self, id: InteractionId, era: Era) -> Option<SessionKey> {
        Process::holding(self.replica.terms.rules, self.seen.borrow().state.row.interaction.clone()).watched(
            id,
            era,
            self.replica.rows.now(),
        )
    }

    fn may_read_root(&self) -> bool {
        Process::new(self.replica.terms.rules).may_read_root()
    }

    fn revision(&self) -> Option<u64> {
        self.seen.borrow().revision
    }

    fn session(&self, key: SessionKey) -> Option<Arc<BoundSession>> {
        let seen = &mut *self.seen.borrow_mut();
        let text = seen.state.texts.get(&key.generation.0)?.clone();
        let root = Root::parse(&text.root).ok()?;
        let session = Arc::new(BoundSession::new(
            seen.session_id.clone(),
            root.clone(),
            Identity { name: text.name.clone(), ..Identity::of(&root) },
        ));
        text.task_data.iter().for_each(|(task, data)| session.change_task_data(*task, |held| held.clone_from(data)));
        seen.lent = Some((key, session.clone(), text));
        Some(session)
    }

    fn stage(&self, key: SessionKey, session: Arc<BoundSession>, visitor: Option<&Visitor>) -> Binding {
        let [root, name] = [session.root.as_str(), &session.identity.name].map(|text| sha256_u64(text.as_bytes()));
        self.seen.borrow_mut().staged = Some((key, session, visitor.cloned()));
        Binding { generation: key.generation, root, name }
    }

    fn unstage(&self, _: SessionKey) {
        self.seen.borrow_mut().staged = None;
    }

    fn outage(&self) -> Option<String> {
        self.seen.borrow().outage.clone()
    }
}
