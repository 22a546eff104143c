//! Liveness: from every state, once faults stop, the system comes to rest with nothing left over.
//!
//! stateright's `eventually` passes on any path that loops, so it is not used. Each step of a drain
//! lowers a rank, which shows that it ends.

use mcp_guide::machine::delivery::Place;
use mcp_guide::machine::lifecycle::Phase;
use mcp_guide::machine::probe::Probe;
use mcp_guide::machine::switch::Claim;
use mcp_guide::machine::tasks::Topic;
use mcp_guide::machine::*;
use mcp_guide::root::Form;

use super::setup::System;
use super::world::{Action, Audience, Lane, Stage, World};

const REQUEST: RequestId = RequestId(99);

pub fn breach(system: &System, world: &World) -> Option<String> {
    if system.only.is_some_and(|only| !only.starts_with('L')) {
        return None;
    }
    let mut drain = Drain { system, world: world.clone() };
    let outcomes = [
        ("L4", drain.requests_end(), "a request never ends, or keeps a lease, claim or reservation"),
        ("L1", drain.disposals_end(), "an expiring Session is never disposed of"),
        ("L3", drain.queues_empty(), "a queued instruction is never sent"),
        ("L1", drain.switches_succeed(), "a valid switch is still refused"),
        ("L2", drain.probe_settles(), "the probe never settles, or leaves its file, instruction or timer"),
    ];
    outcomes
        .into_iter()
        .find(|(id, holds, _)| !holds && system.wants(id))
        .map(|(id, _, what)| format!("{id}: from here, with no more faults, {what}"))
}

struct Drain<'a> {
    system: &'a System,
    world: World,
}

/// The steps that a request has left, at most.
fn rank(lane: &Lane) -> usize {
    let step = match lane.stage {
        None => 0,
        Some(Stage::Finishing) => 1,
        Some(Stage::Sending) => 2,
        Some(Stage::Collecting) => 3,
        Some(Stage::Saving { .. }) => 4,
        Some(Stage::Working(_)) => 5,
        Some(Stage::Arriving(..)) => 6,
    };
    if step > 0 && !lane.has_lost { step + 6 } else { step }
}

impl Drain<'_> {
    fn submit(&mut self, input: Input) -> Option<Answer> {
        self.world.submit(self.system, None, input, &mut Audience::Nobody)
    }

    fn step(&mut self, step: Step) -> Option<Answer> {
        self.submit(Input::Request { request: REQUEST, step })
    }

    fn requests_end(&mut self) -> bool {
        for lane in 0..self.world.lanes.len() {
            while let before @ 1.. = rank(&self.world.lanes[lane]) {
                self.world.advance(self.system, lane, &mut Audience::Nobody);
                if rank(&self.world.lanes[lane]) >= before {
                    return false;
                }
            }
        }
        // What a dead replica held goes at its deadline.
        if let Some(last) = self.world.deadlines.iter().map(|(_, deadline)| *deadline).max() {
            self.world.now = self.world.now.max(last);
            self.submit(Input::Sweep);
        }
        let is_free = |session: &interaction::Session| {
            session.life.leases.is_empty()
                && session.queue.items.iter().all(|item| !matches!(item.place, Place::Reserved(_)))
        };
        self.world.process.index.requests.is_empty()
            && self.world.process.interactions.values().all(|it| it.claim == Claim::Free && it.sessions().all(is_free))
    }

    fn disposals_end(&mut self) -> bool {
        self.submit(Input::Sweep);
        let rank = |world: &World| {
            world.process.interactions.values().flat_map(|it| it.sessions()).count()
                + world.pending.iter().filter(|effect| !matches!(effect, Effect::Dispose(_))).count()
        };
        while !self.world.pending.is_empty() {
            let before = rank(&self.world);
            self.world.act(self.system, Action::Complete { skip: 0, ok: true }, &mut Audience::Nobody);
            if rank(&self.world) >= before {
                return false;
            }
        }
        self.world
            .process
            .interactions
            .values()
            .all(|it| !it.ended && it.sessions().all(|session| session.life.phase == Phase::Bound))
    }

    /// Makes one more request on each interaction, and tells whether `work` held in all.
    fn on_each(&mut self, mut work: impl FnMut(&mut Self, InteractionId) -> bool) -> bool {
        let all = Vec::from_iter(self.world.process.interactions.values().map(|it| (it.id, it.era)));
        all.into_iter().all(|(id, era)| {
            let arrive =
                Input::Arrive { request: REQUEST, era, named: Named::Id(id), connection: None, needs_project: true };
            let held = matches!(self.submit(arrive), Some(Answer::Admitted(_))) && work(self, id);
            self.step(Step::Finish);
            held
        })
    }

    fn queues_empty(&mut self) -> bool {
        let queued = |drain: &Self, id| {
            let session = drain.world.process.interactions.get(&id).and_then(|it| it.current.as_ref());
            session.map_or(0, |session| session.queue.items.iter().filter(|item| item.place == Place::Queued).count())
        };
        self.on_each(|drain, id| {
            // The first collection may start tasks. From then on each request must take one.
            let mut most = usize::MAX;
            while let left @ 1.. = queued(drain, id) {
                let collect = Step::Collect {
                    extension: false,
                    is_agent_host: false,
                    enabled: drain.world.enabled(&drain.system.scenario),
                };
                if matches!(drain.step(collect), Some(Answer::Deliver { .. })) {
                    drain.step(Step::Sent);
                }
                most = if most == usize::MAX { queued(drain, id) + 1 } else { left };
                if queued(drain, id) >= most {
                    return false;
                }
            }
            true
        })
    }

    /// On a copy, since a switch would end the probe.
    fn switches_succeed(&self) -> bool {
        Drain { system: self.system, world: self.world.clone() }.on_each(|drain, _| {
            drain.step(Step::BeginSwitch { form: Form::Absolute });
            matches!(
                drain.step(Step::Commit { binding: Binding { generation: Generation(1), root: 99, name: 99 } }),
                Some(Answer::Published(_))
            )
        })
    }

    fn probe_settles(&mut self) -> bool {
        if let Some(deadline) = self.world.timer {
            self.world.now = self.world.now.max(deadline);
            self.world.act(self.system, Action::FireTimer, &mut Audience::Nobody);
        }
        let World { process, timer, has_probe_file, .. } = &self.world;
        let has_instruction = process
            .interactions
            .values()
            .flat_map(|it| it.sessions())
            .any(|session| session.queue.item(Topic::Probe).is_some());
        matches!(process.probe, Probe::Unstarted | Probe::Shared | Probe::NotShared | Probe::Denied)
            && timer.is_none()
            && !has_probe_file
            && !has_instruction
    }
}
