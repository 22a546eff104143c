use mcp_guide::machine::access::{Action, Principal, Role, Toolset, allows, named};
use mcp_guide::machine::probe::Probe;
use mcp_guide::machine::{InteractionId, Named, Process, Rules, Transport};

use super::search::all_reached;
use crate::table::{Step, Table, name};

/// These functions have no state, so every case is simply tried.
pub fn check(table: Table) -> Result<usize, String> {
    let mut cases = 0;
    for role in [Role::Reader, Role::Editor] {
        let mut case = |event: &str, guards: &[(&'static str, bool)], allowed: bool| {
            cases += 1;
            table.check(&Step {
                state: &name(&role),
                event,
                guards,
                next: "",
                same: true,
                effects: if allowed { &["Allow"] } else { &[] },
            })
        };
        for toolset in [Toolset::Reader, Toolset::All] {
            for action in [Action::Essential, Action::Inspect, Action::Write, Action::Record] {
                case(&name(&action), &[("all", toolset == Toolset::All)], allows(role, toolset, action))?;
            }
        }
        let principal = |tenant: bool, name: bool| Principal { tenant: tenant.to_string(), name: name.to_string() };
        for [exists, tenant, caller] in (0..8).map(|bits| [1, 2, 4].map(|bit| bits & bit != 0)) {
            let found = named(&principal(true, true), exists.then_some((InteractionId(7), &principal(tenant, caller))));
            case("Name", &[("exists", exists), ("tenant", tenant), ("caller", caller)], found != Named::Unknown)?;
        }
        for transport in [Transport::Stdio, Transport::Http, Transport::Terminal] {
            for probe in [Probe::Unstarted, Probe::Shared, Probe::NotShared, Probe::Denied] {
                let process = Process { probe, ..Process::new(Rules::new(transport)) };
                case(
                    "ReadRoot",
                    &[("http", transport == Transport::Http), ("denied", probe == Probe::Denied)],
                    process.may_read_root(),
                )?;
            }
        }
    }
    all_reached(&table).map(|()| cases)
}
