//! Runs the synchronous guide for an asynchronous request.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rmcp::model::{
    CallToolResult, ContentBlock, CustomNotification, ErrorData, InputRequiredResult, MetaObject, ServerNotification,
};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::Service;
use super::connection::{Context, Handler, audit, result_meta};
use super::forms::{self, Resumed};
use crate::machine::Era;
use crate::project::error_type::ErrorType;
use crate::project::failure::Failure;
use crate::tools::context::caller::Caller;
use crate::tools::context::view::View;
use crate::tools::dispatch::Call;
use crate::tools::envelope::{Envelope, Outcome};
use crate::tools::tasks::instructions::{Courier, Notice};

/// This is the shortest of the stores' timeouts. A call that fails sooner met a limit, and is not counted as an outage.
const A_TIMEOUT: Duration = Duration::from_millis(2_500);

pub(crate) enum WireReply {
    Done(Done),
    Ask(InputRequiredResult),
}

pub(crate) struct Done {
    pub envelope: Value,
    pub meta: Option<MetaObject>,
    pub is_fitted: bool,
}

/// A result as a model reads it best: the value with its own newlines, and a line for each other field.
fn to_plain_text(envelope: &Value) -> String {
    let field = |(key, value): (&String, &Value)| {
        let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim_end().into());
        match key.as_str() {
            // These fields are redundant: the message gives the cursor, and the error's text repeats its data.
            "success" | "next_cursor" | "error_data" => None,
            "value" => Some(text + "\n"),
            _ => Some(format!("{key}: {text}")),
        }
    };
    Vec::from_iter(envelope.as_object().into_iter().flatten().filter_map(field)).join("\n")
}

pub(crate) fn tool_result(Done { envelope, meta, is_fitted }: Done) -> CallToolResult {
    let is_error = Some(envelope["success"] == false);
    let (text, structured) = if is_fitted {
        // [HOST-6]
        (to_plain_text(&envelope), None)
    } else {
        // Some clients show only the text, and some only the structured content, so both are sent. [HOST-3]
        (envelope.to_string(), Some(envelope))
    };
    let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
    (result.is_error, result.structured_content, result.meta) = (is_error, structured, meta);
    result
}

/// Turns a panic into an error reply, because rmcp never answers for a handler that panics.
fn crashed<E>(_: E) -> ErrorData {
    ErrorData::internal_error("The server failed on this request; others still work.", None)
}

pub(crate) async fn run(
    handler: &Handler,
    call: Call,
    resumed: Resumed,
    context: &Context,
) -> Result<WireReply, ErrorData> {
    let mut caller = handler.caller(context)?;
    forms::resume(handler, &call, &mut caller, resumed).inspect_err(|_| audit(context, "bad_request_state"))?;
    loop {
        match once(handler, &call, &caller, context).await.inspect_err(|_| audit(context, "failed"))? {
            Outcome::Done(envelope) if call.is_protocol_error(&caller, &envelope) => {
                audit(context, "not_found");
                let uri = if let Call::Resource(uri) = &call { uri.as_str() } else { "" };
                let text = envelope.failure.map(|failure| failure.text).unwrap_or_default();
                return Err(ErrorData::invalid_params(text, Some(json!({"uri": uri, "error_type": "not_found"}))));
            }
            Outcome::Done(envelope) => {
                audit(context, outcome_of(&envelope));
                return Ok(WireReply::Done(done(&handler.service, &caller, envelope)));
            }
            Outcome::Ask(questions) if caller.visitor.era == Era::Modern => {
                audit(context, "input_required");
                return forms::require_input(handler, &call, &caller, &questions).map(WireReply::Ask);
            }
            // The request holds no lease while the user thinks.
            Outcome::Ask(questions) => Box::pin(forms::ask(handler, &mut caller, questions, context)).await,
        }
    }
}

/// Returns the call's outcome as the audit log names it.
pub(crate) fn outcome_of(envelope: &Envelope) -> &'static str {
    envelope.failure.as_ref().map_or("ok", |failure| failure.kind)
}

/// [SEND-4] [CACHE-1]
pub(crate) fn done(service: &Service, caller: &Caller, mut envelope: Envelope) -> Done {
    let mut meta = result_meta(service, caller.visitor.era);
    let own = [
        ("instructions", envelope.queued_for_meta.take().map(Value::from)),
        ("cache", envelope.cache.map(|policy| json!(policy))),
    ];
    if own.iter().any(|(_, value)| value.is_some()) {
        meta.insert(
            "mcp-guide".into(),
            Value::from_iter(own.into_iter().filter_map(|(key, value)| Some((key, value?)))),
        );
    }
    Done {
        envelope: envelope.into_json(),
        meta: Some(meta).filter(|meta| !meta.is_empty()),
        is_fitted: service.fit(caller).is_some(),
    }
}

struct Wire {
    cancelled: Option<CancellationToken>,
    notices: Option<mpsc::Sender<(Notice, oneshot::Sender<bool>)>>,
}

impl Courier for Wire {
    fn is_cancelled(&self) -> bool {
        self.cancelled.as_ref().is_some_and(CancellationToken::is_cancelled)
    }

    fn notify(&self, notice: Notice) -> bool {
        let (report, sent) = oneshot::channel();
        self.notices.as_ref().is_some_and(|notices| notices.blocking_send((notice, report)).is_ok())
            && sent.blocking_recv() == Ok(true)
    }
}

/// Runs a plain read on this thread, which is cheaper than a hand-over. Returns `None` if the call might have to wait.
fn in_place(
    service: &Service,
    call: &Call,
    caller: &Caller,
    cancelled: Option<CancellationToken>,
) -> Option<Result<Outcome, ErrorData>> {
    let config = service.guide.without_waiting(call, caller).filter(|_| !caller.visitor.extension)?;
    let wire = Wire { cancelled, notices: None };
    let work = || service.guide.handle_fitted(call, caller, Some(config), service.fit(caller), &wire);
    Some(catch_unwind(AssertUnwindSafe(work)).map_err(crashed))
}

async fn once(handler: &Handler, call: &Call, caller: &Caller, context: &Context) -> Result<Outcome, ErrorData> {
    match in_place(&handler.service, call, caller, Some(context.ct.clone())) {
        Some(outcome) => outcome,
        // Rare paths are boxed to keep the future small, since rmcp moves a request's whole future several times.
        None => Box::pin(on_another_thread(handler, call, caller, context)).await,
    }
}

async fn on_another_thread(
    handler: &Handler,
    call: &Call,
    caller: &Caller,
    context: &Context,
) -> Result<Outcome, ErrorData> {
    let (service, cancelled) = (&handler.service, Some(context.ct.clone()));
    let place = match service.lanes.enter(&caller.visitor.principal.tenant, call.may_write()).await {
        Ok(place) => place,
        Err(failure) => return Ok(Envelope::from(failure).into()),
    };
    let (notices, mut to_send) = mpsc::channel(1);
    let (service, call, caller) = (Arc::clone(service), call.clone(), caller.clone());
    let work = tokio::task::spawn_blocking(move || {
        let started = Instant::now();
        let outcome = service.guide.handle_fitted(
            &call,
            &caller,
            None,
            service.fit(&caller),
            &Wire { cancelled, notices: Some(notices) },
        );
        let failure = if let Outcome::Done(envelope) = &outcome { envelope.failure.as_ref() } else { None };
        if failure.and_then(Failure::error_type) == Some(ErrorType::Unavailable) && started.elapsed() >= A_TIMEOUT {
            place.note_outage();
        }
        outcome
    });
    // The request's own task sends each notice, so that the notice goes on the request's own stream. [SEND-5]
    while let Some((notice, report)) = to_send.recv().await {
        let notification = CustomNotification::new("notifications/instructions/dispatch", Some(json!(notice)));
        let sent = context
            .ct
            .run_until_cancelled(context.peer.send_notification(ServerNotification::CustomNotification(notification)))
            .await;
        let _ = report.send(matches!(sent, Some(Ok(()))));
    }
    work.await.map_err(crashed)
}

/// Serves a method that has no envelope, so a failure becomes a protocol error.
pub(crate) async fn look<T: Send + 'static>(
    handler: &Handler,
    context: &Context,
    session_id: Option<String>,
    look: impl FnOnce(&View<'_>) -> Result<T, Failure> + Send + 'static,
) -> Result<T, ErrorData> {
    let (service, caller) = (handler.service.clone(), handler.caller(context)?);
    let seen = tokio::task::spawn_blocking(move || service.guide.look(&caller, session_id.as_deref(), look))
        .await
        .map_err(crashed)?;
    seen.map_err(|failure| {
        audit(context, failure.kind);
        let data = Some(json!({"error_type": failure.kind}));
        if matches!(failure.error_type(), Some(ErrorType::Unavailable | ErrorType::ConfigRead)) {
            ErrorData::internal_error(failure.text, data)
        } else {
            ErrorData::invalid_params(failure.text, data)
        }
    })
}
