//! How much is alive at once.

use mcp_guide::machine::access::Principal;
use mcp_guide::machine::tasks::{Delays, Enabled, Task};
use mcp_guide::machine::{Rules, Transport};

#[derive(Clone, Copy, Debug)]
pub struct Size {
    pub name: &'static str,
    pub interactions: u64,
    pub requests: u64,
    /// On stdio there is one caller, and `--use-pwd`. On HTTP each interaction is another tenant's.
    pub transport: Transport,
    /// Each set of tasks that the flags may call for, at any moment.
    pub flags: &'static [&'static [Enabled]],
}

const fn on(task: Task, stamp: u32) -> Enabled {
    Enabled { task, stamp }
}

const NO_TASKS: &[&[Enabled]] = &[&[]];
const TRACKED: &[&[Enabled]] = &[&[], &[on(Task::Startup, 0), on(Task::OpenSpecProject, 0)]];
const TIMED: &[&[Enabled]] = &[&[on(Task::Startup, 0)], &[on(Task::Workflow, 0)], &[on(Task::Workflow, 1)]];

pub const DEFAULT: [Size; 3] = [
    Size { name: "two tenants", interactions: 2, requests: 2, transport: Transport::Http, flags: NO_TASKS },
    Size { name: "one probe", interactions: 1, requests: 2, transport: Transport::Stdio, flags: TRACKED },
    Size { name: "timers", interactions: 1, requests: 1, transport: Transport::Http, flags: TIMED },
];

pub const DEEP: [Size; 3] = [
    Size { name: "three at work", interactions: 2, requests: 3, transport: Transport::Http, flags: NO_TASKS },
    Size { name: "shared probe", interactions: 2, requests: 1, transport: Transport::Stdio, flags: NO_TASKS },
    Size { name: "timer races", interactions: 1, requests: 2, transport: Transport::Http, flags: TIMED },
];

impl Size {
    /// Timeouts are a tick or two. A retry's period is one, since a longer one would make the time of day matter.
    pub(super) fn rules(self) -> Rules {
        let (delays, use_pwd) =
            (Delays { start: 1, first_reminder: 1, next_reminder: 2 }, self.transport == Transport::Stdio);
        Rules {
            use_pwd,
            idle_timeout: 2,
            probe_timeout: 2,
            retry_after: 1,
            retry_period: 1,
            delays,
            ..Rules::new(self.transport)
        }
    }

    /// The caller who binds the interaction with this number, and has the connection with it.
    pub(super) fn owner(self, number: u64) -> Principal {
        Principal {
            tenant: if self.transport == Transport::Http { number.to_string() } else { String::new() },
            name: "ci".into(),
        }
    }
}
