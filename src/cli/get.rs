//! `mcp-guide get`: what an agent would get. A command or skill may need a Session, so this calls the tools.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::assemble;
use super::options::Cli;
use super::output::{Exit, print, tell};
use crate::content::uri::SCHEME;
use crate::content::view::render::variables;
use crate::machine::access::Role;
use crate::machine::{Era, Transport};
use crate::project::installation::Installation;
use crate::session::local::{Local, SystemMachinery};
use crate::tools::catalogue;
use crate::tools::context::caller::Caller;
use crate::tools::dispatch::Call;
use crate::tools::envelope::{Envelope, Outcome};
use crate::tools::reading::read::NO_MATCH;
use crate::tools::tasks::instructions::{Courier, Notice};

/// No agent is here to be given instructions.
struct NoCourier;

impl Courier for NoCourier {
    fn is_cancelled(&self) -> bool {
        true
    }

    fn notify(&self, _: Notice) -> bool {
        false
    }
}

pub(crate) fn run(cli: &Cli, Installation { tenant, .. }: Installation, expression: &str, root: &Path) -> Exit {
    if let Some(docroot) = tenant.config.load().ok().and_then(|config| tenant.missing_docroot(&config)) {
        tell(format_args!("mcp-guide: the docroot {} does not exist", docroot.display()));
    }
    let sessions = Local::new(assemble::rules(cli, Transport::Terminal), Arc::new(SystemMachinery::default()), None);
    // A reader, so that looking stores nothing.
    let (guide, caller) =
        (assemble::guide(cli, sessions), Caller::nameless(Arc::default(), Era::Modern, Role::Reader, tenant.into()));
    let call = |name: &str, arguments: Value| {
        let tool = catalogue::all().find(|tool| tool.name == name).ok_or("there is no such tool")?;
        match guide.handle(&Call::Tool(tool, variables(arguments)), &caller, None, &NoCourier) {
            Outcome::Done(Envelope { failure: Some(failure), .. }) => Err(failure.text),
            Outcome::Done(envelope) => Ok(envelope),
            Outcome::Ask(_) => Err("it has questions; give the answers as options".into()),
        }
    };
    let id = call("set_project", json!({"path": root.to_string_lossy()}))?.session_id;
    let envelope = match expression {
        uri if uri.starts_with(SCHEME) => call("read_resource", json!({"uri": uri, "session_id": id})),
        path if path.starts_with(['_', '$']) => {
            call("read_resource", json!({"uri": format!("{SCHEME}{path}"), "session_id": id}))
        }
        _ => call("get_content", json!({"expression": expression, "force": true, "session_id": id})),
    }?;
    envelope.message.iter().for_each(tell);
    let text = envelope.value.as_str().unwrap_or_default();
    if envelope.disposition.is_none() && text.starts_with(NO_MATCH) {
        return Err(format!("no document matches `{expression}`"));
    }
    print(format_args!("{text}{}", if text.ends_with('\n') { "" } else { "\n" }))
}
