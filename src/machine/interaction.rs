//! One interaction: its Sessions, their queues and tasks, and the claim. `spec/interaction.md`.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::mem;

use serde::{Deserialize, Serialize};

use super::delivery::{self, Queue};
use super::lifecycle::{self, Lifecycle, Phase};
use super::schedule::{self, Schedule};
use super::switch::{self, Claim};
use super::tasks::{Enabled, Reply, Topic};
use super::{
    Answer, Binding, ConnectionId, Effect, Era, Generation, InteractionId, Millis, Refusal, RequestId, Rules,
    SessionKey, Step,
};
use crate::root::Form;

/// The queue and the tasks belong to one Session, and go with it. [LIFE-8]
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Session {
    pub binding: Option<Binding>,
    pub life: Lifecycle,
    pub queue: Queue,
    pub schedule: Schedule,
}

impl Session {
    fn new(request: RequestId) -> Self {
        Self { binding: None, life: Lifecycle::new(request), queue: Queue::default(), schedule: Schedule::default() }
    }

    pub fn is_leased_by(&self, request: RequestId) -> bool {
        self.life.leases.contains(&request)
    }

    fn live(&mut self, event: lifecycle::Event) -> Vec<lifecycle::Effect> {
        let before = Lifecycle { phase: self.life.phase, leases: mem::take(&mut self.life.leases) };
        let (after, effects) = lifecycle::transition(before, event);
        self.life = after;
        effects
    }

    fn deliver(&mut self, event: delivery::Event) -> Vec<delivery::Effect> {
        let (queue, effects) = delivery::transition(mem::take(&mut self.queue), event);
        self.queue = queue;
        effects
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Interaction {
    pub id: InteractionId,
    pub era: Era,
    pub connection: Option<ConnectionId>,
    pub current: Option<Session>,
    /// The expiring Session is boxed because it is rare, and there may be very many interactions.
    pub outgoing: Option<Box<Session>>,
    pub claim: Claim,
    pub last_active: Millis,
    /// The interaction idled out, or its connection closed. It admits no request, even while `current` waits for
    /// `outgoing` to be disposed of. [LIFE-7]
    pub ended: bool,
}

impl Interaction {
    /// An unbound interaction, claimed by the request that is binding it.
    pub fn new(id: InteractionId, era: Era, connection: Option<ConnectionId>, request: RequestId, now: Millis) -> Self {
        Self {
            id,
            era,
            connection,
            current: Some(Session::new(request)),
            outgoing: None,
            claim: Claim::Held(request),
            last_active: now,
            ended: false,
        }
    }

    pub fn sessions(&self) -> impl Iterator<Item = &Session> {
        self.current.iter().chain(self.outgoing.as_deref())
    }

    pub fn key(&self, session: &Session) -> Option<SessionKey> {
        session.binding.map(|binding| SessionKey { interaction: self.id, generation: binding.generation })
    }

    /// When the idle clock started, if it is running. A request in flight stops it. [LIFE-6]
    pub fn idle_since(&self) -> Option<Millis> {
        let at_rest = !self.ended && self.sessions().all(|session| session.life.leases.is_empty());
        at_rest.then_some(self.last_active)
    }

    pub fn is_overdue(&self, now: Millis, rules: &Rules) -> bool {
        self.idle_since().is_some_and(|since| now.saturating_sub(since) >= rules.idle_timeout)
    }

    pub fn is_stalled(&self) -> bool {
        self.outgoing.as_ref().is_some_and(|session| session.life.phase == Phase::Stalled)
    }

    pub fn is_gone(&self) -> bool {
        self.current.is_none() && self.outgoing.is_none()
    }

    fn is_expiring(&self) -> bool {
        self.ended || self.outgoing.is_some()
    }
}

#[derive(Clone, Debug)]
pub struct Event<'a> {
    pub now: Millis,
    pub rules: &'a Rules,
    pub input: Input,
}

#[derive(Clone, Debug)]
pub enum Input {
    Admit {
        request: RequestId,
        era: Era,
    },
    Request {
        request: RequestId,
        step: Step,
        shared: bool,
    },
    Sweep,
    End,
    DisposalEnded {
        generation: Generation,
        ok: bool,
    },
    /// The probe's instruction is added to or taken from the current Session's queue.
    Probe(delivery::Event),
}

/// An effect for the interpreter, or news for the probe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Effect(Effect),
    Bound(SessionKey),
    ProbeDispatched,
    ProbeAbandoned(SessionKey),
}

#[must_use = "the caller must run every effect"]
pub fn transition(interaction: Interaction, event: Event<'_>) -> (Interaction, Vec<Output>) {
    let mut turn = InteractionStep { it: interaction, now: event.now, rules: event.rules, outputs: Vec::new() };
    match event.input {
        Input::Admit { request, era } => turn.admit(request, era),
        Input::Request { request, step, shared } => turn.step(request, step, shared),
        Input::Sweep => {
            turn.end_if_idle();
            turn.advance_outgoing(lifecycle::Event::Retry);
        }
        Input::End => turn.it.ended = true,
        Input::DisposalEnded { generation, ok } => {
            // A stale completion names another generation, and is harmless.
            if turn.it.outgoing.as_ref().and_then(|session| session.binding).is_some_and(|b| b.generation == generation)
            {
                turn.advance_outgoing(lifecycle::Event::DisposalEnded { ok });
            }
        }
        Input::Probe(event) => {
            if let Some(session) = &mut turn.it.current {
                session.deliver(event);
            }
        }
    }
    turn.settle();
    (turn.it, turn.outputs)
}

/// One transition in progress.
struct InteractionStep<'a> {
    it: Interaction,
    now: Millis,
    rules: &'a Rules,
    outputs: Vec<Output>,
}

impl InteractionStep<'_> {
    fn emit(&mut self, effect: Effect) {
        self.outputs.push(Output::Effect(effect));
    }

    fn answer(&mut self, answer: Answer) {
        self.emit(Effect::Answer(answer));
    }

    fn current_key(&self) -> Option<SessionKey> {
        self.it.key(self.it.current.as_ref()?)
    }

    /// The current Session, if this request works on it. A request left behind on the outgoing
    /// Session reaches no queue and no task. [LIFE-3] [SEND-5] [TASK-5]
    fn session_of(&mut self, request: RequestId) -> Option<&mut Session> {
        self.it.current.as_mut().filter(|session| session.is_leased_by(request) && session.binding.is_some())
    }

    fn claim(&mut self, event: switch::Event) -> Option<switch::Effect> {
        let (claim, effects) = switch::transition(self.it.claim, event);
        self.it.claim = claim;
        effects.first().copied()
    }

    fn end_if_idle(&mut self) {
        if self.it.is_overdue(self.now, self.rules) {
            self.it.ended = true;
        }
    }

    fn admit(&mut self, request: RequestId, era: Era) {
        // The era is checked first, so that a request of the other era can't even reset the idle clock. [ERA-2]
        if era != self.it.era {
            return self.answer(Answer::Refused(Refusal::InvalidSession));
        }
        // An overdue interaction is ended first, so that a late request can't revive it. [LIFE-6]
        self.end_if_idle();
        let open = self.it.current.as_mut().filter(|_| !self.it.ended);
        let admitted = open.is_some_and(|session| {
            session.live(lifecycle::Event::Admit(request)).contains(&lifecycle::Effect::Admitted)
        });
        match self.current_key().filter(|_| admitted) {
            Some(key) => self.answer(Answer::Admitted(key)),
            None => self.answer(Answer::Refused(Refusal::InvalidSession)),
        }
    }

    fn step(&mut self, request: RequestId, step: Step, shared: bool) {
        match step {
            Step::BeginSwitch { form } => self.begin_switch(request, form, shared),
            Step::Commit { binding } => self.commit(request, binding),
            Step::Abort => {
                self.claim(switch::Event::Abort { request });
            }
            Step::Reply { reply, valid } => self.reply(request, reply, valid),
            Step::Collect { extension, is_agent_host, enabled } => {
                self.collect(request, extension, is_agent_host, enabled)
            }
            Step::Sent => {
                let sent = delivery::Event::Sent {
                    request,
                    retry_at: delivery::retry_at(self.now, self.rules),
                    retries: self.rules.retries,
                };
                let effects = self.session_of(request).map(|session| session.deliver(sent)).unwrap_or_default();
                if effects.contains(&delivery::Effect::Dispatched(Topic::Probe)) {
                    self.outputs.push(Output::ProbeDispatched);
                }
            }
            Step::SendFailed => self.return_reservation(request),
            Step::Blank => self.withdraw_reservation(request),
            Step::Finish => self.finish(request),
        }
    }

    fn begin_switch(&mut self, request: RequestId, form: Form, shared: bool) {
        let expiring = self.it.is_expiring();
        let answer = if self.claim(switch::Event::Begin { request, expiring }) != Some(switch::Effect::Grant) {
            Answer::Refused(Refusal::SessionExpiring)
        } else if form == Form::Absolute || shared {
            Answer::Granted { shared }
        } else {
            // [PATH-1]
            self.claim(switch::Event::Abort { request });
            Answer::Refused(Refusal::NotShared)
        };
        self.answer(answer);
    }

    fn commit(&mut self, request: RequestId, binding: Binding) {
        let before = self.it.current.as_ref().and_then(|session| session.binding);
        let same = before.is_some_and(|before| (before.root, before.name) == (binding.root, binding.name));
        match self.claim(switch::Event::Commit { request, expiring: self.it.is_expiring(), same }) {
            Some(switch::Effect::Publish) => {}
            Some(switch::Effect::Keep) => return self.answer(Answer::Unchanged),
            Some(switch::Effect::Refuse | switch::Effect::Grant) | None => {
                return self.answer(Answer::Refused(Refusal::SessionExpiring));
            }
        }
        let key = SessionKey { interaction: self.it.id, generation: binding.generation };
        if before.is_some() {
            // The switching request moves to the new Session, so that it never holds up the
            // disposal of the old one, and a sequential client can switch again at once. [LIFE-4]
            self.retire_current();
            self.advance_outgoing(lifecycle::Event::Release(request));
        } else {
            // [LIFE-10]
            self.emit(Effect::LogEstablished(key));
            self.outputs.push(Output::Bound(key));
        }
        // A binding is written once, on a fresh Session. [LIFE-1] [BIND-5]
        let session = self.it.current.get_or_insert_with(|| Session::new(request));
        session.binding = Some(binding);
        session.live(lifecycle::Event::Bind);
        self.answer(Answer::Published(key));
    }

    /// Runs the scheduler on this request's Session. Tells whether a reply was expected.
    fn schedule(&mut self, request: RequestId, event: schedule::Event) -> bool {
        let (Some(key), Some(session)) = (self.current_key(), self.session_of(request)) else {
            return false;
        };
        let (schedule, effects) = schedule::transition(mem::take(&mut session.schedule), event);
        session.schedule = schedule;
        let mut stopped = Vec::new();
        for effect in &effects {
            match *effect {
                schedule::Effect::Queue(topic) => drop(session.deliver(delivery::Event::Enqueue(topic))),
                schedule::Effect::Acknowledge(topic) => drop(session.deliver(delivery::Event::Acknowledge(topic))),
                schedule::Effect::Stopped(task) => {
                    for topic in task.topics() {
                        session.deliver(delivery::Event::Withdraw(*topic));
                    }
                    stopped.push(Output::Effect(Effect::DiscardTaskData(key, task)));
                }
                schedule::Effect::Expected => {}
            }
        }
        self.outputs.append(&mut stopped);
        effects.contains(&schedule::Effect::Expected)
    }

    fn reply(&mut self, request: RequestId, reply: Reply, valid: bool) {
        let expected =
            self.schedule(request, schedule::Event::Reply { reply, valid, now: self.now, delays: self.rules.delays });
        self.answer(if expected { Answer::Expected } else { Answer::Unasked });
    }

    fn collect(&mut self, request: RequestId, extension: bool, is_agent_host: bool, enabled: Vec<Enabled>) {
        let now = self.now;
        self.schedule(request, schedule::Event::Review { enabled, now, delays: self.rules.delays });
        let channel = delivery::channel(self.it.era, extension, is_agent_host || self.rules.inline_instructions);
        let carried = self
            .session_of(request)
            .and_then(|session| session.deliver(delivery::Event::Reserve { request, now }).pop());
        self.answer(match carried {
            Some(delivery::Effect::Carry { topic, earlier_sends }) => Answer::Deliver { topic, earlier_sends, channel },
            Some(delivery::Effect::Dispatched(_)) | None => Answer::NothingQueued,
        });
    }

    fn return_reservation(&mut self, request: RequestId) {
        if let Some(session) = self.session_of(request) {
            session.deliver(delivery::Event::Return { request });
        }
    }

    fn withdraw_reservation(&mut self, request: RequestId) {
        let (Some(key), Some(session)) = (self.current_key(), self.session_of(request)) else { return };
        let Some(topic) = session.queue.reserved_by(request).map(|item| item.topic) else { return };
        session.deliver(delivery::Event::Withdraw(topic));
        if topic == Topic::Probe {
            self.outputs.push(Output::ProbeAbandoned(key));
        }
    }

    /// Releases all that the request holds, so that a cancelled request leaves nothing behind.
    fn finish(&mut self, request: RequestId) {
        self.claim(switch::Event::Abort { request });
        self.return_reservation(request);
        if let Some(session) = &mut self.it.current {
            session.live(lifecycle::Event::Release(request));
        }
        self.advance_outgoing(lifecycle::Event::Release(request));
        self.it.last_active = self.now;
    }

    /// The one path into expiry, for switches and endings alike. [LIFE-3] [LIFE-7]
    fn retire_current(&mut self) {
        self.outputs.extend(self.current_key().map(Output::ProbeAbandoned));
        if let Some(mut session) = self.it.current.take() {
            session.deliver(delivery::Event::Expire);
            session.schedule = Schedule::default();
            self.it.outgoing = Some(Box::new(session));
            self.advance_outgoing(lifecycle::Event::Retire);
        }
    }

    fn advance_outgoing(&mut self, event: lifecycle::Event) {
        let key = self.it.outgoing.as_deref().and_then(|session| self.it.key(session));
        if let (Some(key), Some(session)) = (key, &mut self.it.outgoing)
            && session.live(event).contains(&lifecycle::Effect::Dispose)
        {
            self.emit(Effect::Dispose(key));
        }
    }

    /// Drops disposed Sessions, and retires an ended interaction's current Session once `outgoing` is free.
    fn settle(&mut self) {
        self.it.current.take_if(|session| session.life.phase == Phase::Disposed);
        self.it.outgoing.take_if(|session| session.life.phase == Phase::Disposed);
        if self.it.ended && self.it.outgoing.is_none() && self.current_key().is_some() {
            self.retire_current();
        }
    }
}
