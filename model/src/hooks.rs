//! Hooks as concurrent processes around the shipped briefing machine, held to B1 to B4.
//!
//! Nothing here counts steps or faults, so the search ends at a fixed point. What keeps it finite is
//! that a turn's key is renamed: the machine only asks whether it equals the last one.

use std::collections::BTreeMap;

use mcp_guide::machine::briefing::{Briefing, Effect, Event, Limits, Part, Via, context_name, transition};
use mcp_guide::machine::offer::{Need, Offer, Owner};
use stateright::{Checker, Model, Property};

/// What is checked. The tests plant bugs by replacing a part.
#[derive(Clone, Copy)]
pub struct Core {
    pub transition: fn(Limits, Briefing, Event) -> (Briefing, Vec<Effect>),
    pub context_name: fn(&str, Option<&str>) -> String,
    pub takes_the_lock: bool,
    pub saves_before_printing: bool,
}

impl Core {
    pub const SHIPPED: Self = Self { transition, context_name, takes_the_lock: true, saves_before_printing: true };
}

#[derive(Clone, Copy)]
pub struct Scenario {
    pub name: &'static str,
    limits: Limits,
    contexts: usize,
    at_once: usize,
    calls: &'static [Call],
    has_kills: bool,
    has_edits: bool,
}

const TIGHT: Limits = Limits { refusals: 2, returns: 1, ..Limits::SHIPPED };
const ONE_HOOK: Scenario =
    Scenario { name: "", limits: TIGHT, contexts: 1, at_once: 1, calls: &[], has_kills: true, has_edits: true };

pub const SCENARIOS: [Scenario; 4] = [
    Scenario { name: "concurrent", at_once: 2, calls: &[Call::Read, Call::Write(File::Small)], ..ONE_HOOK },
    Scenario {
        name: "whole run",
        calls: &[Call::Start, Call::Read, Call::Write(File::Large), Call::Shell, Call::Stop],
        has_edits: false,
        ..ONE_HOOK
    },
    Scenario {
        name: "limits",
        limits: Limits::SHIPPED,
        calls: &[Call::Write(File::Large), Call::Shell, Call::Stop],
        has_edits: false,
        ..ONE_HOOK
    },
    Scenario {
        name: "contexts",
        contexts: 2,
        calls: &[Call::Read, Call::Write(File::Small)],
        has_kills: false,
        has_edits: false,
        ..ONE_HOOK
    },
];

/// It takes minutes.
pub const DEEP: Scenario = Scenario { name: "edited run", has_edits: true, ..SCENARIOS[1] };

/// The small file has the short rule. The large one also has a rule that needs two messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum File {
    Small,
    Large,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Call {
    Start,
    Read,
    Write(File),
    Shell,
    Stop,
}

const LONG_RULE: u64 = 2;
const ROOM: usize = 2;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Stage {
    Waiting,
    Decided(Briefing, Option<(Via, Vec<Part>)>),
    Saved(Briefing, Via, Vec<Part>),
    Printed(Briefing, Vec<Part>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Process {
    context: usize,
    call: Call,
    stage: Stage,
}

/// What really happened to one model, kept apart from the machine's belief.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct History {
    /// For each text, how many pieces are in the history, and how many were when this turn began.
    sent: BTreeMap<u64, usize>,
    read: BTreeMap<u64, usize>,
    /// Texts whose hook was killed between printing and saving.
    unrecorded: BTreeMap<u64, usize>,
    turn: u64,
    refusals: BTreeMap<File, u8>,
    returns: u8,
    /// After a start or an end, the model speaks before any tool runs.
    must_speak: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct World {
    files: BTreeMap<String, Briefing>,
    histories: Vec<History>,
    processes: Vec<Process>,
    /// The digest of the short rule: 0 or 1.
    short_rule: u64,
    broken: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Launch(usize, Call),
    Step(usize),
    Kill(usize),
    Turn { context: usize, is_shown: bool },
    Compact(usize),
    Lose(usize),
    Edit,
}

struct Hooks(Scenario, Core);

impl World {
    fn needs(&self, file: File) -> Vec<Need> {
        // The hook's own lines are outside the budget, which `offers.rs` checks.
        let need = |text, origin, pieces| Need { text, origin, pieces, owner: Owner::Hook, ..Need::default() };
        let mut needs = vec![need(self.short_rule, 0, vec![1])];
        needs.splice(..0, (file == File::Large).then(|| need(LONG_RULE, 1, vec![1, 2])));
        needs
    }

    fn offer(&self, file: File) -> Offer {
        Offer { needs: self.needs(file), room: ROOM, budget: usize::MAX }
    }

    fn require(&mut self, property: &'static str, holds: bool) {
        self.broken = self.broken.or((!holds).then_some(property));
    }

    /// The host lets the tool run, or the run end.
    fn let_through(&mut self, context: usize, call: Call) {
        let history = &mut self.histories[context];
        match call {
            Call::Write(file) => drop(history.refusals.remove(&file)),
            Call::Stop => (history.returns, history.refusals) = Default::default(),
            Call::Start | Call::Read | Call::Shell => {}
        }
    }
}

impl Hooks {
    /// The second context is a subagent of the first.
    fn name(&self, context: usize) -> String {
        (self.1.context_name)("s", (context > 0).then_some("a"))
    }

    fn load(&self, world: &World, context: usize) -> Briefing {
        world.files.get(&self.name(context)).cloned().unwrap_or_default()
    }

    fn save(&self, world: &mut World, context: usize, state: Briefing) {
        let others = |world: &World| {
            Vec::from_iter((0..self.0.contexts).filter(|other| *other != context).map(|it| self.load(world, it)))
        };
        let before = others(world);
        world.files.insert(self.name(context), state);
        world.require("B3", before == others(world));
    }

    fn step(&self, state: Briefing, event: Event) -> (Briefing, Vec<Effect>) {
        (self.1.transition)(self.0.limits, state, event)
    }

    fn turn(&self, world: &mut World, context: usize, is_shown: bool) {
        let is_new = u64::from(self.load(world, context).turn == Some(0));
        let history = &mut world.histories[context];
        (history.read, history.must_speak) = (history.sent.clone(), false);
        history.turn = if is_shown { is_new } else { history.turn };
    }

    fn decide(&self, world: &mut World, context: usize, call: Call) -> Stage {
        let event = match call {
            Call::Start => Event::Start(world.offer(File::Small)),
            Call::Read => Event::Read(world.offer(File::Small)),
            Call::Write(file) => Event::Write { target: file as u64, offer: world.offer(file), may_hold: true },
            Call::Shell => Event::Shell,
            Call::Stop => Event::Stop { offer: world.offer(File::Large), may_hold: true },
        };
        let (state, _) = self.step(self.load(world, context), Event::Turn { key: Some(world.histories[context].turn) });
        let (state, effects) = self.step(state, event);
        let print = effects.iter().find_map(|effect| match effect {
            Effect::Print(via, parts) => Some((*via, parts.clone())),
            _ => None,
        });
        if let (Call::Write(file), None) = (call, &print) {
            let read = &world.histories[context].read;
            let is_briefed = world.needs(file).iter().all(|need| read.get(&need.text) >= Some(&need.pieces.len()));
            world.require("B1", is_briefed || effects.iter().any(|it| matches!(it, Effect::PassUnbriefed(_))));
        }
        Stage::Decided(state, print)
    }

    fn print(&self, world: &mut World, context: usize, call: Call, parts: &[Part]) {
        for part in parts {
            let history = &mut world.histories[context];
            let sent = history.sent.entry(part.text).or_default();
            let (is_next, is_new) = (part.from <= *sent, part.from >= *sent);
            *sent = part.to.max(*sent);
            let is_excused = history.unrecorded.get(&part.text).is_some_and(|from| part.from >= *from);
            world.require("B1", is_next);
            world.require("B2", is_new || is_excused);
        }
        let (history, limits) = (&mut world.histories[context], self.0.limits);
        match call {
            Call::Write(file) => *history.refusals.entry(file).or_default() += 1,
            Call::Stop => history.returns += 1,
            Call::Start | Call::Read | Call::Shell => {}
        }
        let is_bounded =
            history.returns <= limits.returns && history.refusals.values().all(|it| *it <= limits.refusals);
        world.require("B4", is_bounded);
    }

    /// One step of a hook's process; `None` once it has exited.
    fn advance(&self, world: &mut World, Process { context, call, stage }: Process) -> Option<Stage> {
        match stage {
            Stage::Waiting => Some(self.decide(world, context, call)),
            Stage::Decided(state, None) => {
                self.save(world, context, state);
                world.let_through(context, call);
                None
            }
            Stage::Decided(state, Some((via, parts))) => {
                if self.1.saves_before_printing {
                    self.save(world, context, state.clone());
                }
                Some(Stage::Saved(state, via, parts))
            }
            Stage::Saved(state, via, parts) => {
                self.print(world, context, call, &parts);
                Some(Stage::Printed(self.step(state, Event::Printed { via, parts: parts.clone() }).0, parts))
            }
            Stage::Printed(state, parts) => {
                let History { sent, unrecorded, .. } = &mut world.histories[context];
                unrecorded.retain(|text, _| !parts.iter().any(|part| part.text == *text && part.to == sent[text]));
                self.save(world, context, state);
                None
            }
        }
    }

    /// The history loses these texts, and the host says so.
    fn forget(&self, world: &mut World, context: usize, texts: &[u64], event: Event) {
        let History { sent, read, unrecorded, .. } = &mut world.histories[context];
        [sent, read, unrecorded].into_iter().for_each(|it| it.retain(|text, _| !texts.contains(text)));
        let (state, _) = self.step(self.load(world, context), event);
        self.save(world, context, state);
    }
}

impl Model for Hooks {
    type State = World;
    type Action = Action;

    fn init_states(&self) -> Vec<World> {
        vec![World { histories: vec![History::default(); self.0.contexts], ..World::default() }]
    }

    fn actions(&self, world: &World, actions: &mut Vec<Action>) {
        let Self(scenario, core) = self;
        for (at, process) in world.processes.iter().enumerate() {
            let holds_the_lock = |it: &Process| it.context == process.context && it.stage != Stage::Waiting;
            if process.stage != Stage::Waiting || !core.takes_the_lock || !world.processes.iter().any(holds_the_lock) {
                actions.push(Action::Step(at));
            }
            actions.extend(scenario.has_kills.then_some(Action::Kill(at)));
        }
        for (context, history) in world.histories.iter().enumerate() {
            let running = world.processes.iter().filter(|process| process.context == context).count();
            let may_launch = |call: &&Call| match call {
                Call::Start | Call::Stop => running == 0,
                _ => world.processes.len() < scenario.at_once && !history.must_speak,
            };
            actions.extend(scenario.calls.iter().filter(may_launch).map(|call| Action::Launch(context, *call)));
            if running == 0 {
                actions.extend([false, true].map(|is_shown| Action::Turn { context, is_shown }));
                actions.extend([Action::Compact(context), Action::Lose(context)]);
            }
        }
        actions.extend(scenario.has_edits.then_some(Action::Edit));
    }

    fn next_state(&self, world: &World, action: Action) -> Option<World> {
        let mut world = Some(world).filter(|world| world.broken.is_none())?.clone();
        match action {
            Action::Launch(context, call) => {
                if matches!(call, Call::Start | Call::Stop) {
                    self.turn(&mut world, context, false);
                    world.histories[context].must_speak = true;
                }
                world.processes.push(Process { context, call, stage: Stage::Waiting });
            }
            Action::Step(at) => {
                let process = world.processes[at].clone();
                match self.advance(&mut world, process) {
                    Some(stage) => world.processes[at].stage = stage,
                    None => drop(world.processes.remove(at)),
                }
            }
            Action::Kill(at) => match world.processes.remove(at) {
                Process { context, stage: Stage::Printed(_, parts), .. } => {
                    for part in parts {
                        world.histories[context].unrecorded.entry(part.text).or_insert(part.from);
                    }
                }
                Process { context, call, .. } => world.let_through(context, call),
            },
            Action::Turn { context, is_shown } => self.turn(&mut world, context, is_shown),
            Action::Compact(context) => self.forget(&mut world, context, &[0, 1, LONG_RULE], Event::Compacted),
            Action::Lose(context) => self.forget(&mut world, context, &[0], Event::Lost { texts: vec![0] }),
            Action::Edit => world.short_rule ^= 1,
        }
        Some(world)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![Property::always("B1 to B4", |_, world: &World| world.broken.is_none())]
    }
}

/// The number of states, or the property that breaks and the shortest way there.
pub fn check(scenario: Scenario, core: Core) -> Result<usize, String> {
    let checker = Hooks(scenario, core).checker().spawn_bfs().join();
    match checker.discovery("B1 to B4") {
        Some(path) => {
            Err(format!("{} breaks after {:?}", path.last_state().broken.unwrap_or_default(), path.into_actions()))
        }
        None => Ok(checker.unique_state_count()),
    }
}
