//! The named environments. One that held everything would be too large to search.

use mcp_guide::machine::access::Principal;
use mcp_guide::machine::replica::Terms;
use mcp_guide::machine::tasks::{Delays, Enabled, Task};
use mcp_guide::machine::{ConnectionId, Era, Millis, Rules, Transport, *};
use mcp_guide::root::Form::{self, Absolute, Relative, Shorthand};
use serde::{Deserialize, Serialize};

/// What a request is for. A number is a selection: its last digit is the root, and its tens are the name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    Bind(Form, u64),
    Switch(Form, u64),
    /// Reads or saves, and may carry an instruction.
    Read,
    ReadWithoutId,
    /// With the id that this other client was given.
    ReadAs(usize),
    Probe {
        matches: bool,
    },
    Reply {
        valid: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fault {
    Cancel,
    Send,
    Disposal,
    Storage,
    WrongReply,
    Shutdown,
    Close,
    ProbeFile,
    Blank,
    StaleDisposal,
    Crash,
    LateTimer,
    LateReply,
    Idle,
}

impl Fault {
    /// These come of the clock, in any scenario. Listing one only has it recorded.
    pub const OBSERVED: u16 = Self::LateTimer.bit() | Self::LateReply.bit() | Self::Idle.bit();
    /// Each two of these must meet in some run.
    pub const PAIRED: [Self; 9] = [
        Self::Cancel,
        Self::Send,
        Self::Disposal,
        Self::Storage,
        Self::WrongReply,
        Self::Shutdown,
        Self::LateTimer,
        Self::LateReply,
        Self::Idle,
    ];

    pub const fn bit(self) -> u16 {
        1 << self as u16
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
pub enum Bounds {
    /// The scripts as written, and one fault: for mutation testing.
    Small,
    /// Longer scripts, and two faults.
    Default,
    /// Still longer scripts, and three faults.
    Deep,
}

#[derive(Clone)]
pub struct Client {
    pub era: Era,
    pub connection: Option<ConnectionId>,
    pub extension: bool,
    pub principal: Principal,
}

/// A client, and for each of its requests in turn what that may be.
pub type Script = (usize, Vec<Vec<Op>>);

#[derive(Clone)]
pub struct Scenario {
    pub name: &'static str,
    pub bounds: Bounds,
    pub rules: Rules,
    pub clients: Vec<Client>,
    pub lanes: Vec<Script>,
    /// How many requests the default and the deep bounds add to the scripts.
    pub added: [usize; 2],
    /// The enabled tasks, and what each later change of flags makes of them.
    pub flags: Vec<Vec<Enabled>>,
    /// Each can happen once, and at most `max_faults` of them in a run.
    pub faults: Vec<Fault>,
    pub max_faults: u32,
    /// The clock stops here. Every tick is visited, so a deadline is met before and when it is due.
    pub ticks: Millis,
    /// If set, the interaction is a row, and the lanes take turns to be on two replicas.
    pub lease_timeout: Option<Millis>,
    /// The probe's timer and file are changed some time after the step that says so, in any order.
    pub has_late_effects: bool,
}

impl Scenario {
    pub fn terms(&self) -> Option<Terms> {
        Some(Terms { rules: self.rules, lease_timeout: self.lease_timeout? })
    }

    pub fn named(name: &str, bounds: Bounds) -> Option<Self> {
        all(bounds).into_iter().find(|scenario| scenario.name == name)
    }

    /// Lengthens the first two scripts in turn. Each added request may be any of its client's.
    fn within(mut self, bounds: Bounds) -> Self {
        let (added, max_faults) = match bounds {
            Bounds::Small => (0, 1),
            Bounds::Default => (self.added[0], 2),
            Bounds::Deep => (self.added[1], 3),
        };
        for lane in (0..added).map(|turn| turn % 2) {
            let ops = self
                .lanes
                .iter()
                .filter(|(client, _)| *client == self.lanes[lane].0)
                .flat_map(|(_, script)| script)
                .flatten();
            // A second row would be another scenario.
            let any = distinct(ops.filter(|op| self.lease_timeout.is_none() || !matches!(op, Op::Bind(..))));
            self.lanes[lane].1.push(any);
        }
        Self { bounds, max_faults, ..self }
    }
}

fn distinct<'a>(ops: impl Iterator<Item = &'a Op>) -> Vec<Op> {
    ops.fold(Vec::new(), |mut kept, op| {
        kept.extend((!kept.contains(op)).then_some(*op));
        kept
    })
}

const NEVER: Millis = 1_000;
const BIND: Op = Op::Bind(Absolute, 1);
const SWITCH: Op = Op::Switch(Absolute, 2);
const SWITCH_BACK: Op = Op::Switch(Absolute, 1);
const RENAME: Op = Op::Switch(Absolute, 11);
const SECRET: Op = Op::Probe { matches: true };
const WRONG: Op = Op::Probe { matches: false };

fn rules(transport: Transport, idle_timeout: Millis) -> Rules {
    let delays = Delays { start: 1, first_reminder: 1, next_reminder: 2 };
    Rules { idle_timeout, probe_timeout: 2, retry_after: 1, retry_period: 1, delays, ..Rules::new(transport) }
}

/// On stdio a modern client has a connection too, which must not count.
fn modern(extension: bool) -> Client {
    Client { era: Era::Modern, connection: Some(ConnectionId(1)), extension, principal: Principal::default() }
}

fn handshake(extension: bool) -> Client {
    Client { era: Era::Handshake, ..modern(extension) }
}

fn tasks(tasks: &[(Task, u32)]) -> Vec<Enabled> {
    tasks.iter().map(|&(task, stamp)| Enabled { task, stamp }).collect()
}

fn scenario(name: &'static str, rules: Rules, clients: &[Client], lanes: &[(usize, &[&[Op]])]) -> Scenario {
    let lanes =
        lanes.iter().map(|(client, script)| (*client, script.iter().map(|ops| ops.to_vec()).collect())).collect();
    let flags = vec![Vec::new()];
    Scenario {
        name,
        bounds: Bounds::Default,
        rules,
        clients: clients.into(),
        lanes,
        added: [1, 2],
        flags,
        faults: Vec::new(),
        max_faults: 2,
        ticks: 0,
        lease_timeout: None,
        has_late_effects: false,
    }
}

pub fn all(bounds: Bounds) -> Vec<Scenario> {
    use Fault::*;
    use Op::{Bind, Read, ReadAs, ReadWithoutId, Reply, Switch};
    use Transport::{Http, Stdio};
    let startup = || vec![tasks(&[(Task::Startup, 0)])];
    let of =
        |tenant: &str| Client { principal: Principal { tenant: tenant.into(), name: "ci".into() }, ..modern(false) };
    let scenarios = [
        // Switches race each other, admitted work and expiry.
        Scenario {
            faults: vec![Cancel, Disposal, Storage, StaleDisposal],
            ticks: 2,
            added: [1, 3],
            ..scenario(
                "switches",
                rules(Http, 2),
                &[modern(false)],
                &[(0, &[&[BIND], &[SWITCH], &[SWITCH_BACK]]), (0, &[&[Read, RENAME, Switch(Relative, 2)]])],
            )
        },
        // Two binds race on one connection, which then closes or idles out.
        Scenario {
            faults: vec![Close, Shutdown, Storage, Disposal],
            ticks: 2,
            added: [1, 4],
            ..scenario(
                "connection",
                rules(Http, 2),
                &[handshake(false)],
                &[(0, &[&[BIND], &[SWITCH]]), (0, &[&[BIND, Read, SWITCH_BACK]])],
            )
        },
        // Neighbouring connections, one of which may be unbound.
        Scenario {
            flags: startup(),
            faults: vec![Close, Disposal],
            ticks: 2,
            added: [0, 3],
            ..scenario(
                "neighbours",
                rules(Http, 2),
                &[handshake(false), Client { connection: Some(ConnectionId(2)), ..handshake(false) }],
                &[(0, &[&[BIND], &[RENAME, ReadWithoutId]]), (1, &[&[BIND, ReadWithoutId], &[ReadWithoutId, SWITCH]])],
            )
        },
        // One instruction goes unanswered through all of its retries.
        Scenario {
            flags: vec![tasks(&[(Task::OpenSpecProject, 0)])],
            faults: vec![Send],
            ticks: 5,
            added: [0, 2],
            ..scenario(
                "retries",
                rules(Http, NEVER),
                &[modern(true)],
                &[(0, &[&[BIND], &[Read], &[Read], &[Read], &[Read]]), (0, &[&[Read]])],
            )
        },
        // Two interactions of different eras; one owns the probe.
        Scenario {
            faults: vec![WrongReply, ProbeFile, Blank],
            ticks: 2,
            added: [1, 4],
            has_late_effects: true,
            ..scenario(
                "probe",
                rules(Stdio, NEVER),
                &[modern(true), handshake(true)],
                &[(0, &[&[BIND], &[SECRET, WRONG, SWITCH]]), (1, &[&[Bind(Absolute, 2)], &[SECRET, ReadAs(0)]])],
            )
        },
        // What verification allows: shorthand, and PWD.
        Scenario {
            faults: vec![WrongReply, Storage],
            added: [2, 6],
            ..scenario(
                "paths",
                Rules { use_pwd: true, inline_instructions: true, max_interactions: 2, ..rules(Stdio, NEVER) },
                &[modern(false)],
                &[
                    (
                        0,
                        &[
                            &[BIND],
                            &[SECRET, WRONG],
                            &[Bind(Shorthand, 2), Bind(Relative, 2), Switch(Relative, 2), ReadWithoutId],
                        ],
                    ),
                    (0, &[&[Bind(Shorthand, 2), BIND, ReadWithoutId]]),
                ],
            )
        },
        // Two requests compete for instructions, while timers run, replies come and flags change.
        Scenario {
            flags: vec![
                tasks(&[(Task::Startup, 0), (Task::Workflow, 0)]),
                tasks(&[(Task::Startup, 0), (Task::Workflow, 1)]),
            ],
            faults: vec![Send, Cancel],
            ticks: 2,
            ..scenario(
                "delivery",
                rules(Http, NEVER),
                &[modern(true)],
                &[
                    (0, &[&[BIND], &[Read], &[Read, SWITCH]]),
                    (0, &[&[Read, Reply { valid: true }, Reply { valid: false }]]),
                ],
            )
        },
        // Every two faults meet.
        Scenario {
            flags: startup(),
            faults: Fault::PAIRED.into(),
            ticks: 3,
            ..scenario(
                "faults",
                Rules { probe_timeout: 1, ..rules(Stdio, 2) },
                &[modern(true)],
                &[(0, &[&[BIND], &[SWITCH]]), (0, &[&[SECRET, WRONG]])],
            )
        },
        // Two tenants use one root and one caller's name, and try each other's ids.
        Scenario {
            flags: startup(),
            faults: vec![Disposal],
            ticks: 2,
            added: [1, 4],
            ..scenario(
                "tenants",
                rules(Http, 2),
                &[of("a"), of("b")],
                &[(0, &[&[BIND], &[SWITCH, ReadAs(1)]]), (1, &[&[BIND], &[Read, ReadAs(0)]])],
            )
        },
        // Two replicas, with clocks that differ, lose swaps and die.
        Scenario {
            flags: startup(),
            faults: vec![Crash, Send, Storage, Close],
            ticks: 3,
            lease_timeout: Some(2),
            added: [0, 1],
            ..scenario(
                "replicas",
                rules(Http, 3),
                &[handshake(false)],
                &[(0, &[&[BIND], &[SWITCH]]), (0, &[&[BIND, Read, SWITCH]])],
            )
        },
        // The same, for a client that is known by its id.
        Scenario {
            flags: startup(),
            faults: vec![Crash, Send, Storage],
            ticks: 3,
            lease_timeout: Some(2),
            added: [0, 1],
            ..scenario(
                "modern rows",
                rules(Http, 3),
                &[modern(true)],
                &[(0, &[&[BIND], &[SWITCH]]), (0, &[&[Read, RENAME]])],
            )
        },
    ];
    scenarios.map(|scenario| scenario.within(bounds)).into()
}

/// Too large to search, for random walks: every client, request and fault at once.
pub fn wide(transport: Transport) -> Scenario {
    let scenarios = all(Bounds::Default);
    let ops = distinct(scenarios.iter().flat_map(|scenario| &scenario.lanes).flat_map(|(_, script)| script).flatten());
    let faults =
        scenarios.iter().flat_map(|scenario| scenario.faults.clone()).filter(|fault| *fault != Fault::Crash).collect();
    Scenario {
        lanes: [0, 0, 1, 1, 2, 3].map(|client| (client, vec![ops.clone(); 40])).into(),
        flags: vec![
            tasks(&[(Task::Startup, 0), (Task::Workflow, 0)]),
            tasks(&[(Task::Workflow, 1), (Task::ClientInfo, 0)]),
            tasks(&[(Task::OpenSpecProject, 0)]),
        ],
        faults,
        max_faults: u32::MAX,
        ticks: 100,
        has_late_effects: true,
        ..scenario(
            "wide",
            Rules { use_pwd: true, ..rules(transport, 6) },
            &[
                modern(true),
                handshake(false),
                modern(false),
                Client { connection: Some(ConnectionId(2)), ..handshake(false) },
            ],
            &[],
        )
    }
}

pub fn lane_of(id: InteractionId) -> usize {
    id.0 as usize / 100 - 1
}
