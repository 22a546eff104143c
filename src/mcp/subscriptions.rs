//! Change notices. [MCP-6]
//!
//! A subscriber is told when reading its URI would give it something else. That is found by
//! reading as that caller, so nobody hears of a change that they could not see.

use std::sync::Arc;
use std::time::Duration;

use axum::http::request::Parts;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, ready};
use rmcp::model::{ErrorData, ResourceUpdatedNotificationParam, SubscriptionFilter};
use rmcp::service::SubscriptionContext;
use tokio::sync::{OwnedSemaphorePermit, broadcast};
use tokio_util::task::AbortOnDropHandle;

use super::connection::{Context, Handler, Subscriptions, era};
use super::{Pass, Service};
use crate::machine::Era;
use crate::tools::context::caller::Caller;
use crate::{content, os};

pub(crate) const MAX_URIS: usize = 64;
const LOOK_EVERY: Duration = Duration::from_millis(500);
/// The database announces its own changes, so replicas poll only for file edits and switches.
const LOOK_EVERY_ON_REPLICAS: Duration = Duration::from_secs(3);

impl Subscriptions {
    pub(crate) fn end(&self, uri: &str) {
        os::lock(&self.0).remove(uri);
    }

    /// Calls `notify` at each change, until that fails or the connection goes.
    pub(crate) fn start<F: Future<Output = bool> + Send>(
        &self,
        key: String,
        mut watcher: SubscriptionWatcher,
        notify: impl Fn() -> F + Send + 'static,
    ) {
        let task = tokio::spawn(async move { while watcher.next().await.is_some() && notify().await {} });
        os::lock(&self.0).insert(key, AbortOnDropHandle::new(task));
    }
}

/// A subscription that has its place in the caller's limit.
///
/// rmcp acknowledges a `subscriptions/listen` before the handler sees it. After that it must not be
/// refused, nor an edit missed. So each transport makes this first, and passes it with the request.
#[derive(Clone)]
pub(crate) struct Admitted {
    pub versions: Looked,
    pub permit: Arc<OwnedSemaphorePermit>,
}

/// The first read of a subscription's versions, which may still be running.
pub(crate) type Looked = Shared<BoxFuture<'static, Versions>>;

impl Admitted {
    pub(crate) fn new(pass: &Pass, versions: impl FnOnce() -> Looked) -> Result<Self, ErrorData> {
        let permit = pass.streams.clone().try_acquire_owned().map_err(|_| {
            ErrorData::invalid_request("This caller has too many subscriptions open; end one first.", None)
        })?;
        Ok(Self { versions: versions(), permit: permit.into() })
    }
}

/// What some URIs gave at one moment.
#[derive(Clone, Default)]
pub(crate) struct Versions(Vec<ResourceVersion>);

/// A URI, and a digest of what it gave, if it could be read.
type ResourceVersion = (String, Option<u64>);

impl Versions {
    /// Reads the version of each URI. This may block.
    pub(crate) fn read<'a>(
        service: &Service,
        pass: &Pass,
        era: Era,
        uris: impl IntoIterator<Item = &'a String>,
    ) -> Self {
        let caller = Caller::nameless(pass.principal.clone(), era, pass.role, pass.tenant.clone());
        Self(uris.into_iter().map(|uri| (uri.clone(), service.guide.version_of(&caller, uri))).collect())
    }

    /// Starts reading the requested URIs' versions on another thread.
    pub(crate) fn before_listening(service: &Arc<Service>, pass: &Pass, requested: &SubscriptionFilter) -> Looked {
        let (service, pass, uris) = (service.clone(), pass.clone(), accepted(requested).resource_subscriptions);
        let read = tokio::task::spawn_blocking(move || Self::read(&service, &pass, Era::Modern, uris.iter().flatten()));
        read.map(Result::unwrap_or_default).boxed().shared()
    }

    pub(crate) fn unread(uri: String) -> Self {
        Self(vec![(uri, None)])
    }
}

pub(crate) struct SubscriptionWatcher {
    service: Arc<Service>,
    era: Era,
    pass: Pass,
    versions: Versions,
    announced: Option<broadcast::Receiver<String>>,
    _permit: Arc<OwnedSemaphorePermit>,
}

impl SubscriptionWatcher {
    pub(crate) async fn new(handler: &Handler, versions: Versions, context: &Context) -> Result<Self, ErrorData> {
        Self::admitted(handler, Admitted::new(handler.pass(context)?, || ready(versions).boxed().shared())?, context)
            .await
    }

    async fn admitted(handler: &Handler, admitted: Admitted, context: &Context) -> Result<Self, ErrorData> {
        let (service, pass) = (handler.service.clone(), handler.pass(context)?.clone());
        let (versions, permit) = (admitted.versions.await, admitted.permit);
        let announced = service.database.as_ref().map(|database| database.changes.subscribe());
        let mut watcher = Self { service, era: era(context), pass, versions, announced, _permit: permit };
        if watcher.versions.0.iter().all(|(_, version)| version.is_none()) {
            watcher.look().await;
        }
        Ok(watcher)
    }

    /// The URIs that changed; `None` once the caller's credentials no longer hold.
    async fn look(&mut self) -> Option<Vec<String>> {
        let (service, pass, era, Versions(known)) =
            (self.service.clone(), self.pass.clone(), self.era, self.versions.clone());
        let read = move || {
            pass.is_still_valid
                .as_ref()
                .is_none_or(|is_valid| is_valid())
                .then(|| Versions::read(&service, &pass, era, known.iter().map(|(uri, _)| uri)))
        };
        let Versions(seen) = tokio::task::spawn_blocking(read).await.ok()??;
        let changed = |((_, known), (uri, now)): (&mut ResourceVersion, ResourceVersion)| {
            known.replace(now?).is_some_and(|before| Some(before) != now).then_some(uri)
        };
        Some(self.versions.0.iter_mut().zip(seen).filter_map(changed).collect())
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
pub(crate) fn accepted(requested: &SubscriptionFilter) -> SubscriptionFilter {
    let ours = |uris: &Vec<String>| {
        uris.iter().filter(|uri| content::uri::parse(uri).is_ok()).take(MAX_URIS).cloned().collect()
    };
    let mut accepted = SubscriptionFilter::default();
    accepted.resource_subscriptions = requested.resource_subscriptions.as_ref().map(ours);
    accepted
}

pub(crate) async fn listen(handler: &Handler, context: SubscriptionContext) -> Result<(), ErrorData> {
    let request = context.request_context();
    let admitted: Option<&Admitted> =
        request.extensions.get::<Parts>().map_or(request.extensions.get(), |parts| parts.extensions.get());
    let admitted = admitted.ok_or_else(|| ErrorData::internal_error("The subscription was not admitted.", None))?;
    let mut watcher = SubscriptionWatcher::admitted(handler, admitted.clone(), request).await?;
    while let Some(Some(changed)) = request.ct.run_until_cancelled(watcher.next()).await {
        for uri in changed {
            if context.sink().notify_resource_updated(uri).await.is_err() {
                return Ok(());
            }
        }
    }
    Ok(())
}

pub(crate) async fn subscribe(handler: &Handler, uri: String, context: &Context) -> Result<(), ErrorData> {
    // [MCP-9]
    content::uri::parse(&uri).map_err(|reason| ErrorData::invalid_params(reason, None))?;
    handler.subscriptions.end(&uri);
    let (watcher, peer) =
        (SubscriptionWatcher::new(handler, Versions::unread(uri.clone()), context).await?, context.peer.clone());
    handler.subscriptions.start(uri.clone(), watcher, move || {
        let (peer, uri) = (peer.clone(), uri.clone());
        async move { peer.notify_resource_updated(ResourceUpdatedNotificationParam::new(uri)).await.is_ok() }
    });
    Ok(())
}
