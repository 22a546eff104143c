//! The commands that look at a project as an agent would, through the same code.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{Cli, Outcome, serve};
use crate::content::uri::SCHEME;
use crate::content::view::render::variables;
use crate::guide::{self, Call, Caller, Courier, Envelope, Failure, Guide, Notice, View};
use crate::machine::access::Role;
use crate::machine::{Era, Transport};
use crate::runtime::{Local, SystemMachinery};
use crate::text::paths::normalise;
use crate::text::wording::suggest;

/// A project, bound as a reader, so that looking stores nothing.
pub struct Terminal {
    guide: Guide,
    caller: Caller,
    session_id: Option<String>,
}

/// No agent is here to be given instructions.
struct Nobody;

impl Courier for Nobody {
    fn is_cancelled(&self) -> bool {
        true
    }

    fn notify(&self, _: Notice) -> bool {
        false
    }
}

impl Terminal {
    pub fn unbound(cli: &Cli) -> Result<Self, String> {
        let guide = serve::guide(
            cli,
            Local::new(serve::rules(cli, Transport::Terminal), Arc::new(SystemMachinery::default()), None),
        );
        let tenant = Arc::new(serve::tenant_in(&cli.config_folder()?, cli.docroots()?));
        let stored = tenant.config.load().ok().and_then(|config| config.docroot().map(String::from));
        if let Some(stored) = stored.filter(|stored| cli.docroot.is_some() && *stored != tenant.docroots.shared) {
            eprintln!("mcp-guide: --docroot is ignored, because config.yaml names the docroot {stored}");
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

    fn call(&self, name: &str, mut arguments: Value) -> Result<Envelope, String> {
        arguments["session_id"] = self.session_id.clone().into();
        let tool = guide::tools::all().find(|tool| tool.name == name).ok_or("there is no such tool")?;
        match self.guide.handle(&Call::Tool(tool, variables(arguments)), &self.caller, None, &Nobody) {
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
    given.or_else(|| here.ancestors().find(|folder| folder.join(".git").exists())).unwrap_or(&here).into()
}

/// The folder as an agent started in it would name it.
pub fn root_of(dir: &Path) -> Result<String, String> {
    let whole = std::path::absolute(dir)
        .ok()
        .filter(|whole| whole.is_dir())
        .ok_or_else(|| format!("{} is not a folder", dir.display()))?;
    Ok(whole.to_string_lossy().into())
}

pub fn get(cli: &Cli, expression: &str, project: &Path) -> Outcome {
    let terminal = Terminal::bound(cli, project)?;
    let envelope = match expression {
        uri if uri.starts_with(SCHEME) => terminal.call("read_resource", json!({"uri": uri}))?,
        path if path.starts_with(['_', '$']) => {
            terminal.call("read_resource", json!({"uri": format!("{SCHEME}{path}")}))?
        }
        _ => terminal.call("get_content", json!({"expression": expression, "force": true}))?,
    };
    if envelope.disposition.is_none() && envelope.value.as_str().is_some_and(|text| text.starts_with(guide::NO_MATCH)) {
        return Err(format!("no document matches `{expression}`"));
    }
    envelope.message.iter().for_each(|message| eprintln!("{message}"));
    let text = envelope.value.as_str().unwrap_or_default();
    crate::cli::print(format_args!("{text}{}", if text.ends_with('\n') { "" } else { "\n" }))
}

/// Never replaces a file. [DOC-1]
pub fn eject(cli: &Cli, path: &str) -> Outcome {
    let library = Terminal::unbound(cli)?.look(|view| Ok(view.library.clone()))?;
    let path = normalise(path);
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
    let builtin = library.builtin_folder(folder).unwrap_or_default();
    let entry = builtin
        .iter()
        .find(|entry| !entry.is_folder && Some(entry.stem()) == name.split('.').next())
        .ok_or_else(|| {
            let beside = library
                .builtin_folder(&path)
                .or(library.builtin_folder(folder))
                .or(library.builtin_folder(""))
                .unwrap_or_default();
            format!("`{path}` is not a built-in file.{}", suggest(&path, beside.iter().map(|entry| &*entry.path)))
        })?;
    let own = library.entries(folder, entry.stem()).map_err(|problem| problem.to_string())?;
    if let Some(existing) = own.iter().filter(|own| own.shadows(entry)).find_map(|own| own.disk_path()) {
        return Err(format!("{} already replaces it; edit that file, or remove it first", existing.display()));
    }
    let target = library.layers().first().ok_or("there is no docroot")?.join(&*entry.path);
    let written = fs::create_dir_all(target.with_file_name(""))
        .and_then(|()| fs::File::create_new(&target)?.write_all(entry.builtin_bytes().unwrap_or_default()));
    written.map_err(|error| format!("{}: {error}", target.display()))?;
    crate::cli::print(format_args!("{}\n", target.display())).map(|_| ExitCode::SUCCESS)
}
