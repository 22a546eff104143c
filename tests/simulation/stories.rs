//! What random runs don't reach: the probe, `PWD`, a task that stops, and a server that stops.

use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};

use super::fakes::LEASE;
use super::scheduler::together;
use super::seeds;
use super::world::{ANN, IDLE, Kind, ROOTS, STARTUP, World};
use crate::machine::tasks::Task;
use crate::session::request::{Interactions, Ledger};
use crate::session::rows::Rows;

const NOTHING: [&str; 0] = [];

impl World {
    pub fn bind(&self, root: &str) -> String {
        self.call(0, ANN, "set_project", json!({"path": self.path(root)})).0.session_id.unwrap()
    }

    fn send(&self, guide: usize, id: &str, path: &str, content: &str) -> bool {
        let (reply, _) =
            self.call(guide, ANN, "send_file_content", json!({"session_id": id, "path": path, "content": content}));
        reply.failure.is_none() && reply.message.is_none()
    }

    /// A bound server whose probe was answered with this, or else with the secret.
    fn probed(seed: u64, answer: Option<&str>) -> (Self, String) {
        let world = Self::new(Kind::Stdio, seed);
        let (id, file) = (world.bind(ROOTS[1]), world.probe_files().remove(0));
        let secret = std::fs::read_to_string(&file).unwrap();
        assert!(!world.send(0, &id, &format!("{}x", file.display()), &secret));
        assert!(world.send(0, &id, file.to_str().unwrap(), answer.unwrap_or(&secret)));
        assert_eq!((world.probe_files(), world.weather.live_alarms()), (vec![], 0));
        (world, id)
    }

    fn data(&self, id: &str, task: Task) -> Value {
        self.guides[0].look(&self.caller(ANN), Some(id), |view| Ok(view.session()?.task_data(task))).unwrap()
    }
}

#[test]
fn the_probe_ends_by_its_answer_or_its_timer() {
    for (answer, is_shared) in [(None, true), (Some("wrong"), false)] {
        let (world, id) = World::probed(0, answer);
        let (switched, _) = world.call(0, ANN, "switch_project", json!({"session_id": id, "path": "../../a/blog"}));
        assert_eq!(switched.value["project"].as_str(), is_shared.then_some("blog"));
        let local = world.local.as_ref().unwrap();
        assert_eq!((local.may_read_root(), local.is_in_memory()), (is_shared, true));
    }
    let world = World::new(Kind::Stdio, 0);
    world.bind(ROOTS[0]);
    world.weather.pass(59_999);
    assert_eq!((world.probe_files().len(), world.weather.live_alarms()), (1, 1));
    world.weather.pass(1);
    assert_eq!((world.probe_files().len(), world.weather.live_alarms()), (0, 0));
}

/// [BIND-6]
#[test]
fn requests_that_race_to_bind_pwd_share_one_session() {
    for seed in seeds() {
        let (mut world, first) = World::probed(seed, None);
        let local = world.local.clone().unwrap();
        assert!(local.may_bind_unasked());
        world.weather.rarity.store(if seed % 2 == 0 { 0 } else { 10 }, SeqCst);
        // The limit of seats is not the subject here.
        world.guides[0].settings.max_interactions_per_caller = 9;
        let replies = together(&world.weather.dice, 3, |_| world.call(0, ANN, "list_project", json!({})).0);
        let faults = world.weather.take_faults();
        let id = world.call(0, ANN, "list_project", json!({})).0.session_id.unwrap();
        for (job, reply) in replies.into_iter().enumerate().filter(|(job, _)| !faults.contains_key(job)) {
            let reply = reply.unwrap();
            assert_eq!(
                (reply.session_id.as_ref(), &reply.value["name"]),
                (Some(&id), &json!("shop")),
                "seed {seed}, {job}: {reply:?}"
            );
        }
        assert!(id != first && !local.may_bind_unasked());
        assert_eq!(local.inspect(|process| process.interactions.len()), 2, "seed {seed}");
        world.settle(IDLE);
        assert_eq!(world.leftovers(), NOTHING, "seed {seed}");
    }
}

/// [TASK-3]
#[test]
fn tasks_keep_their_data_apart_and_lose_it_when_they_stop() {
    for (kind, seed) in seeds().take(20).flat_map(|seed| [(Kind::Http, seed), (Kind::Replicas, seed)]) {
        let world = World::new(kind, seed);
        let id = world.bind(ROOTS[0]);
        world.call(0, ANN, "set_project_flag", json!({"session_id": id, "feature_name": "openspec"}));
        let files =
            [(".guide.yaml", "phase: check\nissue: one"), (".openspec-status.json", r#"{"done": 2}"#), (".other", "x")];
        let accepted = together(&world.weather.dice, 3, |job| world.send(job, &id, files[job].0, files[job].1));
        assert_eq!(accepted, [true, true, false].map(Some));
        let held =
            || (world.data(&id, Task::Workflow)["issue"].take(), world.data(&id, Task::OpenSpecData)["status"].take());
        assert_eq!(held(), (json!("one"), json!({"done": 2})), "{kind:?} {seed}");
        world.call(1, ANN, "set_project_flag", json!({"session_id": id, "feature_name": "workflow", "value": false}));
        assert_eq!(held(), (Value::Null, json!({"done": 2})), "{kind:?} {seed}");
    }
}

/// [LIFE-11]
#[test]
fn a_stop_in_the_middle_of_requests_leaves_nothing() {
    for seed in seeds() {
        let world = World::new(Kind::Stdio, seed);
        let id = (seed % 2 == 0).then(|| world.bind(ROOTS[0]));
        together(&world.weather.dice, 3, |job| match job {
            0 => world.guides[0].interactions.shutdown(),
            1 => drop(world.call(0, ANN, "set_project", json!({"path": world.path(ROOTS[1])}))),
            _ => drop(world.call(0, ANN, "switch_project", json!({"session_id": id, "name": "other"}))),
        });
        assert_eq!(world.leftovers(), NOTHING, "seed {seed}");
    }
}

#[test]
fn a_replica_that_stops_leaves_its_interactions_to_the_others() {
    let world = World::new(Kind::Replicas, 0);
    let (bound, carried) = world.call(0, ANN, "set_project", json!({"path": world.path(ROOTS[0])}));
    world.guides[0].interactions.shutdown();
    let (read, again) = world.call(1, ANN, "list_project", json!({"session_id": bound.session_id}));
    assert_eq!((&read.value["name"], carried.as_deref(), again), (&json!("shop"), Some(STARTUP), None));

    // A connection is kept for the idle limit, and for the minute by which its last use may be unwritten.
    world.settle(2 * IDLE);
    let (replica, link) = &world.replicas[0];
    assert_eq!(world.table.handshakes_forgotten_before.load(SeqCst), link.now() - IDLE - 60_000);
    assert_eq!(crate::session::replicated::touch_period(10_000), 1_000);
    replica.visit(&world.caller(ANN).visitor, &mut |ledger| assert!(!ledger.may_read_root()));
    assert!(!replica.is_in_memory() && !replica.may_bind_unasked());

    world.bind(ROOTS[0]);
    world.weather.pass(IDLE + LEASE);
    link.has_crashed.store(true, SeqCst);
    assert!(replica.sweep().is_err());
}
