//! `mcp-guide hook`. Whatever goes wrong, it exits with 0 and the host's tool runs. [HOOK-7]

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};

use super::assemble::installation;
use super::options::{Folders, HookCommand};
use super::output::tell;
use crate::hook::input::read_event;
use crate::hook::output::{Answer, REFUSED};
use crate::hook::run::Hook;
use crate::hosts::AgentHost;
use crate::project::tenant::Lifespan;
use crate::text::scalar::boolean;

/// The usual way to call it. It runs at every tool call, so it is parsed without building the whole
/// command line, and no variable that is meant for the server can stop it.
#[derive(Parser)]
#[command(disable_help_flag = true)]
struct Quick {
    #[command(flatten)]
    hook: HookCommand,
    #[arg(short, long, env = "MG_CONFIGDIR")]
    configdir: Option<String>,
    #[arg(short, long, env = "MG_DOCROOT")]
    docroot: Option<String>,
    #[arg(long)]
    allow_docs: Vec<String>,
    #[arg(long)]
    no_builtin: bool,
}

/// A hook's command ends in `; exit 0`. Codex may run it with cmd.exe, which passes that on as words.
fn arguments() -> Vec<OsString> {
    let mut words = Vec::from_iter(std::env::args_os());
    let ends_well = matches!(&words[..], [.., exit, zero] if exit == "exit" && zero == "0");
    let own = |(at, word): (usize, &OsString)| Some((at, OsString::from(word.to_str()?.strip_suffix(';')?)));
    if let Some((at, last)) = words.iter().enumerate().find_map(own).filter(|_| ends_well) {
        words.splice(at.., [last]);
    }
    words
}

/// `None` if that is not how it was called.
pub(crate) fn quickly() -> Option<ExitCode> {
    let mut words = arguments().into_iter().skip(1).peekable();
    words.peek().filter(|word| *word == "hook")?;
    let Quick { hook, configdir, docroot, allow_docs, no_builtin } = Quick::try_parse_from(words).ok()?;
    let no_builtin = no_builtin || variable("MG_NO_BUILTIN").and_then(|word| boolean(&word)) == Some(true);
    Some(run(&hook, &Folders { configdir, docroot, allow_docs, no_builtin }))
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub(crate) fn run(command: &HookCommand, folders: &Folders) -> ExitCode {
    // Even when it is off, since a host may mind a pipe that is closed on it.
    let input = read_event(io::stdin().lock());
    if std::env::var("MG_HOOKS").is_ok_and(|word| boolean(&word) == Some(false)) {
        return ExitCode::SUCCESS;
    }
    let Ok(host) = AgentHost::from_str(&command.host, true).map(AgentHost::facts) else {
        tell(format_args!("mcp-guide: the hook did nothing: there is no host `{}`", command.host));
        return ExitCode::SUCCESS;
    };
    let mut stdout = io::stdout().lock();
    let mut answer = Answer::new(host, &mut stdout);
    let work = || {
        let (prefix, prompt_name) =
            (variable("MCP_TOOL_PREFIX"), variable("MCP_PROMPT_NAME").unwrap_or("guide".into()));
        let installation = &installation(folders, prefix.as_deref(), &prompt_name, Lifespan::Hook)?;
        let event = command.event.as_deref().unwrap_or_default();
        let registration = u8::from(command.user) + 2 * u8::from(command.plugin);
        let hook = Hook { host, installation, event, registration, state_folder: &installation.config_folder };
        hook.run(&input?, &mut answer).map_err(|error| error.to_string())
    };
    let done = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
    if let Err(reason) = done.unwrap_or_else(|_| Err("it has a bug; please report it".into())) {
        tell(format_args!("mcp-guide: the hook did nothing: {reason}"));
        answer.notify(format!("The hook failed, so rules may be missing: {reason}."));
    }
    answer.finish().inspect(|text| tell(text)).map_or(ExitCode::SUCCESS, |_| REFUSED.into())
}
