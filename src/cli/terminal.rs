//! Looks at a project as an agent would, through the same code.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::assemble;
use super::options::Cli;
use crate::content::view::render::variables;
use crate::guide::{self, Call, Caller, Courier, Envelope, Failure, Guide, Notice, View};
use crate::machine::access::Role;
use crate::machine::{Era, Transport};
use crate::runtime::{Local, SystemMachinery};

/// A project, bound as a reader, so that looking stores nothing.
pub struct Terminal {
    guide: Guide,
    caller: Caller,
    session_id: Option<String>,
}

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

impl Terminal {
    pub fn unbound(cli: &Cli) -> Result<Self, String> {
        let guide = assemble::guide(
            cli,
            Local::new(assemble::rules(cli, Transport::Terminal), Arc::new(SystemMachinery::default()), None),
        );
        let folder = cli.config_folder()?;
        let tenant = assemble::own_tenant(cli)?;
        let tenant = Arc::new(tenant.caching_in(&folder.join(assemble::CACHE_FOLDER), false));
        if let Some(note) = tenant.config.load().ok().and_then(|config| tenant.docroots.overruled_note(&config)) {
            super::output::tell(format_args!("mcp-guide: {note}"));
        }
        Ok(Self {
            guide,
            caller: Caller::nameless(Arc::default(), Era::Modern, Role::Reader, tenant),
            session_id: None,
        })
    }

    pub fn bound(cli: &Cli, dir: &Path) -> Result<Self, String> {
        let mut terminal = Self::unbound(cli)?;
        terminal.session_id = terminal.call("set_project", json!({"path": root_of(dir)?}))?.session_id;
        Ok(terminal)
    }

    pub fn call(&self, name: &str, mut arguments: Value) -> Result<Envelope, String> {
        arguments["session_id"] = self.session_id.clone().into();
        let tool = guide::tools::all().find(|tool| tool.name == name).ok_or("there is no such tool")?;
        match self.guide.handle(&Call::Tool(tool, variables(arguments)), &self.caller, None, &NoCourier) {
            guide::Outcome::Done(Envelope { failure: Some(failure), .. }) => Err(failure.text),
            guide::Outcome::Done(envelope) => Ok(envelope),
            guide::Outcome::Ask(_) => Err("it has questions; give the answers as options".into()),
        }
    }

    pub fn look<T>(&self, look: impl FnOnce(&View<'_>) -> Result<T, Failure>) -> Result<T, String> {
        self.guide.look(&self.caller, self.session_id.as_deref(), look).map_err(|failure| failure.text)
    }
}

/// The folder given; or else the git repository around the working folder; or else that folder.
pub fn project_root(given: Option<&Path>) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    given.or_else(|| crate::rules::git_dir::checkout_of(&here)).unwrap_or(&here).into()
}

/// The folder as an agent started in it would name it.
pub fn root_of(dir: &Path) -> Result<String, String> {
    let whole = std::path::absolute(dir)
        .ok()
        .filter(|whole| whole.is_dir())
        .ok_or_else(|| format!("{} is not a folder", dir.display()))?;
    Ok(whole.to_string_lossy().into())
}
