//! Guardrails, for hosts that have no hooks.

use std::path::Path;

use super::tool::{Tool, done, tool};
use crate::lint::formats::annotated;
use crate::lint::report::Report;
use crate::lint::verify::{Extent, verify};
use crate::machine::access::Action;
use crate::project::failure::Failure;
use crate::tools::context::arguments::{Arguments, Kind, optional};
use crate::tools::context::turn::Turn;
use crate::tools::envelope::Outcome;

/// So many fit the smallest result that a host shows whole.
const MAX_SHOWN: usize = 12;

pub(crate) const TOOLS: &[Tool] = &[tool(
    "verify_changes",
    Action::Essential,
    "Call before you finish: holds the uncommitted changes against the repository's guardrails.",
    &[
        optional("path", Kind::Text, "An absolute path in the repository, if no project is set"),
        optional("base", Kind::Text, "Also judge the commits since this git ref"),
    ],
    verify_changes,
)
.finding_project()
.only_on_stdio()
.slow()];

fn verify_changes(turn: &mut Turn<'_>, arguments: &Arguments) -> Result<Outcome, Failure> {
    if turn.session.is_none() {
        turn.visit(&Vec::from_iter(arguments.text("path").map(String::from)))?;
    }
    let project = turn.project()?;
    if !project.may_read_root {
        return Err(Failure::unavailable("This server can't read the project's folder. Run `mcp-guide verify` there."));
    }
    let extent = arguments.text("base").filter(|base| !base.is_empty()).map_or(Extent::Worked, Extent::Since);
    let found = verify(Path::new(project.site.root.as_str()), extent, &[])
        .map_err(|reason| Failure::unavailable(format!("Nothing was judged: {reason}.")))?;
    let (summary, mut all) = (found.summary(), Vec::from_iter(found.report.0));
    if all.len() > MAX_SHOWN {
        turn.notes
            .add(format!("These are the first {MAX_SHOWN}. Mend them and call again, or run `mcp-guide verify`."));
    }
    all.sort_by_key(|diagnostic| diagnostic.severity);
    done(annotated(&Report(all.into_iter().take(MAX_SHOWN).collect()), false) + &summary)
}
