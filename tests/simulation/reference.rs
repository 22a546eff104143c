//! What the server should do, if it served one request at a time. It uses nothing of `src`.

use std::collections::{BTreeMap, BTreeSet};

/// How many Sessions a caller may hold.
pub const SEATS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Client {
    pub tenant: &'static str,
    pub name: &'static str,
    /// Only a handshake client has one.
    pub connection: Option<u64>,
}

impl Client {
    pub fn is_same_caller(self, other: Self) -> bool {
        (self.tenant, self.name) == (other.tenant, other.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Selection {
    pub root: &'static str,
    pub name: &'static str,
}

impl Selection {
    pub fn of(root: &'static str) -> Self {
        Self { root, name: root.rsplit('/').next().unwrap() }
    }
}

/// Each request has a number. It names the Session of a bind, and is the value of a mark or a report.
pub type Number = usize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Act {
    Bind(&'static str),
    SwitchRoot(&'static str),
    SwitchName(&'static str),
    Read,
    /// Saves a flag in the project.
    Mark,
    /// Sends the workflow's state, which the Session keeps.
    Report,
    Close,
}

#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub number: Number,
    pub client: Client,
    /// The bind whose `session_id` it passes.
    pub names: Option<Number>,
    pub act: Act,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Said {
    Done,
    Project(Selection, Option<Number>),
    NotWaiting,
    NoProject,
    InvalidSession,
    AlreadyBound,
    Expiring,
    NoSeat,
    /// An error of a store, or a panic.
    Failed(String),
    /// Its replica died.
    Nothing,
}

/// A request, with what its client saw and what was done to it.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub request: Request,
    pub said: Said,
    pub has_startup: bool,
    /// The reply's `session_id`, by its bind.
    pub session: Option<Number>,
    pub has_store_fault: bool,
    /// Its writes to its row may have been lost, or its lease may have run out.
    pub is_uncertain: bool,
    /// It was cancelled, or had a more urgent instruction to carry.
    pub has_no_room: bool,
    /// Another request is at work, or what one held is not released yet.
    pub is_crowded: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Held {
    pub owner: Client,
    pub selection: Selection,
    pub report: Option<Number>,
    /// Each Session is sent the start-up instruction, once.
    owes_startup: bool,
    has_idled: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct State {
    pub sessions: BTreeMap<Number, Held>,
    /// By tenant and project.
    pub marks: BTreeMap<(&'static str, Selection), Number>,
}

impl State {
    pub fn seats_of(&self, client: Client) -> usize {
        self.sessions.values().filter(|held| held.owner.is_same_caller(client)).count()
    }

    /// More than half of the idle limit passes.
    pub fn idled(mut self) -> Self {
        self.sessions.retain(|_, held| !std::mem::replace(&mut held.has_idled, true));
        self
    }

    fn admitted(&self, Request { client, names, .. }: Request) -> Result<Option<Number>, Said> {
        let is_own = |held: &Held| {
            held.owner.is_same_caller(client) && held.owner.connection.is_some() == client.connection.is_some()
        };
        let on_connection = |(_, held): &(&Number, &Held)| held.owner == client && client.connection.is_some();
        match names {
            Some(bind) if self.sessions.get(&bind).is_some_and(is_own) => Ok(Some(bind)),
            Some(_) => Err(Said::InvalidSession),
            None => Ok(self.sessions.iter().find(on_connection).map(|(bind, _)| *bind)),
        }
    }

    /// The answer where nothing goes wrong, and the Session that the request then has.
    fn serve(&mut self, request: Request, admitted: Option<Number>) -> (Said, Option<Number>) {
        let Request { number, client, act, .. } = request;
        let fresh = |owner, selection| Held { owner, selection, report: None, owes_startup: true, has_idled: false };
        let seats = self.seats_of(client);
        let said = match (act, admitted.and_then(|bind| self.sessions.get_mut(&bind))) {
            (Act::Close, _) => {
                self.sessions.retain(|_, held| held.owner != client);
                return (Said::Done, None);
            }
            (Act::Bind(_), Some(_)) => Said::AlreadyBound,
            (Act::Bind(_), None) if seats >= SEATS => Said::NoSeat,
            (Act::Bind(root), None) => {
                self.sessions.insert(number, fresh(client, Selection::of(root)));
                return (Said::Done, Some(number));
            }
            (_, None) => Said::NoProject,
            (Act::SwitchRoot(word) | Act::SwitchName(word), Some(held)) => {
                let by_name = Selection { name: word, ..held.selection };
                let selection = if act == Act::SwitchRoot(word) { Selection::of(word) } else { by_name };
                if selection != held.selection {
                    *held = fresh(held.owner, selection);
                }
                Said::Done
            }
            (Act::Read, Some(held)) => {
                Said::Project(held.selection, self.marks.get(&(client.tenant, held.selection)).copied())
            }
            (Act::Mark, Some(held)) => {
                self.marks.insert((client.tenant, held.selection), number);
                Said::Done
            }
            (Act::Report, Some(held)) => {
                held.report = Some(number);
                Said::Done
            }
        };
        (said, admitted)
    }

    /// Every state that the exchange can leave, if it comes next; none if it can't.
    fn after(&self, exchange: &Exchange) -> Vec<Self> {
        let Exchange { request, ref said, is_uncertain, is_crowded, .. } = *exchange;
        let is_lost = is_uncertain && matches!(said, Said::Failed(_) | Said::Nothing);
        let mut after = Vec::from_iter((is_lost || (is_uncertain && request.act == Act::Close)).then(|| self.clone()));
        let admitted = match self.admitted(request) {
            Ok(admitted) => admitted,
            Err(refusal) => {
                // An invalid id reads the configuration no more than it carries an instruction.
                after.extend((refusal == *said && !exchange.has_startup).then(|| self.clone()));
                return after;
            }
        };
        let mut touched = self.clone();
        let held = admitted.and_then(|bind| touched.sessions.get_mut(&bind)).filter(|_| request.act != Act::Close);
        let is_new = held.is_some_and(|held| {
            held.has_idled = false;
            held.owes_startup
        });
        let may_do_nothing = is_lost
            || match (said, request.act) {
                (Said::Failed(_), _) => exchange.has_store_fault,
                (Said::Expiring, Act::Bind(_) | Act::SwitchRoot(_) | Act::SwitchName(_)) => is_crowded,
                (Said::AlreadyBound, Act::Bind(_)) => is_crowded && request.client.connection.is_some(),
                // The seat is taken before the connection is looked at.
                (Said::NoSeat, Act::Bind(_)) => is_crowded || self.seats_of(request.client) >= SEATS,
                // A task starts with its Session's first delivery.
                (Said::NotWaiting, Act::Report) => is_crowded || is_new,
                _ => false,
            };
        let mut served = touched.clone();
        let (expected, session) = served.serve(request, admitted);
        if is_lost || expected == *said {
            after.extend(served.clone().carrying(exchange, session));
        }
        // A report is written with the request's later steps.
        if may_do_nothing || (is_uncertain && request.act == Act::Report && expected == *said) {
            after.extend(touched.carrying(exchange, admitted));
        }
        after
    }

    fn carrying(mut self, exchange: &Exchange, session: Option<Number>) -> Vec<Self> {
        let is_excused =
            exchange.is_crowded || exchange.is_uncertain || exchange.has_store_fault || exchange.has_no_room;
        let before = self.clone();
        let owed = session.and_then(|bind| self.sessions.get_mut(&bind));
        let was_owed = owed.is_some_and(|held| std::mem::take(&mut held.owes_startup));
        match (was_owed, exchange.has_startup) {
            _ if exchange.session.is_some_and(|named| Some(named) != session) => vec![],
            (false, true) => vec![],
            (true, _) if exchange.is_uncertain => vec![before, self],
            (true, false) => Vec::from_iter(is_excused.then_some(before)),
            (true, true) | (false, false) => vec![self],
        }
    }

    /// Every state that these exchanges can leave, in any order.
    pub fn after_all(&self, exchanges: &[Exchange]) -> BTreeSet<Self> {
        let starting_with = |first: usize| {
            let rest = [&exchanges[..first], &exchanges[first + 1..]].concat();
            self.after(&exchanges[first]).into_iter().flat_map(move |next| next.after_all(&rest))
        };
        if exchanges.is_empty() {
            [self.clone()].into()
        } else {
            (0..exchanges.len()).flat_map(starting_with).collect()
        }
    }
}

impl std::fmt::Display for Exchange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { request: Request { number, client, names, act }, said, session, has_startup, .. } = self;
        let Client { tenant, name, connection } = client;
        write!(f, "{number}. {tenant}/{name} on {connection:?} with {names:?}: {act:?}; ")?;
        write!(f, "said: {said:?} in {session:?}, has_startup: {has_startup}")
    }
}
