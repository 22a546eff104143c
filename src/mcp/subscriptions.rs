//! Change notices. [MCP-6]
//!
//! A subscriber is told when reading its URI would give it something else. That is found by
//! reading as that caller, so nobody hears of a change that they could not see.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::{ErrorData, ResourceUpdatedNotificationParam, SubscriptionFilter};
use rmcp::service::SubscriptionContext;
use tokio::sync::{OwnedSemaphorePermit, broadcast};
use tokio_util::task::AbortOnDropHandle;

use super::handler::{Context, Handler};
use super::{Pass, Service};
use crate::guide::Caller;
use crate::{content, os};

pub const MAX_URIS: usize = 64;
const LOOK_EVERY: Duration = Duration::from_millis(500);
/// The database announces its own changes, so there this is only for files and switches.
const LOOK_EVERY_ON_REPLICAS: Duration = Duration::from_secs(3);

/// A connection's subscriptions that are not a `subscriptions/listen`, by URI.
#[derive(Default)]
pub struct Subscriptions(Mutex<HashMap<String, AbortOnDropHandle<()>>>);

impl Subscriptions {
    pub fn end(&self, uri: &str) {
        os::lock(&self.0).remove(uri);
    }

    /// Calls `notify` at each change, until that fails or the connection goes.
    pub fn start<F: Future<Output = bool> + Send>(
        &self,
        key: String,
        mut watcher: Watcher,
        notify: impl Fn() -> F + Send + 'static,
    ) {
        let task = tokio::spawn(async move { while watcher.next().await.is_some() && notify().await {} });
        os::lock(&self.0).insert(key, AbortOnDropHandle::new(task));
    }
}

pub struct Watcher {
    service: Arc<Service>,
    caller: Caller,
    pass: Pass,
    versions: Vec<(String, Option<u64>)>,
    announced: Option<broadcast::Receiver<String>>,
    _permit: OwnedSemaphorePermit,
}

impl Watcher {
    pub async fn new(handler: &Handler, uris: Vec<String>, context: &Context) -> Result<Self, ErrorData> {
        let (service, pass) = (handler.service.clone(), handler.pass(context)?.clone());
        let permit = pass.streams.clone().try_acquire_owned().map_err(|_| {
            ErrorData::invalid_request("This caller has too many subscriptions open; end one first.", None)
        })?;
        let announced = service.database.as_ref().map(|database| database.changes.subscribe());
        let versions = uris.into_iter().map(|uri| (uri, None)).collect();
        let mut watcher =
            Self { service, caller: handler.caller(context)?, pass, versions, announced, _permit: permit };
        watcher.look().await;
        Ok(watcher)
    }

    /// The URIs that changed; `None` once the caller's credentials no longer hold.
    async fn look(&mut self) -> Option<Vec<String>> {
        let (service, caller, is_valid, versions) =
            (self.service.clone(), self.caller.clone(), self.pass.is_still_valid.clone(), self.versions.clone());
        let read = move || {
            is_valid
                .is_none_or(|is_valid| is_valid())
                .then(|| Vec::from_iter(versions.iter().map(|(uri, _)| service.guide.version_of(&caller, uri))))
        };
        let seen = tokio::task::spawn_blocking(read).await.ok()??;
        let changed = |((uri, known), now): (&mut (String, Option<u64>), Option<u64>)| {
            known.replace(now?).is_some_and(|before| Some(before) != now).then(|| uri.clone())
        };
        Some(self.versions.iter_mut().zip(seen).filter_map(changed).collect())
    }

    async fn next(&mut self) -> Option<Vec<String>> {
        loop {
            let (tenant, announced) = (&self.pass.principal.tenant, &mut self.announced);
            let pause = async {
                let Some(announced) = announced else { return tokio::time::sleep(LOOK_EVERY).await };
                let ours = async { while announced.recv().await.is_ok_and(|changed| changed != *tenant) {} };
                let _ = tokio::time::timeout(LOOK_EVERY_ON_REPLICAS, ours).await;
                *announced = announced.resubscribe();
            };
            self.service.stopping.run_until_cancelled(pause).await?;
            let changed = self.look().await?;
            if !changed.is_empty() {
                return Some(changed);
            }
        }
    }
}

/// The acknowledgement shows the client which of its URIs were taken.
pub fn accepted(requested: &SubscriptionFilter) -> SubscriptionFilter {
    let ours = |uris: &Vec<String>| {
        uris.iter().filter(|uri| content::uri::parse(uri).is_ok()).take(MAX_URIS).cloned().collect()
    };
    let mut accepted = SubscriptionFilter::default();
    accepted.resource_subscriptions = requested.resource_subscriptions.as_ref().map(ours);
    accepted
}

pub async fn listen(handler: &Handler, context: SubscriptionContext) -> Result<(), ErrorData> {
    let uris = context.accepted().resource_subscriptions.clone().unwrap_or_default();
    let mut watcher = Watcher::new(handler, uris, context.request_context()).await?;
    while let Some(Some(changed)) = context.request_context().ct.run_until_cancelled(watcher.next()).await {
        for uri in changed {
            if context.sink().notify_resource_updated(uri).await.is_err() {
                return Ok(());
            }
        }
    }
    Ok(())
}

pub async fn subscribe(handler: &Handler, uri: String, context: &Context) -> Result<(), ErrorData> {
    if uri.starts_with(content::uri::SCHEME) {
        content::uri::parse(&uri).map_err(|reason| ErrorData::invalid_params(reason, None))?;
    }
    handler.subscriptions.end(&uri);
    let (watcher, peer) = (Watcher::new(handler, vec![uri.clone()], context).await?, context.peer.clone());
    handler.subscriptions.start(uri.clone(), watcher, move || {
        let (peer, uri) = (peer.clone(), uri.clone());
        async move { peer.notify_resource_updated(ResourceUpdatedNotificationParam::new(uri)).await.is_ok() }
    });
    Ok(())
}
