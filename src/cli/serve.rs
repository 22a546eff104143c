//! Runs the server on stdio or HTTP.

use std::io::IsTerminal;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::http::Uri;
use clap::CommandFactory;
use tokio::runtime::Builder;
use tokio_util::sync::CancellationToken;

use super::assemble::{guide, journal, rules, service};
use super::logging;
use super::options::{Cli, path_of};
use super::output::{Exit, tell};
use crate::machine::Transport;
use crate::machine::replica::Terms;
use crate::mcp::http::auth::Auth;
use crate::mcp::http::{self, Rates};
use crate::mcp::{Service, stdio};
use crate::os;
use crate::project::tenant::{Docroots, Lifespan, Tenant};
use crate::session::local::SystemMachinery;
use crate::session::rows::Replica;
use crate::store::ConfigStore;
use crate::store::config_file::ConfigFile;
use crate::store::postgres::{Database, Migration, TenantStore};
use crate::text::wording::closest;
use crate::tools::context::fit::Fit;

/// Work that may wait runs on these threads; more of it queues.
const MAX_BLOCKING_THREADS: usize = 64;
/// A save that is under way may finish.
const LAST_WORK: Duration = Duration::from_millis(500);
const SWEEP_EVERY: Duration = Duration::from_secs(5);

pub(crate) fn run(cli: &Cli) -> Exit {
    let endpoint =
        (!cli.transport.eq_ignore_ascii_case("stdio")).then(|| Endpoint::parse(&cli.transport)).transpose()?;
    let _log = logging::start(cli)?;
    let fit = Fit { is_for_all: cli.fit_host, started: SystemTime::now(), folder: os::canonical(".").ok() };
    let mut builder = if endpoint.is_some() { Builder::new_multi_thread() } else { Builder::new_current_thread() };
    let runtime =
        builder.enable_all().max_blocking_threads(MAX_BLOCKING_THREADS).build().map_err(|error| error.to_string())?;
    let served = match endpoint {
        Some(endpoint) => runtime.block_on(over_http(cli, endpoint, fit)),
        None => runtime.block_on(over_stdio(cli, fit)),
    };
    runtime.shutdown_timeout(LAST_WORK);
    served.map(|()| ExitCode::SUCCESS)
}

fn finish(service: &Service, broken: &CancellationToken, served: std::io::Result<()>) -> Result<(), String> {
    // [PROBE-6]
    service.guide.interactions.shutdown();
    if broken.is_cancelled() {
        Err("stopped, because the journal can't be written".into())
    } else {
        served.map_err(|error| error.to_string())
    }
}

fn stop_or(broken: CancellationToken) -> Result<impl Future<Output = ()>, String> {
    let stop = os::stop_requested().map_err(|error| error.to_string())?;
    Ok(async move { broken.run_until_cancelled(stop).await.unwrap_or_default() })
}

async fn over_stdio(cli: &Cli, fit: Fit) -> Result<(), String> {
    if cli.http.auth.is_some() || cli.http.store.is_some() {
        return Err("--auth and --store are for HTTP; give a transport such as http://localhost:8080".into());
    }
    let (service, broken) = service(cli, Transport::Stdio, Arc::new(SystemMachinery::default()))?;
    service.fit_to_hosts(fit);
    let stop = stop_or(broken.clone())?;
    if std::io::stdin().is_terminal() {
        tell(
            "mcp-guide is waiting for an MCP client on standard input; Ctrl-D stops it.\nTo read your guidelines here, run `mcp-guide get guidelines`. To register with a host, run `mcp-guide install --help`.",
        );
    }
    let (input, output) = rmcp::transport::io::stdio_pipes();
    let served = tokio::select! {
        served = stdio::serve(service.clone(), Box::new(input), Box::new(output)) => served,
        () = stop => Ok(()),
    };
    finish(&service, &broken, served)
}

struct Endpoint {
    is_tls: bool,
    address: SocketAddr,
    path: String,
}

impl Endpoint {
    fn parse(text: &str) -> Result<Self, String> {
        let unknown = || {
            let advice = match closest(text, Cli::command().get_subcommands().map(clap::Command::get_name), 0.8) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => "try stdio, http://localhost:8080 or --help".into(),
            };
            format!("`{text}` is neither a command nor a transport; {advice}")
        };
        let (scheme, rest) = text.split_once("://").unwrap_or((text, ""));
        let (is_tls, default_host, default_port) = match scheme.to_ascii_lowercase().as_str() {
            "http" => (false, "localhost", 8080),
            "https" => (true, "0.0.0.0", 443),
            _ => return Err(unknown()),
        };
        let host = if rest.is_empty() || rest.starts_with([':', '/']) { default_host } else { "" };
        let uri: Uri = format!("http://{host}{rest}").parse().map_err(|_| unknown())?;
        let (host, authority) = uri.host().zip(uri.authority()).ok_or_else(unknown)?;
        let port = if authority == host { default_port } else { uri.port_u16().ok_or_else(unknown)? };
        let addresses =
            (host.trim_matches(['[', ']']), port).to_socket_addrs().map_err(|error| format!("{host}: {error}"))?;
        let address = addresses.min_by_key(SocketAddr::is_ipv6).ok_or_else(unknown)?;
        let prefix = uri.path().trim_end_matches('/');
        Ok(Self { is_tls, address, path: format!("{}/mcp", prefix.strip_suffix("/mcp").unwrap_or(prefix)) })
    }
}

async fn over_http(cli: &Cli, endpoint: Endpoint, fit: Fit) -> Result<(), String> {
    let given = &cli.http;
    if !endpoint.address.ip().is_loopback() && given.auth.is_none() && !given.allow_anonymous {
        return Err(format!(
            "anyone who reaches {} could read and change every project; pass --auth FILE, or --allow-anonymous",
            endpoint.address
        ));
    }
    let tls = match (endpoint.is_tls, &given.ssl_certfile) {
        (true, Some(certificate)) => Some((
            path_of("--ssl-certfile", certificate)?,
            path_of("--ssl-keyfile", given.ssl_keyfile.as_ref().unwrap_or(certificate))?,
        )),
        (true, None) => return Err("https needs --ssl-certfile".into()),
        (false, Some(_)) => {
            return Err("--ssl-certfile is for https; give a transport such as https://localhost:8443".into());
        }
        (false, None) => None,
    };
    let folder = cli.folders.config_folder()?;
    // The server's own config.yaml gives the rate limits, and the docroot that tenants share.
    let own = ConfigFile::new(&folder).load().map_err(|error| error.to_string())?;
    let docroots = cli.folders.docroots()?;
    let shared =
        Docroots { shared: docroots.in_force(&own).into(), follows_config: false, usual: None, ..docroots.clone() };
    let database = match &given.store {
        Some(url) => Some(Database::open(url, Migration::Always).await?),
        None => None,
    };
    let (store, max_stored) = (database.clone(), cli.max_stored);
    let open_tenant = move |name: &str, own| {
        let docroots = Docroots { own, ..shared.clone() };
        match store.clone().map(|database| Arc::new(TenantStore::new(database, name))) {
            Some(store) => Tenant::new(store.clone(), store, docroots),
            None => Tenant::in_folder(&folder.join("tenants").join(name), docroots, Lifespan::Server),
        }
        .storing_at_most(max_stored)
    };
    let (service, broken) = match database {
        Some(database) => {
            let terms = Terms { rules: rules(cli, Transport::Http), lease_timeout: given.lease_timeout };
            let (journal, broken) =
                journal(cli, terms.rules, Some((terms.lease_timeout, database.sealing_key.clone())))?;
            let replicated = Arc::new(Replica { rows: database.clone(), terms, journal });
            tokio::spawn(sweep(replicated.clone()));
            (
                Service::new(
                    guide(cli, replicated),
                    cli.server_name.clone(),
                    Arc::new(open_tenant("", None)),
                    Some(database),
                ),
                broken,
            )
        }
        None => service(cli, Transport::Http, Arc::new(SystemMachinery::default()))?,
    };
    tokio::task::block_in_place(|| service.settle_skills(own.global_flags.is_on("mcp-skills")));
    let options = http::Options {
        path: endpoint.path,
        tls,
        allowed_hosts: given.allowed_host.clone(),
        allowed_origins: given.allowed_origin.clone(),
        auth: given
            .auth
            .as_ref()
            .map(|file| Auth::open(path_of("--auth", file)?, Box::new(open_tenant)))
            .transpose()?,
        rates: Rates::of(&own),
        idle_timeout: Duration::from_millis(cli.idle_timeout),
        drain_delay: Duration::from_millis(given.drain_delay.unwrap_or(if given.store.is_some() { 3_000 } else { 0 })),
    };
    service.fit_to_hosts(fit);
    let stop = stop_or(broken.clone())?;
    let listener = TcpListener::bind(endpoint.address)
        .map_err(|error| format!("can't listen on {}: {error}", endpoint.address))?;
    finish(&service, &broken, http::serve(service.clone(), listener, options, stop).await)
}

async fn sweep(replicated: Arc<Replica>) {
    loop {
        tokio::time::sleep(SWEEP_EVERY).await;
        let replicated = replicated.clone();
        // A failure is logged where it happens, and the next sweep makes up for it.
        let _ = tokio::task::spawn_blocking(move || replicated.sweep()).await;
    }
}
