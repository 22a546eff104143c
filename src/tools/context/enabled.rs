//! Which tasks a project's flags call for.

use std::time::SystemTime;

use super::server::ServerSettings;
use crate::content::template::print;
use crate::machine::listing::is_check_due;
use crate::machine::tasks::{Enabled, Task};
use crate::os;
use crate::store::config::Config;
use crate::store::flags::Flags;
use crate::store::project::ProjectEntry;

/// Each task's stamp is a checksum of the flags that it depends on. [TASK-1] [TASK-3]
pub(crate) fn enabled(settings: &ServerSettings, config: &Config, project: Option<&ProjectEntry>) -> Vec<Enabled> {
    let Some(project) = project.filter(|_| settings.run_tasks) else { return Vec::new() };
    let flags = &project.flags;
    let openspec = flags.is_on("openspec");
    let tasks: [(Task, bool, &[&str]); 9] = [
        (Task::Startup, true, &[]),
        (Task::Onboarding, true, &[]),
        (Task::UriGuide, true, &[]),
        (Task::Handoff, true, &["handoff-context", "path-documents"]),
        (Task::ClientInfo, config.global_flags.is_on("allow-client-info"), &[]),
        (Task::Workflow, flags.is_on("workflow"), &["workflow", "workflow-file", "workflow-consent"]),
        (Task::OpenSpecCli, openspec && openspec_needs_check(flags), &[]),
        (Task::OpenSpecProject, openspec && flags.get("openspec-state")["validated"] == "true", &[]),
        (Task::OpenSpecData, openspec, &[]),
    ];
    let stamp = |names: &[&str]| {
        let set = names.iter().filter_map(|name| Some(format!("{name}{}", flags.0.get(*name)?)));
        set.fold(0, |stamp, flag| stamp ^ crc32fast::hash(flag.as_bytes()))
    };
    tasks
        .into_iter()
        .filter(|(_, is_on, _)| *is_on)
        .map(|(task, _, names)| Enabled { task, stamp: stamp(names) })
        .collect()
}

fn openspec_needs_check(flags: &Flags) -> bool {
    let millis = |seconds: f64| (seconds * 1000.0) as u64;
    let checked_at = print(&flags.get("openspec-state")["checked"]).parse().ok().map(millis);
    is_check_due(checked_at, millis(os::unix_seconds(SystemTime::now())))
}
