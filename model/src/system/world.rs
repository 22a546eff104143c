//! The environment: requests that go through the interpreter's steps in any interleaving, effects
//! that finish in any order, a clock, and faults.

use std::sync::Arc;

use mcp_guide::machine::invariants::Observed;
use mcp_guide::machine::probe::Probe;
use mcp_guide::machine::replica::Row;
use mcp_guide::machine::tasks::Reply;
use mcp_guide::machine::*;
use mcp_guide::root::Form;
use serde::{Deserialize, Serialize};

use super::scenarios::{Fault, Op, Scenario, lane_of};
use super::setup::System;
use super::{coverage, watch};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    Start {
        lane: usize,
        op: Op,
    },
    Advance {
        lane: usize,
    },
    /// The request's next step goes wrong.
    Spoil {
        lane: usize,
        fault: Fault,
    },
    /// The oldest pending effect but `skip` ends.
    Complete {
        skip: usize,
        ok: bool,
    },
    Tick,
    FireTimer,
    ChangeFlags,
    Strike(Fault),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    /// Its id has been looked up.
    Arriving(Op, Named),
    Working(Op),
    /// It holds the claim, and does its I/O.
    Saving {
        root: u64,
    },
    Collecting,
    Sending,
    Finishing,
}

/// One of a client's requests after another. Lanes run at the same time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Lane {
    pub started: u8,
    pub stage: Option<Stage>,
    by_pwd: bool,
    /// It has lost a bind of `PWD`, and arrives once more. `spec/pwd.md` has its further tries.
    pub has_lost: bool,
    /// Where the request would save.
    admitted: Option<SessionKey>,
    /// On a replica: the row as this request last saw it.
    copy: Option<Arc<Row>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct World {
    pub process: Process,
    pub now: Millis,
    pub lanes: Vec<Lane>,
    /// The `session_id` that each client has been given.
    ids: Vec<Option<InteractionId>>,
    pub pending: Vec<Effect>,
    pub timer: Option<Millis>,
    pub has_probe_file: bool,
    flags: u8,
    /// One bit for each fault that has happened.
    pub faults: u16,
    pub deadlines: Vec<(RequestId, Millis)>,
    clock: Millis,
    pub broken: Option<Box<str>>,
}

pub enum Audience<'a> {
    Checker,
    /// Checks, and tells the story.
    Reader(&'a mut Vec<String>),
    /// The steps of a drain, which are not checked again.
    Nobody,
}

/// Ids come from a request's place in its script, so that the order of requests adds no states.
fn fresh(lane: usize, started: u8) -> u64 {
    100 * (lane as u64 + 1) + u64::from(started)
}

impl World {
    pub fn new(scenario: &Scenario) -> Self {
        let (lanes, ids) = (vec![Lane::default(); scenario.lanes.len()], vec![None; scenario.clients.len()]);
        let (now, pending, timer, has_probe_file, flags, faults, deadlines, clock, broken) = Default::default();
        Self {
            process: Process::new(scenario.rules),
            now,
            lanes,
            ids,
            pending,
            timer,
            has_probe_file,
            flags,
            faults,
            deadlines,
            clock,
            broken,
        }
    }

    pub fn actions(&self, scenario: &Scenario) -> Vec<Action> {
        let injected = (self.faults & !Fault::OBSERVED).count_ones();
        let may = |fault: &Fault| {
            scenario.faults.contains(fault) && injected < scenario.max_faults && self.faults & fault.bit() == 0
        };
        let mut actions = Vec::new();
        for (lane, (state, (client, script))) in self.lanes.iter().zip(&scenario.lanes).enumerate() {
            let Some(stage) = state.stage else {
                let is_possible = |op: &&Op| match op {
                    Op::Bind(..) | Op::ReadWithoutId => true,
                    Op::ReadAs(other) => self.ids[*other].is_some(),
                    Op::Probe { matches } => {
                        self.has_probe_file && (*matches || may(&Fault::WrongReply)) && self.ids[*client].is_some()
                    }
                    _ => self.ids[*client].is_some(),
                };
                let ops = script.get(usize::from(state.started)).into_iter().flatten();
                actions.extend(ops.filter(is_possible).map(|&op| Action::Start { lane, op }));
                continue;
            };
            actions.push(Action::Advance { lane });
            let faults: &[Fault] = match stage {
                Stage::Arriving(..) => &[],
                Stage::Working(_) | Stage::Collecting => &[Fault::Cancel, Fault::Crash],
                Stage::Saving { .. } => &[Fault::Cancel, Fault::Crash, Fault::Storage],
                Stage::Sending => &[Fault::Cancel, Fault::Crash, Fault::Send, Fault::Blank],
                Stage::Finishing => &[Fault::Crash],
            };
            actions.extend(faults.iter().filter(|fault| may(fault)).map(|&fault| Action::Spoil { lane, fault }));
        }
        for (skip, effect) in self.pending.iter().enumerate() {
            actions.push(Action::Complete { skip, ok: true });
            actions.extend(
                (has_outcome(effect) && may(&failure_of(effect))).then_some(Action::Complete { skip, ok: false }),
            );
        }
        let has_begun = !self.process.interactions.is_empty();
        actions.extend((self.now < scenario.ticks && has_begun).then_some(Action::Tick));
        actions.extend(self.timer.filter(|deadline| self.now >= *deadline).map(|_| Action::FireTimer));
        actions
            .extend((usize::from(self.flags) + 1 < scenario.flags.len() && has_begun).then_some(Action::ChangeFlags));
        actions.extend(
            [Fault::Close, Fault::Shutdown, Fault::StaleDisposal]
                .iter()
                .filter(|fault| may(fault))
                .map(|&fault| Action::Strike(fault)),
        );
        actions
    }

    fn note(&mut self, system: &System, fault: Fault) {
        if system.scenario.faults.contains(&fault) {
            self.faults |= fault.bit();
            system.coverage.note_faults(self.faults);
        }
    }

    pub fn act(&mut self, system: &System, action: Action, audience: &mut Audience<'_>) {
        let mut tell = |line: String| {
            if let Audience::Reader(story) = audience {
                story.push(line);
            }
        };
        match action {
            Action::Start { lane, op } => {
                self.lanes[lane].started += 1;
                if op == (Op::Probe { matches: false }) {
                    self.note(system, Fault::WrongReply);
                }
                // A replica sweeps on its own time, and reads the row when the request arrives.
                self.submit(system, Some(lane), Input::Sweep, audience);
                self.lanes[lane].stage = Some(Stage::Arriving(op, self.look_up(system, lane, op)));
                self.lanes[lane].copy = None;
            }
            Action::Advance { lane } => self.advance(system, lane, audience),
            Action::Spoil { lane, fault } => {
                let (step, next) = match fault {
                    Fault::Storage => (Some(Step::Abort), Some(Stage::Collecting)),
                    Fault::Send => (Some(Step::SendFailed), Some(Stage::Finishing)),
                    Fault::Blank => (Some(Step::Blank), Some(Stage::Collecting)),
                    Fault::Crash => (None, None),
                    _ => (None, Some(Stage::Finishing)),
                };
                if step.is_none() {
                    tell(format!(
                        "request {} {}",
                        lane + 1,
                        if next.is_some() { "is cancelled" } else { "is lost with its replica" }
                    ));
                }
                self.note(system, fault);
                step.and_then(|step| self.step(system, lane, step, audience));
                self.lanes[lane].stage = next;
                if next.is_none() {
                    // Its id is not used again, and so its lane ends here.
                    self.lanes[lane] = Lane { started: u8::MAX, ..Lane::default() };
                }
            }
            Action::Complete { skip, ok } => {
                let effect = self.pending.remove(skip);
                if !has_outcome(&effect) {
                    return self.perform(effect);
                }
                if !ok {
                    self.note(system, failure_of(&effect));
                }
                let input = if let Effect::Dispose(session) = effect {
                    Input::DisposalEnded { session, ok }
                } else {
                    Input::ProbeCreated { ok }
                };
                self.has_probe_file |= input == Input::ProbeCreated { ok: true };
                self.submit(system, None, input, audience);
            }
            Action::Tick => self.now += 1,
            Action::FireTimer => {
                self.timer = None;
                self.submit(system, None, Input::ProbeTimer, audience);
            }
            Action::ChangeFlags => {
                tell("a flag changes".into());
                self.flags += 1;
            }
            Action::Strike(fault) => {
                self.note(system, fault);
                let input = match fault {
                    Fault::Close => Input::Closed { connection: ConnectionId(1) },
                    Fault::Shutdown => Input::Shutdown,
                    _ => Input::DisposalEnded {
                        session: SessionKey { interaction: InteractionId(fresh(0, 1)), generation: Generation(0) },
                        ok: true,
                    },
                };
                self.submit(system, None, input, audience);
            }
        }
    }

    fn look_up(&self, system: &System, lane: usize, op: Op) -> Named {
        let (scenario, owner) = (&system.scenario, system.scenario.lanes[lane].0);
        let client = &scenario.clients[owner];
        let passed = match op {
            Op::ReadAs(other) => self.ids[other],
            Op::ReadWithoutId => None,
            _ => self.ids[owner].filter(|_| client.era == Era::Modern && !matches!(op, Op::Bind(..))),
        };
        let found = |id: InteractionId| {
            self.process
                .interactions
                .contains_key(&id)
                .then(|| (id, &scenario.clients[scenario.lanes[lane_of(id)].0].principal))
        };
        passed.map_or(Named::Nothing, |id| (system.core.named)(&client.principal, found(id)))
    }

    fn perform(&mut self, effect: Effect) {
        match effect {
            Effect::RemoveProbe => self.has_probe_file = false,
            Effect::StartProbeTimer(deadline) => self.timer = Some(deadline),
            _ => self.timer = None,
        }
    }

    /// The request's next step, as `runtime::Request` and the guide take it.
    pub fn advance(&mut self, system: &System, lane: usize, audience: &mut Audience<'_>) {
        let (scenario, request) = (&system.scenario, RequestId(lane as u64 + 1));
        let (owner, Some(stage)) = (scenario.lanes[lane].0, self.lanes[lane].stage) else { return };
        let (client, fresh) = (&scenario.clients[owner], fresh(lane, self.lanes[lane].started));
        let connection = if self.lanes[lane].by_pwd { Some(ConnectionId::PWD) } else { client.connection };
        let input = match stage {
            Stage::Arriving(op, named) => Input::Arrive {
                request,
                era: client.era,
                named,
                connection,
                needs_project: !matches!(op, Op::Bind(..)),
            },
            Stage::Working(Op::Bind(form, _)) => {
                Input::BeginBind { request, era: client.era, connection, form, fresh: InteractionId(fresh) }
            }
            Stage::Working(Op::Switch(form, _)) => Input::Request { request, step: Step::BeginSwitch { form } },
            Stage::Working(Op::Probe { matches }) => Input::ProbeReply { request, matches, is_padded: false },
            Stage::Working(Op::Reply { valid }) => {
                Input::Request { request, step: Step::Reply { reply: Reply::WorkflowState, valid } }
            }
            Stage::Working(_) | Stage::Collecting => Input::Request {
                request,
                step: Step::Collect {
                    extension: client.extension,
                    is_agent_host: false,
                    enabled: self.enabled(scenario),
                },
            },
            Stage::Saving { root } => Input::Request {
                request,
                step: Step::Commit {
                    binding: Binding { generation: Generation(fresh), root: root % 10, name: 7 + root / 10 },
                },
            },
            Stage::Sending => Input::Request { request, step: Step::Sent },
            Stage::Finishing => Input::Request { request, step: Step::Finish },
        };
        self.before_work(system, lane, &input);
        let answer = self.submit(system, Some(lane), input, audience);
        let state = &mut self.lanes[lane];
        state.stage = Some(match (stage, answer) {
            (Stage::Finishing, _) => return *state = Lane { started: state.started, ..Lane::default() },
            (Stage::Arriving(op, _), Some(Answer::Admitted(key))) => {
                state.admitted = Some(key);
                Stage::Working(op)
            }
            (Stage::Arriving(op @ Op::Bind(..), _), Some(Answer::Unbound)) => Stage::Working(op),
            (Stage::Working(Op::Bind(..)), Some(Answer::Refused(_))) if state.by_pwd && !state.has_lost => {
                state.has_lost = true;
                Stage::Arriving(Op::ReadWithoutId, Named::Nothing)
            }
            (Stage::Arriving(..), Some(Answer::BindPwd)) => {
                state.by_pwd = true;
                Stage::Working(Op::Bind(Form::Absolute, 9))
            }
            (Stage::Working(Op::Bind(_, root) | Op::Switch(_, root)), Some(Answer::Granted { .. })) => {
                Stage::Saving { root }
            }
            (_, Some(Answer::Published(key))) => {
                (state.admitted, self.ids[owner]) = (Some(key), Some(key.interaction));
                Stage::Collecting
            }
            (_, Some(Answer::Deliver { .. })) => Stage::Sending,
            (Stage::Arriving(..) | Stage::Sending, _) | (_, Some(Answer::NothingQueued) | None) => Stage::Finishing,
            _ => Stage::Collecting,
        });
    }

    pub fn enabled(&self, scenario: &Scenario) -> Vec<tasks::Enabled> {
        scenario.flags[usize::from(self.flags)].clone()
    }

    /// What can be seen only from the request's side.
    fn before_work(&mut self, system: &System, lane: usize, input: &Input) {
        if matches!((input, self.process.probe), (Input::ProbeReply { .. }, Probe::Awaiting { deadline, .. }) if self.now >= deadline)
        {
            self.note(system, Fault::LateReply);
        }
        if self.timer.is_some_and(|deadline| self.now >= deadline) {
            self.note(system, Fault::LateTimer);
        }
        let is_there = |key: SessionKey| {
            let it = self.process.interactions.get(&key.interaction);
            it.is_some_and(|it| {
                it.sessions()
                    .any(|session| it.key(session) == Some(key) && session.is_leased_by(RequestId(lane as u64 + 1)))
            })
        };
        if system.scenario.lease_timeout.is_none()
            && !self.lanes[lane].admitted.is_none_or(is_there)
            && system.wants("S5")
        {
            self.broken = Some("S5: a request saves to a Session that it no longer holds".into());
        }
    }

    fn step(&mut self, system: &System, lane: usize, step: Step, audience: &mut Audience<'_>) -> Option<Answer> {
        self.submit(system, Some(lane), Input::Request { request: RequestId(lane as u64 + 1), step }, audience)
    }

    /// One event through the core, as `runtime::shell` or `runtime::replicated` would put it.
    pub fn submit(
        &mut self,
        system: &System,
        lane: Option<usize>,
        input: Input,
        audience: &mut Audience<'_>,
    ) -> Option<Answer> {
        let (scenario, mut broken, mut idled) = (&system.scenario, None, false);
        let is_checked = !matches!(audience, Audience::Nobody);
        let mut core = |before: Process, event: Event| {
            if !is_checked {
                return (system.core.transition)(before, event);
            }
            let (after, effects) = (system.core.transition)(before.clone(), event.clone());
            let seen = Observed { before: &before, event: &event, after: &after, effects: &effects };
            broken = broken.take().or_else(|| watch::breach(system, lane, &seen));
            idled |= coverage::idles_out(&seen);
            if let Audience::Reader(story) = audience {
                story.extend(
                    (event.input != Input::Sweep || !effects.is_empty()).then(|| story::tell(&event, &effects)),
                );
            }
            (after, effects)
        };
        let effects = match scenario.terms() {
            None => {
                let effects;
                (self.process, effects) = core(
                    std::mem::replace(&mut self.process, Process::new(scenario.rules)),
                    Event { now: self.now, input },
                );
                effects
            }
            Some(terms) => {
                let stored = Row {
                    interaction: self.process.interactions.values().next().cloned(),
                    deadlines: self.deadlines.clone(),
                    clock: self.clock,
                };
                // The second replica's clock is a tick behind.
                let event = Event { now: self.now.saturating_sub(lane.map_or(0, |lane| lane as u64 % 2)), input };
                // A step that would change nothing in the request's copy is answered from it. Any
                // other loses its swap, and is taken again on the stored row.
                let copy = lane
                    .and_then(|lane| self.lanes[lane].copy.clone())
                    .filter(|copy| copy.interaction.is_some() && **copy != stored);
                let unchanged = copy
                    .map(|copy| {
                        (
                            (system.core.row)(&mut { system.core.transition }, (*copy).clone(), &terms, event.clone()),
                            copy,
                        )
                    })
                    .filter(|((row, _), copy)| *row == **copy);
                if let Some(((_, effects), _)) = unchanged {
                    effects
                } else {
                    let (row, effects) = (system.core.row)(&mut core, stored.clone(), &terms, event.clone());
                    broken = broken.or_else(|| {
                        is_checked.then(|| watch::row_breach(system, [&stored, &row], &event, &effects)).flatten()
                    });
                    lane.into_iter().for_each(|lane| self.lanes[lane].copy = Some(row.clone().into()));
                    (self.process, self.deadlines, self.clock) =
                        (Process::holding(scenario.rules, row.interaction), row.deadlines, row.clock);
                    effects.into_iter().filter(|effect| !matches!(effect, Effect::Dispose(_))).collect()
                }
            }
        };
        self.broken = self.broken.take().or(broken.map(String::into_boxed_str));
        if idled {
            self.note(system, Fault::Idle);
        }
        let mut answer = None;
        for effect in effects {
            match effect {
                Effect::Answer(given) => answer = Some(given),
                Effect::Dispose(_) | Effect::CreateProbe(_) => self.pending.push(effect),
                Effect::RemoveProbe | Effect::StartProbeTimer(_) | Effect::StopProbeTimer
                    if scenario.has_late_effects && is_checked =>
                {
                    self.pending.push(effect)
                }
                Effect::RemoveProbe | Effect::StartProbeTimer(_) | Effect::StopProbeTimer => self.perform(effect),
                Effect::LogEstablished(_) | Effect::Forget(_) | Effect::DiscardTaskData(..) => {}
            }
        }
        answer
    }
}

fn failure_of(effect: &Effect) -> Fault {
    if matches!(effect, Effect::Dispose(_)) { Fault::Disposal } else { Fault::ProbeFile }
}

pub fn has_outcome(effect: &Effect) -> bool {
    matches!(effect, Effect::Dispose(_) | Effect::CreateProbe(_))
}
