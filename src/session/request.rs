//! One request's dealings with the core, in the order that they happen.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::bound::BoundSession;
use super::journal::Journal;
use super::probe_file::ProbeFile;
use super::shell::{Core, Guard};
use crate::machine::access::{self, Principal};
use crate::machine::seats::{self, Seats};
use crate::machine::tasks::{Enabled, Reply, Topic};
use crate::machine::{
    Answer, Binding, Channel, ConnectionId, Era, Generation, Input, InteractionId, Named, Refusal, RequestId,
    SessionKey, Step,
};
use crate::os;
use crate::root::{self, Form, Identity, PathError, Root};

/// Who a request comes from, as far as the interpreter needs to know.
#[derive(Clone, Debug)]
pub(crate) struct Visitor {
    pub principal: Arc<Principal>,
    pub era: Era,
    pub revision: String,
    pub client_name: String,
    pub client_version: String,
    pub connection: Option<ConnectionId>,
    /// Whether the client lists the instructions extension.
    pub extension: bool,
    /// Whether the client's name is that of a host which hides `_meta` from its model.
    pub is_agent_host: bool,
}

impl Visitor {
    fn names(&self, ledger: &dyn Ledger, session_id: &str) -> Named {
        access::named(&self.principal, ledger.find(session_id).as_ref().map(|(id, owner)| (*id, &**owner)))
    }

    /// Returns the id's current Session for a subscription or a completion, without counting as a request on it.
    pub(crate) fn watch(&self, ledger: &dyn Ledger, session_id: &str) -> Option<Arc<BoundSession>> {
        let Named::Id(id) = self.names(ledger, session_id) else { return None };
        ledger.session(ledger.watched(id, self.era)?)
    }
}

/// Where the interactions are kept.
pub(crate) trait Interactions: Send + Sync {
    /// Lends a ledger for the length of one request.
    fn visit(&self, visitor: &Visitor, visit: &mut dyn FnMut(&dyn Ledger));

    /// Whether a request can be served without waiting for another machine.
    fn is_in_memory(&self) -> bool;

    fn close(&self, connection: ConnectionId);

    fn shutdown(&self);
    /// Whether a request without an id might have to bind `PWD`, which can save the configuration and so block.
    fn may_bind_unasked(&self) -> bool {
        false
    }
}

/// The core, and the tables that turn its handles into text and back.
pub(crate) trait Ledger: Core {
    /// A number for a new request, interaction or generation.
    fn fresh(&self) -> u64;

    /// The interaction with this public id, and who bound it.
    fn find(&self, session_id: &str) -> Option<(InteractionId, Arc<Principal>)>;

    /// How many interactions this caller holds.
    fn held_by(&self, principal: &Principal) -> usize;

    /// Submits a `BeginBind`, if `machine::seats` gives the caller a seat. `Err` if it does not.
    fn begin_bind(&self, begin: Input, caller: &Arc<Principal>, limit: usize) -> Result<Option<Answer>, NoSeat> {
        has_seat(self.held_by(caller), limit).then(|| self.submit(begin)).ok_or(NoSeat)
    }
    /// Sleeps briefly, so that other requests can make progress.
    fn pause(&self) {
        std::thread::sleep(PAUSE);
    }
    fn journal(&self) -> Option<&Journal> {
        None
    }
    /// The answer of `Process::watched`.
    fn watched(&self, id: InteractionId, era: Era) -> Option<SessionKey>;

    /// The answer of `Process::may_read_root`.
    fn may_read_root(&self) -> bool;

    /// Returns the revision of the tenant's store, if the query that found the interaction also read it.
    fn revision(&self) -> Option<u64> {
        None
    }

    fn session(&self, key: SessionKey) -> Option<Arc<BoundSession>>;

    /// Keeps a Session's text before it is published, so that it is there for the first request
    /// that is admitted to it. `visitor` is given for a first bind.
    fn stage(&self, key: SessionKey, session: Arc<BoundSession>, visitor: Option<&Visitor>) -> Binding;

    fn unstage(&self, key: SessionKey);

    /// The probe's file, while there is one.
    fn probe(&self) -> Option<Arc<ProbeFile>> {
        None
    }

    /// Why no request can be served now, if that is so.
    fn outage(&self) -> Option<String>;
}

const PAUSE: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NoSeat;

pub(crate) fn has_seat(held: usize, limit: usize) -> bool {
    seats::transition(Seats { held }, seats::Event::Take { limit }).1.contains(&seats::Effect::Grant)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RequestError {
    Refused(Refusal),
    Path(PathError),
    /// A variable or account in the path does not exist.
    Expansion(String),
    Name,
    Unavailable(String),
}

impl From<PathError> for RequestError {
    fn from(error: PathError) -> Self {
        Self::Path(error)
    }
}

/// What a bind or switch selects.
#[derive(Clone, Copy, Debug)]
pub(crate) enum BindTarget<'a> {
    Path(&'a str),
    Name(&'a str),
}

/// Dropping it finishes the request.
pub(crate) struct Request<'a> {
    ledger: &'a dyn Ledger,
    visitor: &'a Visitor,
    id: RequestId,
    lease: Guard<'a, dyn Ledger + 'a>,
    admitted: Option<(SessionKey, Arc<BoundSession>)>,
    connection: Option<ConnectionId>,
    /// How many interactions the request's caller may hold.
    pub(crate) seat_limit: usize,
    /// Whether the request's last bind failed because another bind on the connection was in the way.
    pub(crate) has_lost_bind: bool,
}

/// An instruction that this request must carry. If this value is dropped, the instruction returns
/// to its place in the queue.
pub(crate) struct Instruction<'a> {
    pub topic: Topic,
    pub earlier_sends: u8,
    pub channel: Channel,
    reservation: Guard<'a, dyn Ledger + 'a>,
}

impl Instruction<'_> {
    pub(crate) fn sent(self) {
        self.reservation.settle(Step::Sent);
    }

    pub(crate) fn blank(self) {
        self.reservation.settle(Step::Blank);
    }
}

impl<'a> Request<'a> {
    pub(crate) fn new(ledger: &'a dyn Ledger, visitor: &'a Visitor) -> Self {
        let id = RequestId(ledger.fresh());
        Self {
            ledger,
            visitor,
            id,
            lease: Guard::lease(ledger, id),
            admitted: None,
            connection: visitor.connection,
            seat_limit: usize::MAX,
            has_lost_bind: false,
        }
    }

    pub(crate) fn id(&self) -> RequestId {
        self.id
    }

    /// The Session that this request works on, and saves to. [LIFE-2]
    pub(crate) fn session(&self) -> Option<&Arc<BoundSession>> {
        self.admitted.as_ref().map(|(_, session)| session)
    }

    /// Asks the core to admit the request. Returns whether the request must first bind `PWD`.
    pub(crate) fn arrive(
        &mut self,
        session_id: Option<&str>,
        by_connection: bool,
        needs_project: bool,
    ) -> Result<bool, RequestError> {
        self.ledger.submit(Input::Sweep);
        let named = session_id.map_or(Named::Nothing, |id| self.visitor.names(self.ledger, id));
        let connection = self.connection.filter(|_| by_connection);
        match self.ledger.submit(Input::Arrive {
            request: self.id,
            era: self.visitor.era,
            named,
            connection,
            needs_project,
        }) {
            Some(Answer::Admitted(key)) => self.admitted = self.ledger.session(key).map(|session| (key, session)),
            Some(Answer::Unbound) => {}
            Some(Answer::BindPwd) => self.connection = Some(ConnectionId::PWD),
            other => return Err(self.failure(other)),
        }
        Ok(self.connection == Some(ConnectionId::PWD))
    }

    /// Binds, with `prepare` as the I/O between begin and commit.
    pub(crate) fn bind<E: From<RequestError>>(
        &mut self,
        path: &str,
        prepare: impl FnOnce(&BoundSession) -> Result<(), E>,
    ) -> Result<(), E> {
        let path = &os::native(path);
        let form = root::classify(path).map_err(RequestError::Path)?;
        let fresh = InteractionId(self.ledger.fresh());
        let begin =
            Input::BeginBind { request: self.id, era: self.visitor.era, connection: self.connection, form, fresh };
        let limit = self.seat_limit;
        let answer = self.ledger.begin_bind(begin, &self.visitor.principal, limit).map_err(|NoSeat| {
            RequestError::Unavailable(format!(
                "This caller already holds {limit} sessions; use one of them, or try again when one has expired."
            ))
        })?;
        self.has_lost_bind = answer == Some(Answer::Refused(Refusal::AlreadyBound));
        let shared = self.granted(answer)?;
        let claim = self.lease.claim();
        let root = resolve(path, None, shared)?;
        // A version 4 UUID has 122 random bits. The id becomes public only once the commit succeeds. [ERA-6]
        let session = BoundSession::new(uuid::Uuid::new_v4().to_string(), root.clone(), Identity::of(&root));
        prepare(&session)?;
        Ok(self.commit(claim, fresh, session, Some(self.visitor))?)
    }

    /// Switches, with `prepare` as the I/O between begin and commit. [BIND-4] [BIND-5]
    pub(crate) fn switch<E: From<RequestError>>(
        &mut self,
        target: BindTarget<'_>,
        prepare: impl FnOnce(&BoundSession) -> Result<(), E>,
    ) -> Result<(), E> {
        let (key, from) = self.admitted.clone().ok_or(RequestError::Refused(Refusal::InvalidSession))?;
        let form = match target {
            BindTarget::Path(path) => root::classify(path).map_err(RequestError::Path)?,
            BindTarget::Name(_) => Form::Absolute,
        };
        let shared = self.granted(self.lease.step(Step::BeginSwitch { form }))?;
        let claim = self.lease.claim();
        let (identity, root) = match target {
            BindTarget::Path(path) => {
                resolve(&os::native(path), Some(&from.root), shared).map(|root| (Identity::of(&root), root))?
            }
            // The root is kept as it is, never resolved again. [PATH-2]
            BindTarget::Name(name) => (from.identity.renamed(name).ok_or(RequestError::Name)?, from.root.clone()),
        };
        let session = BoundSession::new(from.id.clone(), root, identity);
        prepare(&session)?;
        Ok(self.commit(claim, key.interaction, session, None)?)
    }

    fn commit(
        &mut self,
        claim: Guard<'a, dyn Ledger + 'a>,
        interaction: InteractionId,
        session: BoundSession,
        newcomer: Option<&Visitor>,
    ) -> Result<(), RequestError> {
        let key = SessionKey { interaction, generation: Generation(self.ledger.fresh()) };
        let session = Arc::new(session);
        let binding = self.ledger.stage(key, session.clone(), newcomer);
        let answer = claim.settle(Step::Commit { binding });
        if answer == Some(Answer::Published(key)) {
            self.admitted = Some((key, session));
            return Ok(());
        }
        self.ledger.unstage(key);
        if answer == Some(Answer::Unchanged) { Ok(()) } else { Err(self.failure(answer)) }
    }

    /// Reports an agent's reply to the core, and returns whether a task was waiting for it.
    pub(crate) fn reply(&self, reply: Reply, valid: bool) -> Result<bool, RequestError> {
        match self.lease.step(Step::Reply { reply, valid }) {
            Some(Answer::Expected) => Ok(true),
            Some(Answer::Unasked) => Ok(false),
            other => Err(self.failure(other)),
        }
    }

    pub(crate) fn probe_path(&self) -> Option<PathBuf> {
        self.ledger.probe().map(|probe| probe.path.clone())
    }

    /// Whether a file that the agent sent is, or once was, a probe.
    pub(crate) fn is_probe(path: &str) -> bool {
        crate::text::paths::file_name(path).starts_with(super::probe_file::PREFIX)
    }

    /// Reports a file that may answer the probe, and returns whether the file settled the probe. [PROBE-4]
    pub(crate) fn probe_reply(&self, path: &str, content: &str) -> bool {
        let Some(probe) = self.ledger.probe().filter(|probe| probe.path == Path::new(path)) else { return false };
        let matches = probe.is_secret(content);
        let reply = Input::ProbeReply { request: self.id, matches, is_padded: !matches && probe.is_in(content) };
        self.ledger.submit(reply) == Some(Answer::Expected)
    }

    pub(crate) fn collect(&self, enabled: Vec<Enabled>) -> Option<Instruction<'a>> {
        let Visitor { extension, is_agent_host, .. } = *self.visitor;
        match self.lease.step(Step::Collect { extension, is_agent_host, enabled })? {
            Answer::Deliver { topic, earlier_sends, channel } => {
                Some(Instruction { topic, earlier_sends, channel, reservation: self.lease.reservation() })
            }
            _ => None,
        }
    }

    fn granted(&self, answer: Option<Answer>) -> Result<bool, RequestError> {
        if let Some(Answer::Granted { shared }) = answer { Ok(shared) } else { Err(self.failure(answer)) }
    }

    fn failure(&self, answer: Option<Answer>) -> RequestError {
        match answer {
            Some(Answer::Refused(refusal)) => RequestError::Refused(refusal),
            _ => RequestError::Unavailable(
                self.ledger.outage().unwrap_or_else(|| "the server gave no answer; try again".into()),
            ),
        }
    }
}

/// Turns a path into a root. Unless the file system is `shared`, this touches neither disk nor environment. A first
/// bind has no `base`, so a path that expands to a relative one is refused. [PATH-1] [PATH-2] [BIND-2]
fn resolve(path: &str, base: Option<&Root>, shared: bool) -> Result<Root, RequestError> {
    if !shared {
        return Ok(Root::parse(path)?);
    }
    let expanded = if root::classify(path)? == Form::Shorthand {
        os::expand(path).map_err(RequestError::Expansion)?
    } else {
        path.into()
    };
    let lexical = base.map_or_else(|| Root::parse(&expanded), |base| base.join(&expanded))?;
    match Path::new(lexical.as_str()) {
        here if here.is_absolute() => Ok(Root::parse(&os::resolve_links(here).to_string_lossy())?),
        _ => Ok(lexical),
    }
}
