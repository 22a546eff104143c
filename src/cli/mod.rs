//! The command line: serving, and the commands for people.

mod assemble;
mod audit;
mod check;
mod eject;
mod explain;
mod get;
mod install;
mod logging;
mod options;
mod output;
mod serve;
mod store;
mod terminal;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use options::CliCommand;
use output::{Exit, print};

pub use assemble::service;
pub use options::Cli;

pub fn main() -> ExitCode {
    // Hosts and compose files pass an unset variable as an empty one.
    let is_empty = |name| std::env::var_os(name).is_some_and(|value| value.is_empty());
    let command = Cli::command()
        .mut_args(|arg| if arg.get_env().map(OsString::from).is_some_and(is_empty) { arg.env(None) } else { arg });
    let cli = Cli::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit());
    run(&cli).unwrap_or_else(|reason| {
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
        Some(CliCommand::Check { dir, json }) => check::run(cli, &terminal::project_root(dir.as_deref()), *json),
        Some(CliCommand::Explain { path, project }) => explain::run(cli, path, project.as_deref()),
        Some(CliCommand::Install(install)) => install::run(cli, install),
        Some(CliCommand::Eject { path }) => eject::run(cli, path),
        Some(CliCommand::Replay { file, explain }) => audit::replay(file, *explain),
        Some(CliCommand::Token { name, role }) => store::token(name, role),
        Some(CliCommand::Store { direction, tenant }) => store::run(cli, *direction, tenant.as_deref()),
        Some(CliCommand::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "mcp-guide", &mut script);
            print(String::from_utf8_lossy(&script))
        }
    }
}
