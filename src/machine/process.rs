//! The whole process: routes each event to its interaction, and news between them and the probe.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;

use serde::Serialize;

use super::interaction::{self, Interaction, Output};
use super::probe::{self, Probe};
use super::tasks::Topic;
use super::{
    Answer, ConnectionId, Effect, Era, Event, Input, InteractionId, Millis, Named, Refusal, RequestId, Rules,
    SessionKey, Step, Transport, delivery,
};
use crate::root::Form;

/// A restart begins from [`Process::new`]: interactions are not kept. [LIFE-9]
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Process {
    pub rules: Rules,
    pub probe: Probe,
    pub stopping: bool,
    pub interactions: BTreeMap<InteractionId, Interaction>,
    pub index: Index,
}

/// These lookups are derived from the interactions, so that no event has to scan them all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Index {
    pub requests: BTreeMap<RequestId, InteractionId>,
    pub connections: BTreeMap<ConnectionId, InteractionId>,
    pub idle: BTreeSet<(Millis, InteractionId)>,
    pub stalled: BTreeSet<InteractionId>,
}

impl Index {
    fn note_clocks(&mut self, it: &Interaction) {
        self.idle.extend(it.idle_since().map(|since| (since, it.id)));
        self.stalled.extend(it.is_stalled().then_some(it.id));
    }
}

impl Process {
    pub fn new(rules: Rules) -> Self {
        Self { rules, probe: Probe::Unstarted, stopping: false, interactions: BTreeMap::new(), index: Index::default() }
    }

    /// A process that holds just this interaction, as a replica reads it from its row.
    pub fn holding(rules: Rules, interaction: Option<Interaction>) -> Self {
        let mut process = Self::new(rules);
        if let Some(it) = interaction {
            let leases = it.sessions().flat_map(|session| &session.life.leases);
            process.index.requests.extend(leases.map(|request| (*request, it.id)));
            process.index.connections.extend(it.connection.map(|connection| (connection, it.id)));
            process.index.note_clocks(&it);
            process.interactions.insert(it.id, it);
        }
        process
    }

    /// Whether files in a bound root may be read. It does not wait for the probe. [RULE-2]
    pub fn may_read_root(&self) -> bool {
        self.rules.transport != Transport::Http && self.probe != Probe::Denied
    }

    /// The Session that a subscription follows. Looking takes no lease and leaves the idle clock
    /// alone, and an expiring Session is never seen. [LIFE-3] [LIFE-8]
    pub fn watched(&self, id: InteractionId, era: Era, now: Millis) -> Option<SessionKey> {
        let it = self.interactions.get(&id).filter(|it| it.era == era && !it.ended)?;
        it.key(it.current.as_ref()?).filter(|_| !it.is_overdue(now, &self.rules))
    }

    pub fn interaction_of(&self, request: RequestId) -> Option<&Interaction> {
        self.interactions.get(self.index.requests.get(&request)?)
    }
}

/// The one function that the interpreter calls.
///
/// The interpreter's duties, which are also the assumptions of the models:
///
/// 1. Call it for one event at a time, with a `now` that never decreases.
/// 2. Give request ids, interaction ids and generations that are not in use.
/// 3. Raise `Sweep` before each `Arrive`, and `Finish` for each request, however it ends.
/// 4. Run every effect, and answer `Dispose` and `CreateProbe` with their event, once.
/// 5. Do as each [`Answer`] says: work and save only on the Session that it names, resolve a path
///    on this machine only if `shared`, and write an instruction only between `Deliver` and `Sent`.
/// 6. Say that a probe reply `matches` only for the exact secret.
/// 7. Give equal handles to equal roots and names, and to no others.
/// 8. Raise no `Collect` for a request that holds a reservation.
#[must_use = "the interpreter must run every effect"]
pub fn transition(process: Process, event: Event) -> (Process, Vec<Effect>) {
    let mut turn = ProcessStep { process, now: event.now, effects: Vec::new() };
    match event.input {
        Input::Sweep => turn.sweep(),
        Input::Arrive { request, era, named, connection, needs_project } => {
            turn.arrive(request, era, named, connection, needs_project)
        }
        Input::BeginBind { request, era, connection, form, fresh } => {
            turn.begin_bind(request, era, connection, form, fresh)
        }
        Input::Request { request, step } => turn.step(request, step),
        Input::ProbeReply { request, matches: true, .. } => turn.probe_reply(request, probe::Content::Secret),
        Input::ProbeReply { request, is_padded: true, .. } => turn.probe_reply(request, probe::Content::Padded),
        Input::ProbeReply { request, .. } => turn.probe_reply(request, probe::Content::Other),
        // [ERA-3]
        Input::Closed { connection } => {
            if let Some(&id) = turn.process.index.connections.get(&connection) {
                turn.route(id, interaction::Input::End);
            }
        }
        Input::DisposalEnded { session, ok } => {
            turn.route(session.interaction, interaction::Input::DisposalEnded { generation: session.generation, ok });
        }
        Input::ProbeCreated { ok } => turn.probe(probe::Event::Created { ok }),
        Input::ProbeTimer => turn.probe(probe::Event::Woke { now: event.now }),
        // Ending the probe's owner ends the probe. [PROBE-6]
        Input::Shutdown => {
            turn.process.stopping = true;
            for id in turn.process.interactions.keys().copied().collect::<Vec<_>>() {
                turn.route(id, interaction::Input::End);
            }
        }
    }
    (turn.process, turn.effects)
}

/// One transition in progress.
struct ProcessStep {
    process: Process,
    now: Millis,
    effects: Vec<Effect>,
}

impl ProcessStep {
    fn answer(&mut self, answer: Answer) {
        self.effects.push(Effect::Answer(answer));
    }

    fn shared(&self) -> bool {
        self.process.probe == Probe::Shared
    }

    /// [LIFE-5] [LIFE-6] [MCP-8]
    fn sweep(&mut self) {
        let Process { rules, index, .. } = &self.process;
        let idle = index.idle.iter().take_while(|(since, _)| self.now.saturating_sub(*since) >= rules.idle_timeout);
        let mut due: BTreeSet<_> = idle.map(|(_, id)| *id).take(rules.sweep_batch).collect();
        due.extend(index.stalled.iter().take(rules.sweep_batch));
        for id in due {
            self.route(id, interaction::Input::Sweep);
        }
    }

    fn arrive(
        &mut self,
        request: RequestId,
        era: Era,
        named: Named,
        connection: Option<ConnectionId>,
        needs_project: bool,
    ) {
        let rules = self.process.rules;
        // [BIND-6]
        let by_pwd = era == Era::Modern
            && needs_project
            && rules.use_pwd
            && rules.transport == Transport::Stdio
            && self.shared();
        let connection = match era {
            Era::Handshake => connection,
            // A modern client is known by its id alone. [ERA-4]
            Era::Modern => by_pwd.then_some(ConnectionId::PWD),
        };
        let (id, otherwise) = match named {
            // A passed id wins over the connection, with no fallback. [ERA-3] [ERA-6]
            Named::Id(id) => (Some(id), Answer::Refused(Refusal::InvalidSession)),
            Named::Unknown => (None, Answer::Refused(Refusal::InvalidSession)),
            Named::Nothing => (
                connection.and_then(|connection| self.process.index.connections.get(&connection).copied()),
                if by_pwd { Answer::BindPwd } else { Answer::Unbound },
            ),
        };
        match id.and_then(|id| self.route(id, interaction::Input::Admit { request, era })) {
            Some(Answer::Admitted(key)) => {
                self.process.index.requests.insert(request, key.interaction);
                self.answer(Answer::Admitted(key));
            }
            _ => self.answer(otherwise),
        }
    }

    fn begin_bind(
        &mut self,
        request: RequestId,
        era: Era,
        connection: Option<ConnectionId>,
        form: Form,
        fresh: InteractionId,
    ) {
        let connection = connection.filter(|connection| era == Era::Handshake || *connection == ConnectionId::PWD);
        if let Some(refusal) = self.bind_refusal(request, connection, form) {
            return self.answer(Answer::Refused(refusal));
        }
        self.process.index.requests.insert(request, fresh);
        self.process.index.connections.extend(connection.map(|connection| (connection, fresh)));
        self.process.interactions.insert(fresh, Interaction::new(fresh, era, connection, request, self.now));
        self.answer(Answer::Granted { shared: self.shared() });
    }

    fn bind_refusal(&self, request: RequestId, connection: Option<ConnectionId>, form: Form) -> Option<Refusal> {
        let process = &self.process;
        let on_connection = || process.interactions.get(process.index.connections.get(&connection?)?);
        match (process.interaction_of(request).or_else(on_connection), form) {
            // [LIFE-11]
            _ if process.stopping => Some(Refusal::ShuttingDown),
            // [LIFE-7]
            (Some(existing), _) if existing.ended => Some(Refusal::SessionExpiring),
            // The request or its connection already has an interaction. This also refuses the loser
            // of two racing first binds. [BIND-1]
            (Some(_), _) => Some(Refusal::AlreadyBound),
            // [BIND-2]
            (None, Form::Relative) => Some(Refusal::RelativeBind),
            // [PATH-1]
            (None, Form::Shorthand) if !self.shared() => Some(Refusal::NotShared),
            (None, Form::Absolute | Form::Shorthand) => {
                (process.interactions.len() >= process.rules.max_interactions).then_some(Refusal::TooManyInteractions)
            }
        }
    }

    fn step(&mut self, request: RequestId, step: Step) {
        let without_interaction = match step {
            // The request's lease has lapsed. The session id is still valid, so the client must
            // retry and not drop the id.
            Step::BeginSwitch { .. } | Step::Commit { .. } => Some(Answer::Refused(Refusal::SessionExpiring)),
            Step::Reply { .. } => Some(Answer::Unasked),
            Step::Collect { .. } => Some(Answer::NothingQueued),
            Step::Abort | Step::Sent | Step::SendFailed | Step::Blank | Step::Finish => None,
        };
        let requests = &mut self.process.index.requests;
        let id = if step == Step::Finish { requests.remove(&request) } else { requests.get(&request).copied() };
        let shared = self.shared();
        let answer = id.and_then(|id| self.route(id, interaction::Input::Request { request, step, shared }));
        self.effects.extend(answer.or(without_interaction).map(Effect::Answer));
    }

    fn probe_reply(&mut self, request: RequestId, content: probe::Content) {
        let before = self.process.probe;
        let interaction = self.process.interaction_of(request);
        // Only a request on the owner's current Session can answer. [PROBE-4]
        let session =
            interaction.and_then(|it| it.key(it.current.as_ref().filter(|session| session.is_leased_by(request))?));
        if let Some(session) = session {
            self.probe(probe::Event::Replied { session, content, now: self.now });
        }
        self.answer(if self.process.probe == before { Answer::Unasked } else { Answer::Expected });
    }

    /// Runs one interaction's transition, keeps the index in step, and returns its answer.
    fn route(&mut self, id: InteractionId, input: interaction::Input) -> Option<Answer> {
        let Process { rules, interactions, index, .. } = &mut self.process;
        let before = interactions.remove(&id)?;
        if let Some(since) = before.idle_since() {
            index.idle.remove(&(since, id));
        }
        index.stalled.remove(&id);
        let (after, outputs) = interaction::transition(before, interaction::Event { now: self.now, rules, input });
        let gone = after.is_gone();
        if gone {
            if let Some(connection) = after.connection {
                index.connections.remove(&connection);
            }
        } else {
            index.note_clocks(&after);
            interactions.insert(id, after);
        }
        let Rules { transport, probe_timeout, .. } = *rules;
        let mut answer = None;
        for output in outputs {
            match output {
                Output::Effect(Effect::Answer(given)) => answer = Some(given),
                Output::Effect(effect) => self.effects.push(effect),
                Output::Bound(session) => self.probe(probe::Event::Bound { session, transport }),
                Output::ProbeDispatched => {
                    self.probe(probe::Event::Dispatched { now: self.now, timeout: probe_timeout })
                }
                Output::ProbeAbandoned(session) => self.probe(probe::Event::Abandoned { session }),
            }
        }
        self.effects.extend(gone.then_some(Effect::Forget(id)));
        answer
    }

    fn probe(&mut self, event: probe::Event) {
        let (probe, effects) = probe::transition(self.process.probe, event);
        self.process.probe = probe;
        for effect in effects {
            match effect {
                probe::Effect::CreateFile(owner) => self.effects.push(Effect::CreateProbe(owner)),
                probe::Effect::RemoveFile => self.effects.push(Effect::RemoveProbe),
                probe::Effect::StartTimer(deadline) => self.effects.push(Effect::StartProbeTimer(deadline)),
                probe::Effect::StopTimer => self.effects.push(Effect::StopProbeTimer),
                probe::Effect::Enqueue(owner) => {
                    self.route(owner.interaction, interaction::Input::Probe(delivery::Event::Enqueue(Topic::Probe)));
                }
                probe::Effect::Withdraw(owner) => {
                    self.route(owner.interaction, interaction::Input::Probe(delivery::Event::Withdraw(Topic::Probe)));
                }
            }
        }
    }
}
