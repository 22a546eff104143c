//! Interactions kept in PostgreSQL. Each event reads the row, runs `replica::transition` and writes
//! the row back by compare-and-swap, so any replica can serve any request. [TEAM-5]

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::shell::Core;
use super::{Interactions, Ledger, Session, Visitor};
use crate::machine::access::Principal;
use crate::machine::replica::{self, Row, Terms};
use crate::machine::tasks::Task;
use crate::machine::{
    Answer, Binding, ConnectionId, Effect, Era, Event, Input, InteractionId, Millis, Process, SessionKey, Step,
};
use crate::os;
use crate::root::{Identity, Root, sha256_hex, sha256_u64};
use crate::store::StoreError;
use crate::store::postgres::Database;
use crate::store::postgres::interactions::{By, Record};

/// Each lost swap means that another request won one.
const MAX_SWAPS: usize = 200;
const SWEEP_BATCH: i64 = 256;
const MAX_SWEEP_BATCHES: usize = 100;

pub struct Replicated {
    pub database: Arc<Database>,
    pub terms: Terms,
}

/// The `state` column.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct State {
    row: Row,
    /// By generation.
    texts: BTreeMap<u64, Text>,
}

/// A Session's text, without its public id.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Text {
    root: String,
    name: String,
    task_data: BTreeMap<Task, Value>,
}

impl Text {
    fn of(session: &Session) -> Self {
        Self {
            root: session.root.as_str().into(),
            name: session.identity.name.clone(),
            task_data: session.all_task_data(),
        }
    }
}

pub fn now() -> Millis {
    (os::unix_seconds(SystemTime::now()) * 1000.0) as Millis
}

impl Replicated {
    fn open<'a>(&'a self, principal: &'a Principal) -> Visit<'a> {
        Visit { store: self, principal, seen: RefCell::default() }
    }

    /// Expires what is idle and releases what dead replicas held, where no request comes to do it.
    pub fn sweep(&self) -> Result<(), StoreError> {
        let nobody = Principal::default();
        for _ in 0..MAX_SWEEP_BATCHES {
            let due = self.database.due_interactions(now(), SWEEP_BATCH)?;
            if due.is_empty() {
                break;
            }
            for record in due {
                let visit = self.open(&nobody);
                visit.seen.borrow_mut().adopt(Some(record))?;
                visit.submit(Input::Sweep);
                visit.outage().map_or(Ok(()), |reason| Err(StoreError::Unavailable(reason)))?;
            }
        }
        self.database.forget_handshakes(now().saturating_sub(self.terms.rules.idle_timeout))
    }
}

impl Interactions for Replicated {
    fn visit(&self, visitor: &Visitor, visit: &mut dyn FnMut(&dyn Ledger)) {
        visit(&self.open(&visitor.principal));
    }

    fn is_in_memory(&self) -> bool {
        false
    }

    fn close(&self, connection: ConnectionId) {
        self.open(&Principal::default()).submit(Input::Closed { connection });
    }

    /// The interactions live on, for the other replicas.
    fn shutdown(&self) {}
}

/// One request's view of its row.
struct Visit<'a> {
    store: &'a Replicated,
    principal: &'a Principal,
    seen: RefCell<Seen>,
}

#[derive(Default)]
struct Seen {
    record: Option<Record>,
    state: State,
    revision: Option<u64>,
    /// Known only if the request passed it.
    session_id: String,
    /// The Session that the request works on, and its text as last stored.
    lent: Option<(SessionKey, Arc<Session>, Text)>,
    staged: Option<(SessionKey, Arc<Session>, Option<Visitor>)>,
    /// `Sent` has no answer and `Finish` follows it, so the two share a write.
    deferred: Vec<Input>,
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
    fn advanced(&self, inputs: &[Input], terms: &Terms) -> (State, Vec<Effect>) {
        let (State { mut row, mut texts }, mut effects) = (self.state.clone(), Vec::new());
        for input in inputs {
            let caused;
            (row, caused) = replica::transition(row, terms, Event { now: now(), input: input.clone() });
            effects.extend(caused);
        }
        texts.extend(self.staged.iter().map(|(key, session, _)| (key.generation.0, Text::of(session))));
        // Only what this request changed is written, since others may have changed the rest.
        if let Some((key, session, before)) = &self.lent
            && let Some(text) = texts.get_mut(&key.generation.0)
        {
            text.task_data.extend(
                session.all_task_data().into_iter().filter(|(task, data)| before.task_data.get(task) != Some(data)),
            );
        }
        for effect in &effects {
            if let Effect::DiscardTaskData(key, task) = effect {
                texts.get_mut(&key.generation.0).map(|text| text.task_data.remove(task));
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
                // These were part of the write, and HTTP has no probe.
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
        self.lent = working.map(|(key, session)| (key, session.clone(), Text::of(&session)));
        answer
    }
}

impl Visit<'_> {
    fn load(&self, seen: &mut Seen, by: By<'_>) -> Result<(), StoreError> {
        let (record, revision) = self.store.database.find_interaction(by, &self.principal.tenant)?;
        seen.revision = Some(revision);
        seen.adopt(record)
    }

    /// After one failure the request does nothing more; its lease then runs out. [TEAM-8]
    fn attempt<T>(&self, work: impl FnOnce(&mut Seen) -> Result<T, StoreError>) -> Option<T> {
        let seen = &mut *self.seen.borrow_mut();
        if seen.outage.is_some() {
            return None;
        }
        work(seen).map_err(|error| seen.outage = Some(error.to_string())).ok()
    }

    fn apply(&self, seen: &mut Seen, input: Input) -> Result<Option<Answer>, StoreError> {
        let connection = match input {
            Input::Arrive { named: crate::machine::Named::Nothing, connection, .. }
            | Input::BeginBind { connection, .. } => connection,
            Input::Closed { connection } => Some(connection),
            _ => None,
        };
        if let Some(connection) = connection.filter(|_| seen.record.is_none()) {
            self.load(seen, By::Connection(connection.0))?;
        }
        let mut inputs = std::mem::take(&mut seen.deferred);
        inputs.push(input);
        for _ in 0..MAX_SWAPS {
            let (state, effects) = seen.advanced(&inputs, &self.store.terms);
            if state == seen.state || self.swap(seen, state)? {
                return Ok(seen.perform(&effects));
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
        let database = &self.store.database;
        let old = seen.record.clone().unwrap_or_else(|| Record { owner: self.principal.clone(), ..Record::default() });
        let Some(it) = &state.row.interaction else {
            return Ok(database.delete_interaction(&old)? && seen.adopt(None).is_ok());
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
            due: state.row.due(&self.store.terms.rules),
            state: serde_json::to_string(&state).map_err(|error| StoreError::Write(error.to_string()))?,
            ..old
        };
        let swapped = database.swap_interaction(&new)?;
        if swapped {
            (seen.record, seen.state) = (Some(Record { version: new.version + 1, ..new }), state);
        }
        Ok(swapped)
    }
}

impl Core for Visit<'_> {
    fn submit(&self, input: Input) -> Option<Answer> {
        if matches!(input, Input::Request { step: Step::Sent, .. }) {
            self.seen.borrow_mut().deferred.push(input);
            return None;
        }
        self.attempt(|seen| self.apply(seen, input))?
    }
}

impl Ledger for Visit<'_> {
    fn fresh(&self) -> u64 {
        os::random_number()
    }

    fn find(&self, session_id: &str) -> Option<(InteractionId, Arc<Principal>)> {
        self.attempt(|seen| {
            self.load(seen, By::IdHash(&sha256_hex(session_id.as_bytes())))?;
            session_id.clone_into(&mut seen.session_id);
            let found =
                seen.record.as_ref().map(|record| (InteractionId(record.handle), Arc::new(record.owner.clone())));
            // Another caller's row is never even written to.
            if found.as_ref().is_some_and(|(_, owner)| **owner != *self.principal) {
                seen.adopt(None)?;
            }
            Ok(found)
        })?
    }

    fn held_by(&self, principal: &Principal) -> usize {
        self.attempt(|_| self.store.database.count_interactions(principal)).unwrap_or(0)
    }

    fn watched(&self, id: InteractionId, era: Era) -> Option<SessionKey> {
        Process::holding(self.store.terms.rules, self.seen.borrow().state.row.interaction.clone()).watched(
            id,
            era,
            now(),
        )
    }

    fn may_read_root(&self) -> bool {
        Process::new(self.store.terms.rules).may_read_root()
    }

    fn revision(&self) -> Option<u64> {
        self.seen.borrow().revision
    }

    fn session(&self, key: SessionKey) -> Option<Arc<Session>> {
        let seen = &mut *self.seen.borrow_mut();
        let text = seen.state.texts.get(&key.generation.0)?.clone();
        let root = Root::parse(&text.root).ok()?;
        let session = Arc::new(Session::new(
            seen.session_id.clone(),
            root.clone(),
            Identity { name: text.name.clone(), ..Identity::of(&root) },
        ));
        text.task_data.iter().for_each(|(task, data)| session.change_task_data(*task, |held| held.clone_from(data)));
        seen.lent = Some((key, session.clone(), text));
        Some(session)
    }

    fn stage(&self, key: SessionKey, session: Arc<Session>, visitor: Option<&Visitor>) -> Binding {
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
