//! The command line. It resolves options and prints results; the work is done in the folders below.

pub(crate) mod assemble;
pub(crate) mod audit;
pub(crate) mod check;
pub(crate) mod explain;
pub(crate) mod get;
pub(crate) mod hook;
pub(crate) mod logging;
pub(crate) mod options;
pub(crate) mod output;
pub(crate) mod receipts;
pub(crate) mod serve;
pub(crate) mod store;
pub(crate) mod verify;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::CommandFactory;

use crate::hosts::AgentHost;
use crate::pack::{self, Manner, Packs};
use crate::project::installation::Installation;
use crate::project::schema;
use crate::project::team::file::PackSource;
use crate::project::tenant::Lifespan;
use crate::repo::checkout::named_folder;
use crate::repo::git_dir::checkout_of;
use crate::setup::install::Wanted;
use crate::setup::{doctor, eject, init, install, uninstall};
use crate::text::printout::Printout;
use options::{Cli, CliCommand, PackCommand, SchemaOf};
use output::{Exit, print, tell};

pub fn main() -> ExitCode {
    if let Some(exit) = hook::quickly() {
        return exit;
    }
    let cli = options::parse(std::env::args_os()).unwrap_or_else(|error| error.exit());
    run(&cli).unwrap_or_else(|reason| {
        tell(format_args!("mcp-guide: {reason}"));
        ExitCode::FAILURE
    })
}

/// The folder given; or else the git repository around the working folder; or else that folder.
fn project_root(given: Option<&Path>) -> Result<PathBuf, String> {
    let here = std::env::current_dir().unwrap_or_default();
    named_folder(given.or_else(|| checkout_of(&here)).unwrap_or(&here))
}

/// Prints what the work has to say, also if it then fails. The work tells whether all is well.
fn report(work: impl FnOnce(&mut Printout) -> Result<bool, String>) -> Exit {
    let mut out = Printout::default();
    let is_well = work(&mut out);
    print(out.0)?;
    Ok(if is_well? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn run(cli: &Cli) -> Exit {
    let installation =
        || assemble::installation(&cli.folders, cli.tool_prefix.as_deref(), &cli.prompt_name, Lifespan::Command);
    // For the commands whose answer depends on the docroot.
    let with_documents = || installation().inspect(warn_if_docroot_is_overruled);
    let Some(command) = &cli.command else { return serve::run(cli) };
    match command {
        CliCommand::Get { expression, project } => {
            get::run(cli, with_documents()?, expression, &project_root(project.as_deref())?)
        }
        CliCommand::Init(options) => report(|out| {
            let root = project_root(options.project.as_deref())?;
            init::run(&with_documents()?, &root, &options.hosts, options.dry_run, out).map(|()| true)
        }),
        CliCommand::Check(options) => check::run(&with_documents()?, &project_root(options.dir.as_deref())?, options),
        CliCommand::Verify(options) => Ok(verify::run(project_root(options.dir.as_deref()), options)),
        CliCommand::Pack { command, project } => {
            report(|out| run_pack(command, project.as_deref(), &installation, out))
        }
        CliCommand::Explain { path, host, project } => {
            // With --project the path starts there; otherwise it is as the shell completed it.
            let here = if project.is_some() { PathBuf::new() } else { std::env::current_dir().unwrap_or_default() };
            explain::run(
                &with_documents()?,
                &project_root(project.as_deref())?,
                &here.join(path),
                host.map(AgentHost::facts),
            )
        }
        CliCommand::Install(options) => report(|out| {
            let (place, host) = (&options.place, options.host.facts());
            let hooks = options.hooks || (host.hooks.is_some() && !options.no_hooks);
            let wanted = Wanted { hooks, pointer: options.pointer, for_user: place.user, dry_run: place.dry_run };
            install::run(&installation()?, host, &project_root(place.project.as_deref())?, wanted, out).map(|()| true)
        }),
        CliCommand::Uninstall { host, place } => report(|out| {
            uninstall::run(*host, &project_root(place.project.as_deref())?, place.user, place.dry_run, out)
                .map(|()| true)
        }),
        CliCommand::Doctor { project } => {
            report(|out| Ok(doctor::run(&installation()?, &project_root(project.as_deref())?, out)))
        }
        CliCommand::Schema { file: SchemaOf::Project } => print(format_args!("{:#}\n", schema::of_project_file())),
        CliCommand::Schema { file: SchemaOf::Guardrail } => print(format_args!("{:#}\n", schema::of_guardrail())),
        CliCommand::Receipts(options) => receipts::run(&installation()?, options),
        CliCommand::Hook(options) => Ok(hook::run(options, &cli.folders)),
        CliCommand::Eject { path } => {
            let (copy, warning) = eject::run(&with_documents()?, &project_root(None)?, path)?;
            warning.into_iter().for_each(|warning| tell(format_args!("mcp-guide: {warning}")));
            print(format_args!("{}\n", copy.display()))
        }
        CliCommand::Replay(options) => audit::replay(options),
        CliCommand::JournalKey { file } => audit::make_key(file),
        CliCommand::Token { name, role } => store::token(name, role),
        CliCommand::Store { direction, tenant } => store::run(cli, *direction, tenant.as_deref()),
        CliCommand::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "mcp-guide", &mut script);
            print(String::from_utf8_lossy(&script))
        }
    }
}

fn warn_if_docroot_is_overruled(Installation { tenant, .. }: &Installation) {
    if let Some(note) = tenant.config.load().ok().and_then(|config| tenant.docroots.overruled_note(&config)) {
        tell(format_args!("mcp-guide: {note}"));
    }
}

fn run_pack(
    command: &PackCommand,
    project: Option<&Path>,
    installation: &dyn Fn() -> Result<Installation, String>,
    out: &mut Printout,
) -> Result<bool, String> {
    let here = crate::os::canonical(".").unwrap_or_default();
    let root = project_root(project.or(pack::nearest_home(&here)))?;
    let mut packs = Packs::open(&root, out)?;
    match command {
        PackCommand::Add { name, source, reference, path, include, scope, force } => {
            let (git, reference, path, include) =
                (Some(source.clone()), reference.clone(), path.clone(), include.clone());
            packs.add(
                name,
                PackSource { git, reference, path, include },
                &here,
                Manner { force: *force, dry_run: false, scope },
            )?;
            drop(packs);
            let warning = installation().ok().and_then(|it| pack::weight::warning(&it.project(&root).ok()?, name));
            out.add(warning.map(|warning| warning + "\n").unwrap_or_default());
            Ok(true)
        }
        PackCommand::Update { name, reference, dry_run, force } => {
            packs.update(name.as_deref(), reference.as_deref(), Manner { force: *force, dry_run: *dry_run, scope: &[] })
        }
        PackCommand::Outdated { name } => packs.are_current(name.as_deref()),
        PackCommand::Remove { name, force } => packs.remove(name, *force).map(|()| true),
        PackCommand::List => {
            packs.list();
            Ok(true)
        }
    }
}
