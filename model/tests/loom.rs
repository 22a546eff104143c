//! The interpreter's own lock and guards, in every interleaving that loom can find.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use mcp_guide::machine::invariants::Observed;
use mcp_guide::machine::probe::Probe;
use mcp_guide::machine::tasks::{Enabled, Task};
use mcp_guide::machine::{self, *};
use mcp_guide::root::Form;

#[path = "../../src/session/shell.rs"]
mod shell;

mod sync {
    pub use loom::sync::Mutex;

    pub fn lock<T>(mutex: &Mutex<T>) -> loom::sync::MutexGuard<'_, T> {
        mutex.lock().unwrap()
    }
}

use shell::{Core, Guard, Shell, World};

/// Holds every step that the shell records to the invariants.
struct Checked {
    now: AtomicU64,
    shadow: Mutex<Process>,
    performed: Mutex<Vec<Effect>>,
}

impl World for Checked {
    fn now(&self) -> Millis {
        self.now.load(SeqCst)
    }

    fn record(&self, event: &Event, effects: &[Effect]) {
        let mut shadow = self.shadow.lock().unwrap();
        let (after, expected) = transition(shadow.clone(), event.clone());
        assert_eq!(effects, expected);
        assert_eq!(
            Observed { before: &shadow, event, after: &after, effects }.violation().map(|property| property.id),
            None
        );
        *shadow = after;
    }

    fn perform(&self, effect: Effect) -> Option<Input> {
        self.performed.lock().unwrap().push(effect);
        match effect {
            Effect::Dispose(session) => Some(Input::DisposalEnded { session, ok: true }),
            Effect::CreateProbe(_) => Some(Input::ProbeCreated { ok: true }),
            _ => None,
        }
    }
}

type Server = Shell<Checked>;
const CONNECTION: Option<ConnectionId> = Some(ConnectionId(1));

fn server(transport: Transport) -> Server {
    let rules = Rules::new(transport);
    Shell::new(
        rules,
        Checked { now: AtomicU64::new(0), shadow: Mutex::new(Process::new(rules)), performed: Mutex::default() },
    )
}

fn count(server: &Server, is: fn(&Effect) -> bool) -> usize {
    server.world.performed.lock().unwrap().iter().filter(|effect| is(effect)).count()
}

fn word(answer: Option<Answer>) -> String {
    match answer {
        Some(Answer::Refused(refusal)) => format!("{refusal:?}"),
        answer => mcp_guide_model::table::name(&answer.unwrap()),
    }
}

fn commit(lease: &Guard<'_, Server>, granted: Option<Answer>, number: u64) -> String {
    let Some(Answer::Granted { .. }) = granted else { return word(granted) };
    word(
        lease
            .claim()
            .settle(Step::Commit { binding: Binding { generation: Generation(number), root: number, name: number } }),
    )
}

fn bind(server: &Server, number: u64) -> String {
    let (request, fresh) = (RequestId(number), InteractionId(number));
    let lease = Guard::lease(server, request);
    commit(
        &lease,
        server.submit(Input::BeginBind {
            request,
            era: Era::Handshake,
            connection: CONNECTION,
            form: Form::Absolute,
            fresh,
        }),
        number,
    )
}

fn admitted(server: &Server, number: u64, work: impl FnOnce(&Guard<'_, Server>) -> String) -> String {
    let lease = Guard::lease(server, RequestId(number));
    match server.submit(Input::Arrive {
        request: RequestId(number),
        era: Era::Handshake,
        named: Named::Nothing,
        connection: CONNECTION,
        needs_project: true,
    }) {
        Some(Answer::Admitted(_)) => work(&lease),
        other => word(other),
    }
}

fn switch(server: &Server, number: u64) -> String {
    admitted(server, number, |lease| commit(lease, lease.step(Step::BeginSwitch { form: Form::Absolute }), number))
}

fn collect(server: &Server, number: u64, sends: bool) -> String {
    admitted(server, number, |lease| {
        let answer = lease.step(Step::Collect {
            extension: false,
            is_agent_host: false,
            enabled: vec![Enabled { task: Task::Startup, stamp: 0 }],
        });
        let reservation = matches!(answer, Some(Answer::Deliver { .. })).then(|| lease.reservation());
        reservation.filter(|_| sends).map(|reservation| reservation.settle(Step::Sent));
        word(answer)
    })
}

fn bound(transport: Transport) -> Server {
    let server = server(transport);
    assert_eq!(bind(&server, 1), "Published");
    server
}

/// Runs the racers at once in every order, and gives each outcome that came up.
fn race<T: Debug + 'static>(
    start: fn() -> Server,
    racers: &'static [fn(&Server) -> String],
    outcome: fn(&Server, Vec<String>) -> T,
) -> Vec<String> {
    let outcomes = Arc::new(Mutex::new(BTreeSet::new()));
    let mut model = loom::model::Builder::new();
    // These caps would end the search in silence.
    (model.max_duration, model.max_permutations, model.preemption_bound) = (None, None, None);
    let seen = outcomes.clone();
    model.check(move || {
        let server = Arc::new(start());
        let threads: Vec<_> = racers
            .iter()
            .map(|racer| (racer, server.clone()))
            .map(|(racer, server)| loom::thread::spawn(move || racer(&server)))
            .collect();
        let answers = threads.into_iter().map(|thread| thread.join().unwrap()).collect();
        server.inspect(|process| {
            assert!(process.index.requests.is_empty() && process.interactions.values().all(|it| it.outgoing.is_none()))
        });
        let outcome = outcome(&server, answers);
        seen.lock().unwrap().insert(format!("{outcome:?}").replace('"', ""));
    });
    outcomes.lock().unwrap().iter().cloned().collect()
}

fn with_disposals(server: &Server, answers: Vec<String>) -> (Vec<String>, usize) {
    (answers, count(server, |effect| matches!(effect, Effect::Dispose(_))))
}

/// [LIFE-2] [LIFE-3]
#[test]
fn a_switch_against_a_lease_release() {
    let outcomes = race(
        || bound(Transport::Http),
        &[|server| switch(server, 2), |server| admitted(server, 3, |_| "Read".into())],
        with_disposals,
    );
    assert_eq!(outcomes, ["([Published, Read], 1)"]);
}

/// [LIFE-4]
#[test]
fn two_switches() {
    let outcomes =
        race(|| bound(Transport::Http), &[|server| switch(server, 2), |server| switch(server, 3)], with_disposals);
    assert_eq!(
        outcomes,
        ["([Published, Published], 2)", "([Published, SessionExpiring], 1)", "([SessionExpiring, Published], 1)"]
    );
}

/// [BIND-1]
#[test]
fn two_first_binds() {
    let outcomes = race(
        || server(Transport::Stdio),
        &[|server| bind(server, 1), |server| bind(server, 2)],
        |server, answers| (answers, count(server, |effect| matches!(effect, Effect::CreateProbe(_)))),
    );
    assert_eq!(outcomes, ["([AlreadyBound, Published], 1)", "([Published, AlreadyBound], 1)"]);
}

/// [LIFE-6]
#[test]
fn an_idle_sweep_against_admission() {
    let sweep = |server: &Server| {
        // Taking the lock first lets loom put the other thread before the clock's jump.
        server.inspect(|process| server.world.now.store(process.rules.idle_timeout, SeqCst));
        format!("{:?}", server.submit(Input::Sweep))
    };
    let racers = Box::leak(Box::new([sweep as fn(&Server) -> String, |server| admitted(server, 2, |_| "Read".into())]));
    assert_eq!(
        race(|| bound(Transport::Http), racers, with_disposals),
        ["([None, Read], 0)", "([None, Read], 1)", "([None, Unbound], 1)"]
    );
}

/// [SEND-5]
#[test]
fn two_requests_after_one_instruction() {
    let both_send = race(
        || bound(Transport::Http),
        &[|server| collect(server, 2, true), |server| collect(server, 3, true)],
        |_, answers| answers,
    );
    assert_eq!(both_send, ["[Deliver, NothingQueued]", "[NothingQueued, Deliver]"]);
    let one_fails = race(
        || bound(Transport::Http),
        &[|server| collect(server, 2, false), |server| collect(server, 3, true)],
        |server, answers| [answers[1].clone(), collect(server, 4, true)],
    );
    assert_eq!(one_fails, ["[Deliver, NothingQueued]", "[NothingQueued, Deliver]"]);
}

/// [PROBE-4] [PROBE-6]
#[test]
fn a_probe_reply_against_timeout_and_shutdown() {
    let dispatched = || {
        let server = bound(Transport::Stdio);
        collect(&server, 2, true);
        server.inspect(|process| assert!(matches!(process.probe, Probe::Awaiting { .. })));
        server
    };
    let racers: &[fn(&Server) -> String] = &[
        |server| {
            admitted(server, 3, |_| {
                word(server.submit(Input::ProbeReply { request: RequestId(3), matches: true, is_padded: false }))
            })
        },
        |server| {
            server.inspect(|process| server.world.now.store(process.rules.probe_timeout, SeqCst));
            format!("{:?}", server.submit(Input::ProbeTimer))
        },
        |server| format!("{:?}", server.submit(Input::Shutdown)),
    ];
    let outcomes = race(dispatched, racers, |server, _| {
        (server.inspect(|process| process.probe), count(server, |effect| *effect == Effect::RemoveProbe))
    });
    assert_eq!(outcomes, ["(NotShared, 1)", "(Shared, 1)"]);
}

/// [LIFE-12]
#[test]
fn a_transition_that_panics_halts_the_server() {
    struct Halting;
    impl World for Halting {
        fn now(&self) -> Millis {
            0
        }
        fn halt(&self) -> ! {
            std::panic::resume_unwind(Box::new("halted"))
        }
        fn perform(&self, _: Effect) -> Option<Input> {
            None
        }
    }
    loom::model(|| {
        let shell = Shell::running(
            |_, _| std::panic::resume_unwind(Box::new("a planted panic")),
            Rules::new(Transport::Http),
            Halting,
        );
        let stopped = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| shell.submit(Input::Sweep)));
        assert_eq!(stopped.unwrap_err().downcast_ref(), Some(&"halted"));
    });
}
