//! Connections: TLS, the pool, and the one that listens for changes.

use std::time::Duration;

use deadpool_postgres::{Manager, Pool, Runtime};
use futures_util::StreamExt;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::sync::broadcast;
use tokio_postgres::{AsyncMessage, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::parameters::Parameters;
use crate::os;

const POOL_SIZE: usize = 16;
const RECONNECT_AFTER: Duration = Duration::from_secs(1);

pub(crate) fn settings(url: &str) -> Result<(Config, MakeRustlsConnect), String> {
    let Parameters { driver: mut settings, root_certificates, certificate, key } =
        Parameters::read(url, |name| std::env::var(name).ok().filter(|value| !value.is_empty()))?;
    settings.connect_timeout(PATIENCE).application_name("mcp-guide");
    let certificates = |name: &str, file: &str| {
        let read = CertificateDer::pem_file_iter(os::own_path(file)?).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        read.ok()
            .filter(|found| !found.is_empty())
            .ok_or(format!("{name}={file} can't be read; give a file of PEM certificates"))
    };
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(match root_certificates {
        Some(file) => certificates("sslrootcert", &file)?,
        None => os::system_certificates(),
    });
    let provider = rustls::crypto::aws_lc_rs::default_provider().into();
    let tls = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| error.to_string())?
        .with_root_certificates(roots);
    let tls = match certificate {
        None => tls.with_no_client_auth(),
        Some(file) => {
            let key = PrivateKeyDer::from_pem_file(os::own_path(key.as_ref().unwrap_or(&file))?)
                .map_err(|_| "sslcert needs its PEM key; give sslkey=FILE")?;
            tls.with_client_auth_cert(certificates("sslcert", &file)?, key)
                .map_err(|error| format!("sslkey: {error}"))?
        }
    };
    Ok((settings, MakeRustlsConnect::new(tls)))
}

pub(crate) fn pool(settings: Config, tls: MakeRustlsConnect) -> Result<Pool, String> {
    let builder = Pool::builder(Manager::new(settings, tls)).max_size(POOL_SIZE).runtime(Runtime::Tokio1);
    builder.wait_timeout(Some(PATIENCE)).create_timeout(Some(PATIENCE)).build().map_err(|error| error.to_string())
}

/// Passes on each NOTIFY, and connects again whenever the connection is lost.
pub(crate) async fn listen(settings: Config, tls: MakeRustlsConnect, changes: broadcast::Sender<String>) {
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

/// The timeout for connecting, and for each statement. [TEAM-8]
pub(crate) const PATIENCE: Duration = Duration::from_secs(3);
