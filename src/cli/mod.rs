//! The command line: serving, and the commands for people.

mod assemble;
mod audit;
mod check;
mod eject;
mod explain;
mod get;
mod hook;
mod init;
mod install;
mod logging;
mod options;
mod output;
mod pack;
mod receipts;
mod serve;
mod store;
mod terminal;

use std::process::ExitCode;

use clap::CommandFactory;

use options::CliCommand;
use output::{Exit, print};

pub use assemble::service;
pub use options::Cli;

pub fn main() -> ExitCode {
    if let Some(exit) = hook::quickly() {
        return exit;
    }
    let line = options::parse(std::env::args_os()).unwrap_or_else(|error| error.exit());
    run(&line).unwrap_or_else(|reason| {
        output::tell(format_args!("mcp-guide: {reason}"));
        ExitCode::FAILURE
    })
}

fn run(cli: &Cli) -> Exit {
    match &cli.command {
        None => serve::run(cli),
        Some(CliCommand::Get { expression, project }) => {
            get::run(cli, expression, &terminal::project_root(project.as_deref()))
        }
        Some(CliCommand::Init(command)) => init::run(cli, command),
        Some(CliCommand::Check(command)) => check::run(cli, command),
        Some(CliCommand::Pack { command, project }) => pack::run(command, project.as_deref()),
        Some(CliCommand::Explain { path, project }) => explain::run(cli, path, project.as_deref()),
        Some(CliCommand::Install(install)) => install::add::run(cli, install),
        Some(CliCommand::Uninstall(place)) => install::remove::run(place),
        Some(CliCommand::Doctor { project }) => install::doctor::run(cli, &terminal::project_root(project.as_deref())),
        Some(CliCommand::Receipts(command)) => receipts::run(cli, command),
        Some(CliCommand::Hook(command)) => Ok(hook::run(command, cli.configdir.as_deref())),
        Some(CliCommand::Eject { path }) => eject::run(cli, path),
        Some(CliCommand::Replay(command)) => audit::replay(command),
        Some(CliCommand::JournalKey { file }) => audit::make_key(file),
        Some(CliCommand::Token { name, role }) => store::token(name, role),
        Some(CliCommand::Store { direction, tenant }) => store::run(cli, *direction, tenant.as_deref()),
        Some(CliCommand::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "mcp-guide", &mut script);
            print(String::from_utf8_lossy(&script))
        }
    }
}
