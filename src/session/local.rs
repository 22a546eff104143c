//! Interactions kept in this process's memory, and the effects that they have on the real world.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use uuid::Uuid;

use super::bound::BoundSession;
use super::journal::Journal;
use super::probe_file::ProbeFile;
use super::request::{Interactions, Ledger, NoSeat, Visitor};
use super::shell::{Core, Shell, World};
use crate::machine::access::Principal;
use crate::machine::seats::{self, Seats};
use crate::machine::{
    Answer, Binding, ConnectionId, Effect, Era, Event, Input, InteractionId, Millis, Process, Rules, SessionKey,
};
use crate::os::lock;

/// `EX_SOFTWARE`.
const HALTED: i32 = 70;

/// What a test must control and a client can't: time, and how a disposal ends.
pub trait Machinery: Send + Sync {
    fn now(&self) -> Millis;

    fn dispose(&self) -> Result<(), String> {
        Ok(())
    }
    /// Returns true to promise to ring the alarm at the deadline or later, if it still exists.
    /// Otherwise a thread rings it.
    fn set_alarm(&self, _deadline: Millis, _alarm: Weak<Alarm>) -> bool {
        false
    }
}

pub(crate) type Alarm = dyn Fn() + Send + Sync;

pub(crate) struct SystemMachinery(Instant);

impl Default for SystemMachinery {
    fn default() -> Self {
        Self(Instant::now())
    }
}

impl Machinery for SystemMachinery {
    fn now(&self) -> Millis {
        self.0.elapsed().as_millis().try_into().unwrap_or(Millis::MAX)
    }
}

pub(crate) struct Local {
    shell: Shell<Effects>,
    counter: AtomicU64,
    /// Makes the hashes of roots and names useless to a reader of the journal.
    salt: RandomState,
}

struct Effects {
    this: Weak<Local>,
    machinery: Arc<dyn Machinery>,
    journal: Option<Journal>,
    tables: Mutex<Tables>,
    probe: Mutex<Option<Arc<ProbeFile>>>,
    /// Dropping this value stops the probe's timer and ends its thread.
    probe_timer: Mutex<Option<(Arc<Alarm>, Sender<()>)>>,
}

#[derive(Default)]
struct Tables {
    handles: HashMap<Uuid, (InteractionId, Arc<Principal>)>,
    seats: HashMap<Arc<Principal>, Seats>,
    seated: HashMap<InteractionId, Arc<Principal>>,
    ids: HashMap<InteractionId, Uuid>,
    sessions: HashMap<SessionKey, Arc<BoundSession>>,
    /// The visitor of each first bind is kept here until the bind is logged.
    newcomers: HashMap<SessionKey, Visitor>,
}

impl Tables {
    /// Runs the `seats` machine for a caller, and returns whether a seat was granted.
    fn count(&mut self, caller: &Arc<Principal>, event: seats::Event) -> bool {
        let (seats, effects) = seats::transition(self.seats.remove(caller).unwrap_or_default(), event);
        self.seats.extend((seats != Seats::default()).then(|| (caller.clone(), seats)));
        effects.contains(&seats::Effect::Grant)
    }

    fn unseat(&mut self, interaction: InteractionId) {
        if let Some(caller) = self.seated.remove(&interaction) {
            self.count(&caller, seats::Event::Leave);
        }
    }
}

impl Local {
    /// The names of the tables that are not empty.
    #[cfg(test)]
    pub(crate) fn leftovers(&self) -> Vec<&'static str> {
        let (world, has_interactions) = (&self.shell.world, self.inspect(|process| !process.interactions.is_empty()));
        let Tables { handles, seats, seated, ids, sessions, newcomers } = &*self.tables();
        let sizes = [handles.len(), seats.len(), seated.len(), ids.len(), sessions.len(), newcomers.len()];
        let tables =
            ["handles", "seats", "seated", "ids", "sessions", "newcomers"].into_iter().zip(sizes.map(|size| size > 0));
        let others = [
            ("interactions", has_interactions),
            ("probe", lock(&world.probe).is_some()),
            ("timer", lock(&world.probe_timer).is_some()),
        ];
        tables.chain(others).filter(|(_, is_left)| *is_left).map(|(name, _)| name).collect()
    }

    pub(crate) fn new(rules: Rules, machinery: Arc<dyn Machinery>, journal: Option<Journal>) -> Arc<Self> {
        Arc::new_cyclic(|this| {
            let effects = Effects {
                this: this.clone(),
                machinery,
                journal,
                tables: Mutex::default(),
                probe: Mutex::default(),
                probe_timer: Mutex::default(),
            };
            Self { shell: Shell::new(rules, effects), counter: AtomicU64::new(1), salt: RandomState::new() }
        })
    }

    pub(crate) fn inspect<T>(&self, look: impl FnOnce(&Process) -> T) -> T {
        self.shell.inspect(look)
    }

    fn tables(&self) -> std::sync::MutexGuard<'_, Tables> {
        lock(&self.shell.world.tables)
    }
}

impl World for Effects {
    fn now(&self) -> Millis {
        self.machinery.now()
    }

    fn record(&self, event: &Event, effects: &[Effect]) {
        if let Some(journal) = &self.journal {
            journal.append(event, effects);
        }
    }

    fn halt(&self) -> ! {
        *lock(&self.probe) = None;
        tracing::error!("a rule about Sessions has panicked, so the server stops");
        std::process::exit(HALTED)
    }

    fn perform(&self, effect: Effect) -> Option<Input> {
        let session = |key| lock(&self.tables).sessions.get(&key).cloned();
        match effect {
            Effect::Answer(_) => {}
            Effect::LogEstablished(key) => {
                let visitor = lock(&self.tables).newcomers.remove(&key)?;
                visitor.log_established();
            }
            Effect::Dispose(key) => {
                let outcome = self.machinery.dispose();
                match &outcome {
                    Ok(()) => drop(lock(&self.tables).sessions.remove(&key)),
                    // [LIFE-5]
                    Err(reason) => {
                        tracing::warn!(reason, "an expiring Session was not disposed of, and will be tried again")
                    }
                }
                return Some(Input::DisposalEnded { session: key, ok: outcome.is_ok() });
            }
            Effect::Forget(interaction) => {
                let mut tables = lock(&self.tables);
                tables.unseat(interaction);
                let id = tables.ids.remove(&interaction)?;
                tables.handles.remove(&id);
            }
            Effect::DiscardTaskData(key, task) => session(key)?.discard_task_data(task),
            Effect::CreateProbe(key) => {
                let probe = session(key).and_then(|session| ProbeFile::create(&session.root).ok());
                let ok = probe.is_some();
                *lock(&self.probe) = probe.map(Arc::new);
                return Some(Input::ProbeCreated { ok });
            }
            Effect::RemoveProbe => *lock(&self.probe) = None,
            Effect::StartProbeTimer(deadline) => self.start_probe_timer(deadline),
            Effect::StopProbeTimer => *lock(&self.probe_timer) = None,
        }
        None
    }
}

impl Effects {
    fn start_probe_timer(&self, deadline: Millis) {
        let ((stop, stopped), this, machinery) = (mpsc::channel(), self.this.clone(), self.machinery.clone());
        let ring: Arc<Alarm> =
            Arc::new(move || this.upgrade().into_iter().for_each(|local| _ = local.submit(Input::ProbeTimer)));
        let alarm = Arc::downgrade(&ring);
        *lock(&self.probe_timer) = Some((ring, stop));
        if machinery.set_alarm(deadline, alarm.clone()) {
            return;
        }
        let timer = std::thread::Builder::new().name("probe timer".into()).spawn(move || {
            while let Some(left) = deadline.checked_sub(machinery.now()).filter(|left| *left > 0) {
                if stopped.recv_timeout(Duration::from_millis(left)) != Err(RecvTimeoutError::Timeout) {
                    return;
                }
            }
            alarm.upgrade().into_iter().for_each(|ring| ring());
        });
        // The probe's deadline holds without the timer, but its file then stays until the owning Session ends.
        if let Err(error) = timer {
            tracing::warn!(%error, "the probe's timer did not start");
        }
    }
}

impl Visitor {
    /// The client's own words are written as quoted values, so they can't forge a line. [DOC-5]
    pub(crate) fn log_established(&self) {
        tracing::info!(
            revision = self.revision,
            client = self.client_name,
            version = self.client_version,
            "interaction established"
        );
    }
}

impl Core for Local {
    fn submit(&self, input: Input) -> Option<Answer> {
        // An answer that the journal lacks must not be acted on.
        self.shell.submit(input).filter(|_| self.outage().is_none())
    }
}

impl Interactions for Local {
    fn visit(&self, _: &Visitor, visit: &mut dyn FnMut(&dyn Ledger)) {
        visit(self);
    }

    fn is_in_memory(&self) -> bool {
        true
    }

    fn close(&self, connection: ConnectionId) {
        self.submit(Input::Closed { connection });
    }

    fn shutdown(&self) {
        self.submit(Input::Shutdown);
    }

    fn may_bind_unasked(&self) -> bool {
        self.inspect(|process| {
            let bound = |id: &InteractionId| process.watched(*id, Era::Modern, self.shell.world.now());
            process.rules.use_pwd && process.index.connections.get(&ConnectionId::PWD).and_then(bound).is_none()
        })
    }
}

impl Ledger for Local {
    fn fresh(&self) -> u64 {
        self.counter.fetch_add(1, Ordering::Relaxed)
    }

    fn find(&self, session_id: &str) -> Option<(InteractionId, Arc<Principal>)> {
        self.tables().handles.get(&Uuid::try_parse(session_id).ok()?).cloned()
    }

    fn held_by(&self, principal: &Principal) -> usize {
        self.tables().seats.get(principal).map_or(0, |seats| seats.held)
    }

    fn begin_bind(&self, begin: Input, caller: &Arc<Principal>, limit: usize) -> Result<Option<Answer>, NoSeat> {
        let Input::BeginBind { fresh, .. } = begin else { return Ok(self.submit(begin)) };
        let mut tables = self.tables();
        tables
            .count(caller, seats::Event::Take { limit })
            .then(|| tables.seated.insert(fresh, caller.clone()))
            .ok_or(NoSeat)?;
        drop(tables);
        let answer = self.submit(begin);
        // A refused bind frees its seat here. Any other bind made an interaction, which frees the
        // seat when it is forgotten.
        if matches!(answer, Some(Answer::Refused(_))) {
            self.tables().unseat(fresh);
        }
        Ok(answer)
    }

    fn journal(&self) -> Option<&Journal> {
        self.shell.world.journal.as_ref()
    }

    fn watched(&self, id: InteractionId, era: Era) -> Option<SessionKey> {
        self.inspect(|process| process.watched(id, era, self.shell.world.now()))
    }

    fn may_read_root(&self) -> bool {
        self.inspect(Process::may_read_root)
    }

    fn session(&self, key: SessionKey) -> Option<Arc<BoundSession>> {
        self.tables().sessions.get(&key).cloned()
    }

    fn stage(&self, key: SessionKey, session: Arc<BoundSession>, visitor: Option<&Visitor>) -> Binding {
        let binding = Binding {
            generation: key.generation,
            root: self.salt.hash_one(&session.root),
            name: self.salt.hash_one(&session.identity.name),
        };
        let mut tables = self.tables();
        if let (Some(visitor), Ok(id)) = (visitor, Uuid::try_parse(&session.id)) {
            tables.handles.insert(id, (key.interaction, visitor.principal.clone()));
            tables.ids.insert(key.interaction, id);
            tables.newcomers.insert(key, visitor.clone());
        }
        tables.sessions.insert(key, session);
        binding
    }

    fn unstage(&self, key: SessionKey) {
        let mut tables = self.tables();
        tables.sessions.remove(&key);
        tables.newcomers.remove(&key);
    }

    fn probe(&self) -> Option<Arc<ProbeFile>> {
        lock(&self.shell.world.probe).clone()
    }

    fn outage(&self) -> Option<String> {
        self.shell.world.journal.as_ref()?.failure()
    }
}
