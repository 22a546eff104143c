//! Puts the server together from its options.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::options::{Cli, Folders, path_of};
use crate::machine::access::Toolset;
use crate::machine::{Millis, Rules, Transport};
use crate::mcp::Service;
use crate::project::installation::Installation;
use crate::project::tenant::Lifespan;
use crate::project::tenant::Tenant;
use crate::session::journal::{Journal, Setup};
use crate::session::local::{Local, Machinery};
use crate::session::request::Interactions;
use crate::session::signing::Signer;
use crate::tools::catalogue::Tools;
use crate::tools::context::server::{Guide, ServerSettings};

pub(crate) fn rules(cli: &Cli, transport: Transport) -> Rules {
    let (use_pwd, inline_instructions) = (cli.use_pwd && !cli.no_use_pwd, cli.inline_instructions);
    Rules {
        use_pwd,
        inline_instructions,
        idle_timeout: cli.idle_timeout,
        probe_timeout: cli.probe_timeout,
        ..Rules::new(transport)
    }
}

pub(crate) fn guide(cli: &Cli, interactions: Arc<dyn Interactions>) -> Guide {
    let settings = ServerSettings {
        tool_prefix: tool_prefix(cli.tool_prefix.as_deref()),
        prompt_name: cli.prompt_name.clone(),
        toolset: if cli.tools == "reader" { Toolset::Reader } else { Toolset::All },
        page_bytes: cli.page_bytes.map(|bytes| bytes as usize),
        pwd: std::env::var("PWD").ok(),
        form_timeout: Duration::from_millis(cli.form_timeout),
        run_tasks: !cli.no_tasks,
        is_on_stdio: cli.transport.eq_ignore_ascii_case("stdio"),
        max_interactions_per_caller: match (&cli.http.auth, &cli.http.store) {
            (Some(_), _) => cli.http.max_interactions,
            // A replica holds one interaction at a time, so its own limit never counts them.
            (None, Some(_)) => Rules::new(Transport::Http).max_interactions,
            (None, None) => usize::MAX,
        },
    };
    Guide { settings, interactions }
}

fn tool_prefix(given: Option<&str>) -> String {
    let prefix = given.unwrap_or_default().trim_end_matches('_');
    if prefix.is_empty() { String::new() } else { format!("{prefix}_") }
}

/// The tenant of a server without callers, or of a command.
pub(crate) fn own_tenant(folders: &Folders, life: Lifespan) -> Result<Tenant, String> {
    Ok(Tenant::in_folder(&folders.config_folder()?, folders.docroots()?, life))
}

pub(crate) fn installation(
    folders: &Folders,
    prefix: Option<&str>,
    prompt_name: &str,
    life: Lifespan,
) -> Result<Installation, String> {
    let mut named_folders = Vec::new();
    for (option, given) in [("--configdir", &folders.configdir), ("--docroot", &folders.docroot)] {
        if let Some(path) = given.as_deref().filter(|path| !path.is_empty()) {
            named_folders.push([option.into(), path_of(option, path)?.to_string_lossy().into()]);
        }
    }
    Ok(Installation {
        config_folder: folders.config_folder()?,
        tenant: own_tenant(folders, life)?,
        named_folders,
        prompt_name: prompt_name.into(),
        tool_prefix: tool_prefix(prefix),
        tools: &Tools,
    })
}

/// A server on the embedded store. It touches no file but the journal. Once the token is cancelled,
/// the journal has failed and the server must stop.
pub fn service(
    cli: &Cli,
    transport: Transport,
    machinery: Arc<dyn Machinery>,
) -> Result<(Arc<Service>, CancellationToken), String> {
    let rules = rules(cli, transport);
    let (journal, broken) = journal(cli, rules, None)?;
    let tenant = Arc::new(own_tenant(&cli.folders, Lifespan::Server)?.storing_at_most(cli.max_stored));
    Ok((Service::new(guide(cli, Local::new(rules, machinery, journal)), cli.server_name.clone(), tenant, None), broken))
}

/// The token is cancelled when the journal fails.
pub(crate) fn journal(
    cli: &Cli,

    rules: Rules,
    replica: Option<(Millis, String)>,
) -> Result<(Option<Journal>, CancellationToken), String> {
    let broken = CancellationToken::new();
    let Some(file) = &cli.journal else {
        return cli.journal_key.as_ref().map_or(Ok((None, broken)), |_| Err("--journal-key needs --journal".into()));
    };
    let signer = cli.journal_key.as_ref().map(|key| Signer::read(&path_of("--journal-key", key)?)).transpose()?;
    let stop = broken.clone();
    let on_failure = move |reason: &str| {
        tracing::error!(reason);
        stop.cancel();
    };
    let opened = Journal::open(&path_of("--journal", file)?, rules, Setup { signer, replica }, on_failure);
    Ok((Some(opened.map_err(|error| format!("--journal {file} can't be written: {error}"))?), broken))
}
