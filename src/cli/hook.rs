//! `mcp-guide hook`. Whatever goes wrong, it exits with 0 and the host's tool runs. [HOOK-7]

use std::ffi::OsString;
use std::io::{self, Read};
use std::path::Path;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Duration;

use clap::{Parser, ValueEnum};

use super::options::{HookCommand, config_folder};
use super::output::tell;
use super::terminal::Terminal;
use crate::guide::briefing::{Draft, Hook};
use crate::hosts::AgentHost;
use crate::text::scalar::boolean;

const MAX_INPUT_BYTES: u64 = 64 << 20;
/// Another program may hold the lock on `config.yaml`, and a host waits for its hooks.
const SETTINGS_PATIENCE: Duration = Duration::from_secs(2);

/// The usual way to call it. It runs at every tool call, so it is parsed without building the whole
/// command line, and no variable that is meant for the server can stop it.
#[derive(Parser)]
#[command(disable_help_flag = true)]
struct Quick {
    #[command(flatten)]
    hook: HookCommand,
    #[arg(short, long, env = "MG_CONFIGDIR")]
    configdir: Option<String>,
    #[arg(short, long)]
    docroot: Option<String>,
}

/// A hook's command ends in `; exit 0`. Codex may run it with cmd.exe, which passes that on as words.
fn arguments() -> Vec<OsString> {
    let mut words = Vec::from_iter(std::env::args_os());
    if let [.., last, exit, zero] = &mut words[..]
        && let Some(own) =
            last.to_str().and_then(|last| last.strip_suffix(';')).filter(|_| exit == "exit" && zero == "0")
    {
        *last = own.into();
        words.truncate(words.len() - 2);
    }
    words
}

/// `None` if that is not how it was called.
pub fn quickly() -> Option<ExitCode> {
    let mut words = arguments().into_iter().skip(1).peekable();
    words.peek().filter(|word| *word == "hook")?;
    let Quick { hook, configdir, .. } = Quick::try_parse_from(words).ok()?;
    Some(run(&hook, configdir.as_deref()))
}

pub fn run(command: &HookCommand, configdir: Option<&str>) -> ExitCode {
    let mut input = Vec::new();
    // Even when it is off, since a host may mind a pipe that is closed on it.
    let read = io::stdin().lock().take(MAX_INPUT_BYTES).read_to_end(&mut input).map_err(|error| error.to_string());
    if std::env::var("MG_HOOKS").is_ok_and(|word| boolean(&word) == Some(false)) {
        return ExitCode::SUCCESS;
    }
    let answer = || {
        let host =
            AgentHost::from_str(&command.host, true).map_err(|_| format!("there is no host `{}`", command.host))?;
        let (folder, event) = (config_folder(configdir)?, command.event.as_deref().unwrap_or_default());
        let hook = Hook { host: host.facts(), config_folder: &folder, event, is_users: command.user, draft: &draft };
        hook.run(&input, &mut io::stdout().lock()).map_err(|error| error.to_string())
    };
    if let Ok(Err(reason)) = std::panic::catch_unwind(|| read.and_then(|_| answer())) {
        tell(format_args!("mcp-guide: the hook did nothing: {reason}"));
    }
    ExitCode::SUCCESS
}

fn draft(root: &Path) -> Draft {
    let (root, (sender, drafted)) = (root.to_owned(), mpsc::channel());
    let read = move || {
        let cli = super::options::parse(arguments()).map_err(|error| error.kind().to_string())?;
        Terminal::bound(&cli, &root)?.look(Draft::of)
    };
    let _ = std::thread::Builder::new().spawn(move || sender.send(read()));
    let drafted =
        drafted.recv_timeout(SETTINGS_PATIENCE).unwrap_or_else(|_| Err("they could not be read in time".into()));
    drafted.unwrap_or_else(Draft::in_trouble)
}
