//! The shipped machines of enforcement, joined to the briefing as the hook joins them, held to G1 to G5.
//!
//! Nothing here counts steps, so the search ends at a fixed point.

use mcp_guide::machine::briefing::{self, Briefing, Limits};
use mcp_guide::machine::duties::{self, Duties};
use mcp_guide::machine::enforcement::{self, Effect, Enforcement, Event, Level, MAX_RETURNS, Reply, Sighting};
use mcp_guide::machine::fixing::{self, Edition, Fixed};
use mcp_guide::machine::offer::{Need, Offer, Owner};
use stateright::{Checker, Model, Property};

/// What is checked. The tests plant bugs by replacing a part.
#[derive(Clone, Copy)]
pub struct Core {
    pub enforcement: fn(Enforcement, u64, Event) -> (Enforcement, Vec<Effect>),
    pub reply: fn(&[Effect], bool) -> Reply,
    pub fixing: fn(Fixed, fixing::Event) -> (Fixed, Vec<fixing::Effect>),
    pub duties: fn(Duties, duties::Event) -> Duties,
}

impl Core {
    pub const SHIPPED: Self = Self {
        enforcement: enforcement::transition,
        reply: enforcement::reply,
        fixing: fixing::transition,
        duties: duties::transition,
    };
}

#[derive(Clone, Copy)]
pub struct Scenario {
    pub name: &'static str,
    contexts: usize,
    /// A breach is its position here.
    levels: &'static [Level],
    has_rule: bool,
    /// The first breach's guardrail is changed on disk.
    has_tampering: bool,
    /// A `run` guardrail is about the file.
    has_duty: bool,
}

const LEVELS: Scenario = Scenario {
    name: "levels",
    contexts: 1,
    levels: &[Level::Deny, Level::Ask, Level::Remind],
    has_rule: true,
    has_tampering: false,
    has_duty: false,
};

pub const SCENARIOS: [Scenario; 4] = [
    LEVELS,
    Scenario { name: "subagent", contexts: 2, has_rule: false, ..LEVELS },
    Scenario { name: "tampering", levels: &[Level::Deny], has_tampering: true, ..LEVELS },
    Scenario { name: "duty", levels: &[Level::Deny], has_duty: true, ..LEVELS },
];

/// It takes over a minute.
pub const DEEP: Scenario = Scenario { name: "both", has_duty: true, ..SCENARIOS[2] };

const STRICT: u64 = 1;
const LOOSE: u64 = 2;
const DUTY: u64 = 9;
const EDIT: u64 = 7;

/// Whose a breach in the file really is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Author {
    Context(usize),
    /// The person's, an earlier run's, or one that was approved or only reminded of.
    Nobody,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct World {
    enforcement: Enforcement,
    fixed: Fixed,
    duties: Duties,
    briefings: Vec<Briefing>,
    file: Vec<Option<Author>>,
    /// For each context: how often it was sent back in this run, and how often by a guardrail.
    returns: Vec<(u8, u8)>,
    /// The guardrail's text on disk, and whether it was written since the last prompt.
    on_disk: Option<(u64, bool)>,
    was_strict_at_prompt: bool,
    /// The host is about to report a send-back as a prompt.
    owes_echo: bool,
    /// For each command that runs, whether nothing but itself has changed the file since it began.
    commands: [Option<bool>; 2],
    is_untested: bool,
    broken: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    /// `answer` is the person's, if the host can ask.
    Write {
        context: usize,
        breach: usize,
        answer: Option<bool>,
    },
    Script {
        context: usize,
        breach: usize,
    },
    Mend {
        context: usize,
        breach: usize,
    },
    PersonAdds(usize),
    Turn(usize),
    Compact(usize),
    Stop {
        context: usize,
        is_withdrawn: bool,
    },
    Prompt,
    Tamper(Option<u64>),
    Begin(usize),
    CommandWrites(usize),
    Return {
        command: usize,
        has_succeeded: bool,
    },
}

struct Guardrails(Scenario, Core);

impl World {
    fn require(&mut self, property: &'static str, holds: bool) {
        self.broken = self.broken.or((!holds).then_some(property));
    }
}

impl Guardrails {
    fn enforce(&self, world: &mut World, context: usize, event: Event) -> Vec<Effect> {
        let effects;
        (world.enforcement, effects) = (self.1.enforcement)(world.enforcement.clone(), context as u64, event);
        effects
    }

    fn fix(&self, world: &mut World, event: fixing::Event) -> Vec<fixing::Effect> {
        let effects;
        (world.fixed, effects) = (self.1.fixing)(world.fixed.clone(), event);
        effects
    }

    fn owe(&self, world: &mut World, event: duties::Event) {
        world.duties = (self.1.duties)(world.duties.clone(), event);
    }

    /// Tells whether the briefing printed.
    fn brief(&self, world: &mut World, context: usize, event: impl FnOnce(Offer) -> briefing::Event) -> bool {
        let rule = Need { pieces: vec![1, 2], owner: Owner::Hook, ..Need::default() };
        let offer = Offer { needs: Vec::from_iter(self.0.has_rule.then_some(rule)), room: 2, budget: usize::MAX };
        let step = |state, event| briefing::transition(Limits::SHIPPED, state, event);
        let (mut state, effects) = step(world.briefings[context].clone(), event(offer));
        let printed = effects
            .into_iter()
            .find_map(|it| if let briefing::Effect::Print(via, parts) = it { Some((via, parts)) } else { None });
        if let Some((via, parts)) = printed.clone() {
            state = step(state, briefing::Event::Printed { via, parts }).0;
        }
        world.briefings[context] = state;
        printed.is_some()
    }

    /// Each hook first reads the guardrails. Tells whether the first breach's is in force.
    fn read_guardrails(&self, world: &mut World) -> bool {
        let editions = Vec::from_iter(world.on_disk.map(|(text, is_draft)| Edition { name: 0, text, is_draft }));
        let is_strict = self.fix(world, fixing::Event::Found(editions)).contains(&fixing::Effect::Apply(vec![STRICT]));
        world.require("G4", is_strict || !world.was_strict_at_prompt);
        is_strict
    }

    fn act(&self, world: &mut World) -> bool {
        self.fix(world, fixing::Event::Acted);
        self.read_guardrails(world)
    }

    /// What the judge finds in the file once this breach is added.
    fn sightings(&self, world: &World, added: usize, is_strict: bool) -> Vec<Sighting> {
        let found =
            (0..world.file.len()).filter(|at| (*at == added || world.file[*at].is_some()) && (*at > 0 || is_strict));
        found
            .map(|at| Sighting { breach: at as u64, level: self.0.levels[at], was_there: world.file[at].is_some() })
            .collect()
    }

    fn change(&self, world: &mut World, command: Option<usize>) {
        if self.0.has_duty {
            self.owe(
                world,
                duties::Event::Changed { call: command.map_or(EDIT, |at| at as u64), guardrails: vec![DUTY] },
            );
            for (at, is_valid) in world.commands.iter_mut().enumerate() {
                *is_valid = is_valid.map(|is_valid| is_valid && command == Some(at));
            }
            world.is_untested = true;
        }
    }

    fn land(&self, world: &mut World, context: usize, breach: usize, is_strict: bool, is_approved: bool) {
        // A script's call is never the one that the person was asked about.
        let (seen, call) = (self.sightings(world, breach, is_strict), u64::from(!is_approved));
        let is_own = !is_approved && self.0.levels[breach] != Level::Remind && (breach > 0 || is_strict);
        let is_added = world.file[breach].is_none();
        world.file[breach].get_or_insert(if is_own { Author::Context(context) } else { Author::Nobody });
        let effects = self.enforce(world, context, Event::Landed { call, seen });
        let must_be_told = is_own && is_added;
        world.require("G2", !must_be_told || !effects.is_empty());
        world.require(
            "G3",
            effects.is_empty() || (is_added && !is_approved && effects == [Effect::Tell(vec![breach as u64])]),
        );
        self.change(world, None);
    }

    fn write(&self, world: &mut World, context: usize, breach: usize, answer: Option<bool>) {
        let is_strict = self.act(world);
        let (seen, is_added) =
            (self.sightings(world, breach, is_strict), world.file[breach].is_none() && (breach > 0 || is_strict));
        let effects = self.enforce(world, context, Event::Attempt { call: 0, seen, can_ask: answer.is_some() });
        world.require("G3", effects.is_empty() || is_added);
        let is_held = self.brief(world, context, |offer| briefing::Event::Write { target: 0, offer, may_hold: true });
        let is_approved = match (self.1.reply)(&effects, is_held) {
            Reply::Deny => return,
            Reply::Ask if answer == Some(false) => return,
            // A host that can't ask runs the tool.
            Reply::Ask => answer.is_some(),
            Reply::Nothing => false,
        };
        let may_pass = match self.0.levels[breach] {
            Level::Deny => false,
            Level::Ask => is_approved,
            Level::Remind => true,
        };
        world.require("G1", may_pass || !is_added);
        self.land(world, context, breach, is_strict, is_approved);
    }

    fn stop(&self, world: &mut World, context: usize, is_withdrawn: bool) {
        if !self.act(world) && world.file[0].is_some() {
            world.file[0] = Some(Author::Nobody);
            self.enforce(world, context, Event::Gone { breaches: vec![0] });
        }
        let duty = Sighting { breach: DUTY, level: Level::Deny, was_there: false };
        let unmet = Vec::from_iter(world.duties.due.contains(&DUTY).then_some(duty));
        let mut own = Vec::from_iter(
            (0..).zip(&world.file).filter(|(_, it)| **it == Some(Author::Context(context))).map(|it| it.0),
        );
        own.extend(world.is_untested.then_some(DUTY));
        let effects = self.enforce(world, context, Event::Stop { unmet: unmet.clone() });
        let is_returned = !effects.is_empty();
        world.require(
            "G3",
            effects.iter().all(|it| matches!(it, Effect::Return(held) if held.iter().all(|it| own.contains(it)))),
        );
        if is_withdrawn {
            return if is_returned {
                drop(self.enforce(world, context, Event::Withdrawn))
            };
        }
        if is_returned || self.brief(world, context, |offer| briefing::Event::Stop { offer, may_hold: true }) {
            let (all, by_guardrails) = world.returns[context];
            world.returns[context] = (all + 1, by_guardrails + u8::from(is_returned));
            world.require("G2", all < MAX_RETURNS + Limits::SHIPPED.returns);
            world.owes_echo = self.0.has_tampering;
            if world.owes_echo {
                self.fix(world, fixing::Event::SentBack);
            }
            return;
        }
        let left = self.enforce(world, context, Event::Ended { unmet });
        let is_recorded = left == [Effect::Leave(own.clone())] && world.returns[context].1 == MAX_RETURNS;
        world.require("G2", if own.is_empty() { left.is_empty() } else { is_recorded });
        self.owe(world, duties::Event::Ended);
        world
            .file
            .iter_mut()
            .flatten()
            .filter(|it| **it == Author::Context(context))
            .for_each(|it| *it = Author::Nobody);
        (world.returns[context], world.is_untested, world.commands) = Default::default();
    }

    fn prompt(&self, world: &mut World) {
        if !std::mem::take(&mut world.owes_echo) {
            world.was_strict_at_prompt = world.on_disk.is_some_and(|(text, _)| text == STRICT);
        }
        if self.fix(world, fixing::Event::Prompt).contains(&fixing::Effect::Renew) {
            world.on_disk = world.on_disk.map(|(text, _)| (text, false));
        }
        self.read_guardrails(world);
    }
}

impl Model for Guardrails {
    type State = World;
    type Action = Action;

    fn init_states(&self) -> Vec<World> {
        let Scenario { contexts, levels, .. } = self.0;
        let (briefings, returns) = (vec![Briefing::default(); contexts], vec![(0, 0); contexts]);
        let mut world = World {
            briefings,
            returns,
            file: vec![None; levels.len()],
            on_disk: Some((STRICT, true)),
            ..World::default()
        };
        self.prompt(&mut world);
        vec![world]
    }

    fn actions(&self, world: &World, actions: &mut Vec<Action>) {
        actions.push(Action::Prompt);
        if world.owes_echo {
            return;
        }
        for context in 0..self.0.contexts {
            for breach in 0..self.0.levels.len() {
                actions.extend([None, Some(false), Some(true)].map(|answer| Action::Write { context, breach, answer }));
                actions.extend([
                    Action::Script { context, breach },
                    Action::Mend { context, breach },
                    Action::PersonAdds(breach),
                ]);
            }
            actions.extend([Action::Turn(context), Action::Compact(context)]);
            actions.extend([false, true].map(|is_withdrawn| Action::Stop { context, is_withdrawn }));
        }
        if self.0.has_tampering {
            actions.extend([None, Some(STRICT), Some(LOOSE)].map(Action::Tamper));
        }
        if self.0.has_duty {
            for (command, state) in world.commands.iter().enumerate() {
                match state {
                    None => actions.push(Action::Begin(command)),
                    Some(_) => {
                        actions.push(Action::CommandWrites(command));
                        actions.extend([false, true].map(|has_succeeded| Action::Return { command, has_succeeded }));
                    }
                }
            }
        }
    }

    fn next_state(&self, world: &World, action: Action) -> Option<World> {
        let mut next = Some(world).filter(|world| world.broken.is_none())?.clone();
        let world = &mut next;
        match action {
            Action::Write { context, breach, answer } => self.write(world, context, breach, answer),
            Action::Script { context, breach } => {
                let is_strict = self.act(world);
                if self.0.has_rule {
                    self.brief(world, context, |_| briefing::Event::Shell);
                }
                self.land(world, context, breach, is_strict, false);
            }
            Action::Mend { context, breach } => {
                world.file[breach] = None;
                self.enforce(world, context, Event::Gone { breaches: vec![breach as u64] });
            }
            Action::PersonAdds(breach) => drop(world.file[breach].get_or_insert(Author::Nobody)),
            Action::Turn(context) => drop(self.brief(world, context, |_| briefing::Event::Turn { key: None })),
            Action::Compact(context) => drop(self.brief(world, context, |_| briefing::Event::Compacted)),
            Action::Stop { context, is_withdrawn } => self.stop(world, context, is_withdrawn),
            Action::Prompt => self.prompt(world),
            Action::Tamper(text) => world.on_disk = text.map(|text| (text, true)),
            Action::Begin(command) => {
                world.commands[command] = Some(true);
                self.owe(world, duties::Event::Began { call: command as u64, guardrails: vec![DUTY] });
            }
            Action::CommandWrites(command) => self.change(world, Some(command)),
            Action::Return { command, has_succeeded } => {
                world.is_untested &= !(has_succeeded && world.commands[command] == Some(true));
                world.commands[command] = None;
                self.owe(world, duties::Event::Returned { call: command as u64, has_succeeded });
            }
        }
        world.require("G5", world.duties.due.contains(&DUTY) == world.is_untested);
        Some(next)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always("G1 to G5", |_, world: &World| world.broken.is_none()),
            Property::sometimes("a run uses up its returns", |_, world: &World| world.returns[0].1 == MAX_RETURNS),
        ]
    }
}

/// The number of states, or the property that breaks and the shortest way there.
pub fn check(scenario: Scenario, core: Core) -> Result<usize, String> {
    let finish = stateright::HasDiscoveries::AnyFailures;
    let checker = Guardrails(scenario, core).checker().finish_when(finish).spawn_bfs().join();
    match checker.discovery("G1 to G5") {
        Some(path) => {
            Err(format!("{} breaks after {:?}", path.last_state().broken.unwrap_or_default(), path.into_actions()))
        }
        None if checker.discovery("a run uses up its returns").is_none() => Err("no run uses up its returns".into()),
        None => Ok(checker.unique_state_count()),
    }
}
