//! Connections: TLS, the pool, and the one that listens for changes.

use std::time::Duration;

use deadpool_postgres::{Manager, Pool, Runtime};
use futures_util::StreamExt;
use tokio::sync::broadcast;
use tokio_postgres::{AsyncMessage, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

const POOL_SIZE: usize = 16;
const RECONNECT_AFTER: Duration = Duration::from_secs(1);

pub fn settings(url: &str) -> Result<(Config, MakeRustlsConnect), String> {
    // The certificate and host name are always verified, so libpq's stricter modes are `require`.
    let url = url.replace("sslmode=verify-full", "sslmode=require").replace("sslmode=verify-ca", "sslmode=require");
    let mut settings: Config =
        url.parse().map_err(|_| "--store takes a URL like postgres://user:password@host/database?sslmode=require")?;
    settings.connect_timeout(PATIENCE).application_name("mcp-guide");
    // The database must give up too, or a frozen replica would keep a tenant's row locked.
    let patience = PATIENCE.as_millis();
    let options = format!(
        "-c statement_timeout={patience} -c idle_in_transaction_session_timeout={} {}",
        4 * patience,
        settings.get_options().unwrap_or_default()
    );
    settings.options(options);
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    let provider = rustls::crypto::aws_lc_rs::default_provider().into();
    let tls = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| error.to_string())?
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok((settings, MakeRustlsConnect::new(tls)))
}

pub fn pool(settings: Config, tls: MakeRustlsConnect) -> Result<Pool, String> {
    let builder = Pool::builder(Manager::new(settings, tls)).max_size(POOL_SIZE).runtime(Runtime::Tokio1);
    builder.wait_timeout(Some(PATIENCE)).create_timeout(Some(PATIENCE)).build().map_err(|error| error.to_string())
}

/// Passes on each NOTIFY, and connects again whenever the connection is lost.
pub async fn listen(settings: Config, tls: MakeRustlsConnect, changes: broadcast::Sender<String>) {
    loop {
        if let Ok((client, mut connection)) = settings.connect(tls.clone()).await {
            let mut messages = futures_util::stream::poll_fn(move |context| connection.poll_message(context));
            let changes = &changes;
            let relay = async move {
                while let Some(Ok(message)) = messages.next().await {
                    if let AsyncMessage::Notification(notice) = message {
                        let _ = changes.send(notice.payload().into());
                    }
                }
            };
            let _ = tokio::join!(client.batch_execute("LISTEN guide_changes"), relay);
        }
        tokio::time::sleep(RECONNECT_AFTER).await;
    }
}

/// For a connection, and for each statement. [TEAM-8]
pub const PATIENCE: Duration = Duration::from_secs(3);
