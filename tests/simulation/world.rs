//! The shipped `Guide`, on one of the interpreters and the fakes.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::fakes::{LEASE, Link, Store, Table, WithSeams};
use super::reference::{Client, SEATS};
use super::weather::{Fault, Weather};
use crate::machine::access::{Principal, Role, Toolset};
use crate::machine::replica::Terms;
use crate::machine::tasks::Topic;
use crate::machine::{ConnectionId, Era, Millis, Rules, Transport};
use crate::os::lock;
use crate::project::tenant::{Docroots, Tenant};
use crate::session::journal::{Journal, Setup};
use crate::session::local::Local;
use crate::session::request::Interactions;
use crate::session::rows::Replica;
use crate::store::config::Config;
use crate::store::sqlite::Sqlite;
use crate::tools::context::caller::Caller;
use crate::tools::context::server::{Guide, ServerSettings};
use crate::tools::dispatch::Call;
use crate::tools::envelope::{Envelope, Outcome};
use crate::tools::tasks::instructions::{Courier, Notice};

/// Far above all the pauses of a run together.
pub const IDLE: Millis = 10_000 * LEASE;
pub const ROOTS: [&str; 3] = ["a/shop", "b/shop", "a/blog"];
pub const TENANTS: [&str; 2] = ["acme", "zen"];
pub const STARTUP: &str = "start up";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Stdio,
    Http,
    Replicas,
}

pub struct World {
    pub weather: Arc<Weather>,
    /// One, or one for each replica.
    pub guides: Vec<Guide>,
    pub local: Option<Arc<Local>>,
    pub replicas: Vec<(Arc<Replica>, Arc<Link>)>,
    pub table: Arc<Table>,
    pub tenants: BTreeMap<&'static str, (Arc<Tenant>, Arc<Store>)>,
    pub journals: Vec<PathBuf>,
    pub folder: Arc<tempfile::TempDir>,
}

/// The first caller of a test that needs only one.
pub const ANN: Client = Client { tenant: "acme", name: "ann", connection: None };

fn write(path: &Path, text: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}

impl World {
    pub fn new(kind: Kind, seed: u64) -> Self {
        let (weather, folder) = (Weather::new(seed), Arc::new(tempfile::tempdir().unwrap()));
        let top = dunce::canonicalize(folder.path()).unwrap();
        ROOTS.iter().for_each(|root| std::fs::create_dir_all(top.join(root)).unwrap());
        // Blank, so that only the start-up instruction and the probe are ever sent.
        let blank = [Topic::Onboarding, Topic::UriGuide, Topic::Handoff, Topic::WorkflowSetup, Topic::WorkflowReminder];
        blank.iter().for_each(|topic| write(&top.join(format!("docs/{}.mustache", topic.template())), ""));
        write(&top.join("docs/_system/_startup.mustache"), STARTUP);
        write(&top.join("docs/_system/_filesystem-probe.mustache"), "probe {{path}}");
        let tenant = |name| {
            let config = Mutex::new(Config::parse("feature_flags: {workflow: true}\n".into()).unwrap().into());
            let store = Arc::new(Store { config, weather: weather.clone() });
            let shared = top.join("docs").to_str().unwrap().into();
            let docroots =
                Docroots { own: None, shared, follows_config: false, usual: None, allowed: vec![], use_builtin: false };
            (name, (Tenant::new(store.clone(), Arc::new(Sqlite::new(&top)), docroots).into(), store))
        };
        let transport = if kind == Kind::Stdio { Transport::Stdio } else { Transport::Http };
        let rules = Rules { idle_timeout: IDLE, use_pwd: kind == Kind::Stdio, ..Rules::new(transport) };
        let journals =
            Vec::from_iter((0..if kind == Kind::Replicas { 3 } else { 1 }).map(|at| top.join(format!("{at}.log"))));
        let journal = |path: &Path, replica| {
            Some(Journal::open(path, rules, Setup { signer: None, replica }, |reason| panic!("{reason}")).unwrap())
        };
        let table = Arc::<Table>::default();
        let replica = |path: &PathBuf| {
            let skew = weather.dice.below(LEASE as usize / 2) as Millis;
            let link =
                Arc::new(Link { table: table.clone(), weather: weather.clone(), skew, has_crashed: false.into() });
            let (terms, journal) = (Terms { rules, lease_timeout: LEASE }, journal(path, Some((LEASE, "key".into()))));
            (Arc::new(Replica { rows: link.clone(), terms, journal }), link)
        };
        let replicas = Vec::from_iter(journals.iter().filter(|_| kind == Kind::Replicas).map(replica));
        let local = replicas.is_empty().then(|| Local::new(rules, weather.clone(), journal(&journals[0], None)));
        let settings = ServerSettings {
            tool_prefix: String::new(),
            prompt_name: "guide".into(),
            toolset: Toolset::All,
            page_bytes: None,
            pwd: top.join(ROOTS[0]).to_str().map(String::from),
            form_timeout: std::time::Duration::ZERO,
            run_tasks: true,
            is_on_stdio: false,
            max_interactions_per_caller: SEATS,
        };
        let interpreters = (local.iter().map(|local| Arc::new(WithSeams(local.clone())) as Arc<dyn Interactions>))
            .chain(replicas.iter().map(|(replica, _)| replica.clone() as Arc<dyn Interactions>));
        let guides = interpreters.map(|interactions| Guide { settings: settings.clone(), interactions }).collect();
        let tenants = TENANTS.map(tenant).into();
        Self { weather, guides, local, replicas, table, tenants, journals, folder }
    }

    pub fn path(&self, root: &str) -> String {
        self.journals[0].with_file_name(root).to_str().unwrap().into()
    }

    pub fn caller(&self, client: Client) -> Caller {
        let principal = Principal { tenant: client.tenant.into(), name: client.name.into() };
        let era = if client.connection.is_some() { Era::Handshake } else { Era::Modern };
        let mut caller = Caller::nameless(principal.into(), era, Role::Editor, self.tenants[client.tenant].0.clone());
        caller.visitor.connection = client.connection.map(ConnectionId);
        // So that each channel is used.
        caller.visitor.extension = client.name == "bob";
        caller
    }

    /// Gives the result, and the instruction that came by any channel.
    pub fn call(&self, guide: usize, client: Client, tool: &str, arguments: Value) -> (Envelope, Option<String>) {
        let guide = &self.guides[guide % self.guides.len()];
        let call = Call::Tool(guide.tool(tool, Role::Editor).unwrap(), serde_json::from_value(arguments).unwrap());
        let post = Post { weather: &self.weather, is_cancelled: false.into(), notices: vec![].into() };
        let Outcome::Done(mut envelope) = guide.handle(&call, &self.caller(client), None, &post) else {
            panic!("{tool} asked a question")
        };
        let mut carried = post.notices.take();
        carried.extend(envelope.queued.take().into_iter().chain(envelope.queued_for_meta.take()));
        assert!(carried.len() <= usize::from(!post.is_cancelled.get()), "it carries {carried:?}");
        (envelope, carried.pop())
    }

    /// Time passes until every lease has run out, and the server does what it does unasked.
    pub fn settle(&self, time: Millis) {
        self.weather.pass(time);
        match self.replicas.first() {
            Some((replica, _)) => replica.sweep().unwrap(),
            None => drop(self.call(0, ANN, "list_feature_flags", serde_json::json!({}))),
        }
    }

    pub fn restart_crashed(&self) {
        self.replicas.iter().for_each(|(_, link)| link.has_crashed.store(false, SeqCst));
    }

    pub fn probe_files(&self) -> Vec<PathBuf> {
        let files = ROOTS.iter().flat_map(|root| std::fs::read_dir(self.path(root)).unwrap());
        files.map(|file| file.unwrap().path()).collect()
    }

    /// What is still held: no Session, row, count, timer or file may be.
    pub fn leftovers(&self) -> Vec<String> {
        let journals = (self.local.iter().filter_map(|local| crate::session::request::Ledger::journal(&**local)))
            .chain(self.replicas.iter().flat_map(|(replica, _)| &replica.journal));
        (self.local.iter().flat_map(|local| local.leftovers()).map(String::from))
            .chain(lock(&self.table.records).values().map(|record| record.state.clone()))
            .chain((0..self.weather.live_alarms()).map(|_| "an alarm".into()))
            .chain(self.probe_files().iter().map(|file| file.display().to_string()))
            .chain(journals.filter(|journal| journal.has_pending()).map(|_| "a journal's note".into()))
            .collect()
    }

    /// Stops every server, and gives the text of their journals.
    pub fn stop(self) -> Vec<String> {
        self.guides.iter().for_each(|guide| guide.interactions.shutdown());
        let (journals, _folder) = (self.journals.clone(), self.folder.clone());
        drop(self);
        journals.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect()
    }
}

struct Post<'a> {
    weather: &'a Weather,
    is_cancelled: Cell<bool>,
    notices: RefCell<Vec<String>>,
}

impl Courier for Post<'_> {
    fn is_cancelled(&self) -> bool {
        self.is_cancelled.update(|was| was || self.weather.strikes(Fault::Courier));
        self.is_cancelled.get()
    }

    fn notify(&self, notice: Notice) -> bool {
        let is_sent = !(0..4).any(|_| self.weather.strikes(Fault::Courier));
        self.notices.borrow_mut().extend(is_sent.then_some(notice.instruction));
        is_sent
    }
}
