//! One seed's run: rounds of requests that overlap, each judged against the reference.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};

use super::fakes::LEASE;
use super::reference::{Act, Client, Exchange, Number, Request, Said, Selection, State};
use super::scheduler::together;
use super::weather::Fault;
use super::world::{ANN, IDLE, Kind, ROOTS, STARTUP, TENANTS, World};
use crate::machine::ConnectionId;
use crate::machine::tasks::Task;
use crate::os::lock;
use crate::root::{Identity, Root};
use crate::session::replay::Replayer;
use crate::tools::envelope::Envelope;

const ROUNDS: usize = 40;
const MOST_AT_ONCE: usize = 4;
/// Two roots have the first name, and no root has the last.
const NAMES: [&str; 3] = ["shop", "blog", "other"];
/// Two in one tenant, and one name in two tenants.
const CALLERS: [Client; 3] = [ANN, Client { name: "bob", ..ANN }, Client { tenant: "zen", ..ANN }];

pub struct Run {
    world: World,
    /// By a project's key.
    selections: BTreeMap<String, Selection>,
    /// The ids that clients were given, by their binds.
    ids: BTreeMap<Number, (String, Client)>,
    /// Those that agree with all that was seen.
    states: BTreeSet<State>,
    requests: usize,
    /// A fault may have left a lease, a claim or a seat held.
    is_unsettled: bool,
    has_lost_writes: bool,
    pub story: Vec<String>,
}

impl Run {
    /// Gives its story, or panics with it.
    pub fn play(kind: Kind, seed: u64) -> Vec<String> {
        let world = World::new(kind, seed);
        let keyed = |selection: Selection| {
            let identity = Identity::of(&Root::parse(&world.path(selection.root)).unwrap());
            (identity.renamed(selection.name).unwrap().key(), selection)
        };
        let selections = ROOTS.iter().flat_map(|root| NAMES.map(|name| keyed(Selection { root, name }))).collect();
        let (ids, requests, is_unsettled, has_lost_writes, story) = Default::default();
        let states = [State::default()].into();
        let mut run = Self { world, selections, ids, states, requests, is_unsettled, has_lost_writes, story };
        let ended = (0..ROUNDS).try_for_each(|_| run.round(seed)).and_then(|()| run.drain());
        let Self { world, has_lost_writes, story, .. } = run;
        match ended.and_then(|()| replay(&world.stop(), has_lost_writes)) {
            Ok(()) => story,
            Err(fault) => {
                panic!("{}\n{fault}\nTo run only this: SEED={seed} cargo test --lib simulation", story.join("\n"))
            }
        }
    }

    fn round(&mut self, seed: u64) -> Result<(), String> {
        let (weather, dice) = (self.world.weather.clone(), self.world.weather.dice.clone());
        if dice.one_in(if self.is_unsettled { 2 } else { 8 }) {
            self.wait(dice.one_in(3));
            self.audit()?;
        }
        let mut requests = Vec::<Request>::new();
        for _ in 0..dice.pick(&[1, 1, 2, 3, MOST_AT_ONCE]) {
            requests.push(self.request(requests.last().filter(|_| !dice.one_in(4)).copied()));
        }
        // One run in four has no faults, so that nothing in it is excused by one.
        weather.rarity.store(if seed.is_multiple_of(4) { 0 } else { dice.pick(&[0, 0, 12, 40]) }, SeqCst);
        let guides = Vec::from_iter(requests.iter().map(|_| dice.below(self.world.guides.len())));
        let replies = together(&dice, requests.len(), |job| self.send(guides[job], requests[job]));
        let faults = weather.take_faults();
        let has = |fault| faults.values().flatten().any(|met| *met == fault);
        self.is_unsettled |= has(Fault::Rows) || has(Fault::Stall) || has(Fault::Disposal);
        self.has_lost_writes |= has(Fault::Rows);
        for (request, (envelope, _)) in
            requests.iter().zip(&replies).filter_map(|(it, reply)| Some((it, reply.as_ref()?)))
        {
            if let (Act::Bind(_), Some(id)) = (request.act, &envelope.session_id) {
                self.ids.insert(request.number, (id.clone(), request.client));
            }
        }
        let exchange = |(job, reply): (usize, Option<(Envelope, Option<String>)>)| {
            let met = |fault| faults.get(&job).is_some_and(|met| met.contains(&fault));
            let has_crashed =
                self.world.replicas.get(guides[job]).is_some_and(|(_, link)| link.has_crashed.load(SeqCst));
            let reply = reply.filter(|_| !has_crashed);
            let (envelope, carried) = reply.as_ref().map(|(envelope, carried)| (envelope, carried.as_deref())).unzip();
            let silence = if has_crashed { Said::Nothing } else { Said::Failed("a panic".into()) };
            let bind_of = |id: &String| self.ids.iter().find(|(_, (known, _))| known == id).map(|(bind, _)| *bind);
            Exchange {
                request: requests[job],
                said: envelope.map_or(silence, |envelope| self.said(envelope)),
                has_startup: carried.flatten() == Some(STARTUP),
                session: envelope.and_then(|envelope| bind_of(envelope.session_id.as_ref()?)),
                has_store_fault: met(Fault::Store),
                is_uncertain: met(Fault::Rows) || has(Fault::Stall) || has_crashed,
                has_no_room: met(Fault::Courier) || carried.flatten().is_some_and(|text| text != STARTUP),
                is_crowded: requests.len() > 1 || self.is_unsettled,
            }
        };
        let exchanges = Vec::from_iter(replies.into_iter().enumerate().map(exchange));
        self.world.restart_crashed();
        self.story.extend(exchanges.iter().map(|it| format!("  {it}")).chain([format!("with {faults:?}")]));
        self.narrow("the replies", |state| state.after_all(&exchanges))?;
        self.audit()
    }

    fn wait(&mut self, is_long: bool) {
        self.story.push(if is_long { "a long wait" } else { "a wait" }.into());
        self.world.settle(2 * LEASE);
        self.is_unsettled = false;
        if is_long {
            // Now and then an idle Session is met by a request, and not by a sweep.
            self.is_unsettled = self.world.weather.dice.one_in(2);
            if self.is_unsettled {
                self.world.weather.pass(IDLE * 3 / 5)
            } else {
                self.world.settle(IDLE * 3 / 5)
            }
            self.states = std::mem::take(&mut self.states).into_iter().map(State::idled).collect();
        }
    }

    /// Most requests of a round are for one Session, so that they contend.
    fn request(&mut self, rival: Option<Request>) -> Request {
        self.requests += 1;
        let dice = &self.world.weather.dice;
        let caller = dice.below(CALLERS.len());
        // Each caller has a modern client and two connections.
        let connection = dice.pick(&[None, Some(1), Some(2)]).map(|own| own + 2 * caller as u64);
        let anyone = Client { connection, ..CALLERS[caller] };
        let is_live = |bind: &Number| self.states.iter().any(|state| state.sessions.contains_key(bind));
        let binds = Vec::from_iter(self.ids.keys().copied().filter(|bind| is_live(bind) || dice.one_in(10)));
        let bind = (!binds.is_empty()).then(|| dice.pick(&binds));
        let (client, names) = match (rival, bind.map(|bind| self.ids[&bind].1), dice.below(8)) {
            (Some(rival), ..) => (rival.client, rival.names),
            (None, Some(_), 0) => (anyone, bind),
            (None, Some(owner), 1..=5) => (owner, bind.filter(|_| owner.connection.is_none() || dice.one_in(2))),
            _ => (anyone, None),
        };
        let (root, name) = (dice.pick(&ROOTS), dice.pick(&NAMES));
        let is_bound = self.states.iter().any(|state| state.sessions.values().any(|held| held.owner == client));
        let act = match names {
            None if dice.below(8) < if is_bound && client.connection.is_some() { 1 } else { 6 } => Act::Bind(root),
            _ if client.connection.is_some() && dice.one_in(10) => Act::Close,
            _ => dice.pick(&[Act::SwitchRoot(root), Act::SwitchName(name), Act::Read, Act::Mark, Act::Report]),
        };
        Request { number: self.requests, client, names: names.filter(|_| act != Act::Close), act }
    }

    fn send(&self, guide: usize, Request { number, client, names, act }: Request) -> (Envelope, Option<String>) {
        let (tool, mut arguments) = match act {
            Act::Bind(root) => ("set_project", json!({"path": self.world.path(root)})),
            Act::SwitchRoot(root) => ("switch_project", json!({"path": self.world.path(root)})),
            Act::SwitchName(name) => ("switch_project", json!({"name": name})),
            Act::Read => ("list_project", json!({})),
            Act::Mark => ("set_project_flag", json!({"feature_name": "mark", "value": format!("n{number}")})),
            Act::Report => (
                "send_file_content",
                json!({"path": ".guide.yaml", "content": format!("phase: check\nissue: n{number}")}),
            ),
            Act::Close => {
                self.world.guides[guide].interactions.close(ConnectionId(client.connection.unwrap()));
                return Default::default();
            }
        };
        names.into_iter().for_each(|bind| arguments["session_id"] = json!(self.ids[&bind].0));
        self.world.call(guide, client, tool, arguments)
    }

    fn said(&self, envelope: &Envelope) -> Said {
        match envelope.failure.as_ref().map(|failure| (failure.kind, failure.text.as_str())) {
            Some(("no_project", _)) => Said::NoProject,
            Some(("invalid_session", _)) => Said::InvalidSession,
            Some(("session_expiring", _)) => Said::Expiring,
            Some((_, text)) if text.contains("already bound") => Said::AlreadyBound,
            Some((_, text)) if text.contains("already holds") => Said::NoSeat,
            Some((_, text)) => Said::Failed(text.into()),
            None if envelope.message.as_ref().is_some_and(|note| note.contains("not waiting")) => Said::NotWaiting,
            None => envelope.value["key"].as_str().map_or(Said::Done, |key| {
                Said::Project(self.selections[key], number(&envelope.value["project_flags"]["mark"]))
            }),
        }
    }

    fn narrow<I: IntoIterator<Item = State>>(&mut self, what: &str, next: impl Fn(&State) -> I) -> Result<(), String> {
        let states = BTreeSet::from_iter(self.states.iter().flat_map(next));
        if states.is_empty() {
            return Err(format!("No state explains {what}. It could have been: {:?}", self.states));
        }
        self.states = states;
        Ok(())
    }

    /// Looks at what is stored and held, which is no request and so changes nothing.
    fn audit(&mut self) -> Result<(), String> {
        let (world, guide) = (&self.world, &self.world.guides[0]);
        let look = |(bind, (id, owner)): (&Number, &(String, Client))| {
            let session = guide.look(&world.caller(*owner), Some(id), |view| view.session().cloned()).ok();
            (*bind, session.map(|it| (self.selections[&it.key], number(&it.task_data(Task::Workflow)["issue"]))))
        };
        let sessions = Vec::from_iter(self.ids.iter().map(look));
        let mut marks = BTreeMap::new();
        for tenant in TENANTS {
            let config = lock(&world.tenants[tenant].1.config).clone();
            for (key, entry) in config.value()["projects"].as_object().into_iter().flatten() {
                marks
                    .extend(number(&entry["project_flags"]["mark"]).map(|mark| ((tenant, self.selections[key]), mark)));
            }
        }
        let seats = CALLERS.map(|client| {
            let (visitor, mut held) = (world.caller(client).visitor, 0);
            guide.interactions.visit(&visitor, &mut |ledger| held = ledger.held_by(&visitor.principal));
            held
        });
        let is_unsettled = self.is_unsettled;
        let agrees = |state: &State| {
            let held = |bind| state.sessions.get(bind).map(|held| (held.selection, held.report));
            state.marks == marks
                && sessions.iter().all(|(bind, seen)| held(bind) == *seen)
                && (is_unsettled || CALLERS.map(|client| state.seats_of(client)) == seats)
        };
        let what = format!("the Sessions {sessions:?}, marks {marks:?} and seats {seats:?}");
        self.narrow(&what, |state| agrees(state).then(|| state.clone()))
    }

    fn drain(&mut self) -> Result<(), String> {
        self.world.settle(2 * LEASE);
        match &self.world.local {
            Some(_) if self.world.weather.dice.one_in(2) => self.world.guides[0].interactions.shutdown(),
            _ => self.world.settle(IDLE + LEASE),
        }
        let left = self.world.leftovers();
        if left.is_empty() { Ok(()) } else { Err(format!("After the drain there is still {left:#?}")) }
    }
}

fn number(value: &Value) -> Option<Number> {
    value.as_str()?.strip_prefix('n')?.parse().ok()
}

fn replay(journals: &[String], has_lost_writes: bool) -> Result<(), String> {
    let mut replayer = Replayer::default();
    for journal in journals {
        let summary = replayer.file(journal.as_bytes(), |_| ()).map_err(|fault| format!("{fault:?}"))?;
        if !summary.cuts.is_empty() {
            return Err(format!("The journal has no orderly end: {summary:?}"));
        }
    }
    let gaps = replayer.joined.gaps();
    if gaps.is_empty() || has_lost_writes { Ok(()) } else { Err(gaps.join("\n")) }
}
