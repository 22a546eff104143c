//! The stdio transport. No line ends or silences the server, and at the end of input it first
//! answers what it has read. [HOST-4]

use std::collections::HashSet;
use std::io;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use rmcp::model::*;
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use serde::Deserialize;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::{Mutex, watch};

use super::connection::Handler;
use super::subscriptions::{Admitted, Looked, Versions};
use super::{Pass, Service, skills};

pub(crate) const MAX_LINE_BYTES: usize = 32 << 20;
/// Reading stops while this many requests are unanswered. The limit exceeds that on streams, so
/// that open streams can't use it up.
const MAX_IN_FLIGHT: usize = 2 * Pass::MAX_STREAMS;

type StdioReader = Box<dyn AsyncRead + Send + Unpin>;
type StdioWriter = Box<dyn AsyncWrite + Send + Unpin>;

pub async fn serve(service: Arc<Service>, input: StdioReader, output: StdioWriter) -> io::Result<()> {
    let pass = Pass::anonymous(service.tenant.clone(), Pass::MAX_STREAMS);

    let lines = Lines {
        service: service.clone(),
        pass: pass.clone(),
        input: BufReader::new(input),
        line: Vec::new(),
        is_too_long: false,

        output: Arc::new(Mutex::new(output)),
        in_flight: watch::Sender::default(),
        refusal: None,
        has_asked: false,
        looks: Vec::new(),
    };

    match Handler::new(service, Some(pass)).serve(lines).await {
        Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
        // The client left before it chose an era.
        Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::TransportError { .. }) => Ok(()),
        Err(error) => Err(io::Error::other(error)),
    }
}

struct Lines {
    service: Arc<Service>,
    pass: Pass,
    input: BufReader<StdioReader>,
    line: Vec<u8>,
    is_too_long: bool,

    output: Arc<Mutex<StdioWriter>>,
    in_flight: watch::Sender<HashSet<RequestId>>,
    /// An error reply is kept here until it is written, because rmcp may drop `receive` at any await.
    refusal: Option<BoxFuture<'static, io::Result<()>>>,
    has_asked: bool,
    /// The first reads of new subscriptions. Each is acknowledged only after its read, so that it misses no later edit.
    looks: Vec<Looked>,
}

/// Recovers the id of a malformed line, if the id comes before the fault.
fn id_of(line: &[u8]) -> Option<RequestId> {
    let start = line.windows(4).take(256).position(|window| window == b"\"id\"")?;
    let rest = line[start + 4..].trim_ascii_start().strip_prefix(b":")?;
    RequestId::deserialize(&mut serde_json::Deserializer::from_slice(rest)).ok()
}

fn parse(line: &[u8]) -> serde_json::Result<ClientJsonRpcMessage> {
    match serde_json::from_slice(line)? {
        ClientJsonRpcMessage::Request(list) if list.request.method() == "skills/list" => {
            serde_json::from_slice(skills::rerouted(line).as_deref().unwrap_or(line))
        }
        message => Ok(message),
    }
}

impl Lines {
    /// Fills `line`. False at the end of input; a last line needs no newline.
    async fn read_line(&mut self) -> bool {
        loop {
            let Ok(chunk @ [_, ..]) = self.input.fill_buf().await else { return !self.line.is_empty() };
            let end = chunk.iter().position(|byte| *byte == b'\n');
            let (part, used) = end.map_or((chunk, chunk.len()), |end| (&chunk[..end], end + 1));
            self.is_too_long |= self.line.len() + part.len() > MAX_LINE_BYTES;
            if !self.is_too_long {
                self.line.extend_from_slice(part);
            }
            self.input.consume(used);
            if end.is_some() {
                return true;
            }
        }
    }

    #[expect(clippy::result_large_err, reason = "a message is larger still")]
    fn accept(&mut self, line: &[u8]) -> Result<Option<ClientJsonRpcMessage>, (ErrorData, Option<RequestId>)> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        if std::mem::take(&mut self.is_too_long) {
            return Err((
                ErrorData::invalid_request(format!("A message has at most {MAX_LINE_BYTES} bytes."), None),
                id_of(line),
            ));
        }
        match parse(line) {
            Err(_) if line.is_empty() => Ok(None),
            Err(error) if error.is_data() => {
                Err((ErrorData::invalid_request("That is not one JSON-RPC 2.0 message.", None), id_of(line)))
            }
            Err(error) => {
                Err((ErrorData::parse_error(format!("That line can't be read as JSON: {error}."), None), id_of(line)))
            }
            Ok(JsonRpcMessage::Request(mut request)) => {
                if self.in_flight.borrow().contains(&request.id) {
                    return Err((
                        ErrorData::invalid_request("A request with that id is still in flight.", None),
                        Some(request.id),
                    ));
                }
                if let ClientRequest::SubscriptionsListenRequest(listen) = &mut request.request {
                    let look = || Versions::before_listening(&self.service, &self.pass, &listen.params.notifications);
                    let admitted =
                        Admitted::new(&self.pass, look).map_err(|error| (error, Some(request.id.clone())))?;
                    self.looks.retain(|look| look.peek().is_none());
                    self.looks.push(admitted.versions.clone());
                    listen.extensions.insert(admitted);
                }
                self.in_flight.send_if_modified(|ids| ids.insert(request.id.clone()));
                Ok(Some(JsonRpcMessage::Request(request)))
            }
            Ok(JsonRpcMessage::Notification(notification)) => {
                if let ClientNotification::CancelledNotification(cancelled) = &notification.notification {
                    self.in_flight
                        .send_if_modified(|ids| cancelled.params.request_id.as_ref().is_some_and(|id| ids.remove(id)));
                }
                Ok(Some(JsonRpcMessage::Notification(notification)))
            }
            // rmcp gives up if the first message is a response.
            Ok(response) => Ok(Some(response).filter(|_| self.has_asked)),
        }
    }

    fn write(&self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + use<> {
        let (output, line) = (self.output.clone(), serde_json::to_vec(&message));
        async move {
            let mut line = line.map_err(io::Error::other)?;
            line.push(b'\n');
            let mut output = output.lock().await;
            output.write_all(&line).await?;

            output.flush().await
        }
    }

    async fn wait_until_in_flight_is_below(&mut self, limit: usize) {
        if self.in_flight.borrow().len() >= limit {
            let _ = self.in_flight.subscribe().wait_for(|ids| ids.len() < limit).await;
        }
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(response.id.clone()),
            JsonRpcMessage::Error(error) => error.id.clone(),
            JsonRpcMessage::Request(_) | JsonRpcMessage::Notification(_) => None,
        };
        self.has_asked |= matches!(message, JsonRpcMessage::Request(_));
        let acknowledges = matches!(&message, JsonRpcMessage::Notification(it) if matches!(it.notification, ServerNotification::SubscriptionsAcknowledgedNotification(_)));
        let looks = if acknowledges { self.looks.clone() } else { Vec::new() };
        let (written, in_flight) = (self.write(message), self.in_flight.clone());
        async move {
            for look in looks {
                look.await;
            }
            let written = written.await;
            in_flight.send_if_modified(|ids| answered.is_some_and(|id| ids.remove(&id)));
            written
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if let Some(refusal) = &mut self.refusal {
                let _ = refusal.await;
                self.refusal = None;
            }
            self.wait_until_in_flight_is_below(MAX_IN_FLIGHT).await;
            if self.service.stopping.is_cancelled() || !self.read_line().await {
                self.service.stopping.cancel();
                self.wait_until_in_flight_is_below(1).await;
                return None;
            }
            let line = std::mem::take(&mut self.line);

            match self.accept(&line) {
                Ok(None) => {}
                Ok(message) => return message,
                Err((error, id)) => self.refusal = Some(Box::pin(self.write(ServerJsonRpcMessage::error(error, id)))),
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.lock().await.flush().await
    }
}
