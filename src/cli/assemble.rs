//! Puts the server together from its options.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::options::{Cli, path_of};
use crate::guide::{Docroots, Guide, Settings, Tenant};
use crate::machine::Millis;
use crate::machine::access::Toolset;
use crate::machine::{Rules, Transport};
use crate::mcp::Service;
use crate::runtime::journal::Journal;
use crate::runtime::journal::Setup;
use crate::runtime::signing::Signer;
use crate::runtime::{Interactions, Local, Machinery};
use crate::store::config_file::ConfigFile;
use crate::store::sqlite::Sqlite;

/// In the config folder.
pub const CACHE_FOLDER: &str = "cache";

pub fn rules(cli: &Cli, transport: Transport) -> Rules {
    let (use_pwd, inline_instructions) = (cli.use_pwd && !cli.no_use_pwd, cli.inline_instructions);
    Rules {
        use_pwd,
        inline_instructions,
        idle_timeout: cli.idle_timeout,
        probe_timeout: cli.probe_timeout,
        ..Rules::new(transport)
    }
}

pub fn guide(cli: &Cli, interactions: Arc<dyn Interactions>) -> Guide {
    let prefix = cli.tool_prefix.as_deref().unwrap_or_default().trim_end_matches('_');
    let settings = Settings {
        tool_prefix: if prefix.is_empty() { String::new() } else { format!("{prefix}_") },
        prompt_name: cli.prompt_name.clone(),
        toolset: if cli.tools == "reader" { Toolset::Reader } else { Toolset::All },
        page_bytes: cli.page_bytes.map(|bytes| bytes as usize),
        pwd: std::env::var("PWD").ok(),
        form_timeout: Duration::from_millis(cli.form_timeout),
        run_tasks: !cli.no_tasks,
        max_interactions_per_caller: match (&cli.http.auth, &cli.http.store) {
            (Some(_), _) => cli.http.max_interactions,
            // A replica holds one interaction at a time, so its own limit never counts them.
            (None, Some(_)) => Rules::new(Transport::Http).max_interactions,
            (None, None) => usize::MAX,
        },
    };
    Guide { settings, interactions }
}

pub fn tenant_in(folder: &Path, docroots: Docroots) -> Tenant {
    Tenant::new(Arc::new(ConfigFile::new(folder)), Arc::new(Sqlite::new(folder)), docroots)
        .caching_in(&folder.join(CACHE_FOLDER), true)
}

/// The tenant of a server without callers.
pub fn own_tenant(cli: &Cli) -> Result<Tenant, String> {
    let folder = cli.config_folder()?;
    Ok(tenant_in(&folder, cli.docroots()?))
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
    let tenant = Arc::new(own_tenant(cli)?.storing_at_most(cli.max_stored));
    Ok((Service::new(guide(cli, Local::new(rules, machinery, journal)), cli.server_name.clone(), tenant, None), broken))
}

/// The token is cancelled when the journal fails.
pub fn journal(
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
    let opened = Journal::open_with(&path_of("--journal", file)?, rules, Setup { signer, replica }, on_failure);
    Ok((Some(opened.map_err(|error| format!("--journal {file} can't be written: {error}"))?), broken))
}
