//! What the rows must do. The fake is worth as much as what it shares here with PostgreSQL.

#[cfg(unix)]
#[path = "../server/support/postgres.rs"]
#[expect(dead_code, reason = "the server's tests use the rest")]
mod postgres;

use super::fakes::Table;
use crate::machine::access::Principal;
use crate::session::rows::Rows;
use crate::store::postgres::interactions::{By, Inserted, Record};

const RIVALS: u64 = 8;

fn record(handle: u64, tenant: &str, name: &str) -> Record {
    let owner = Principal { tenant: tenant.into(), name: name.into() };
    Record { handle, owner, state: format!("state {handle}"), ..Record::default() }
}

fn winners(attempt: impl Fn(u64) -> bool + Sync) -> Vec<u64> {
    let (start, attempt) = (&std::sync::Barrier::new(RIVALS as usize), &attempt);
    std::thread::scope(|scope| {
        let rivals = Vec::from_iter((0..RIVALS).map(|rival| scope.spawn(move || (start.wait(), attempt(rival)).1)));
        (0..RIVALS).zip(rivals).filter_map(|(rival, thread)| thread.join().unwrap().then_some(rival)).collect()
    })
}

fn holds(rows: &dyn Rows) {
    let find = |by| rows.find(by, "acme").unwrap().0;
    let insert = |new: &Record| rows.insert(new, &|_| true).unwrap();
    let shown = |record: Option<Record>| format!("{record:?}");

    // Replicas share no clock but the wall's.
    let wall = || std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64;
    let (earlier, now) = (wall() - 1, rows.now());
    assert!((earlier..=wall() + 1).contains(&now));

    // A row is found by each of its keys, and by no other. Handles use all 64 bits.
    let first = Record { connection: Some(7), ..record(u64::MAX, "acme", "ann") };
    assert_eq!(insert(&first), Inserted::Done);
    let read = find(By::Connection(7)).unwrap();
    assert_eq!(shown(Some(read.clone())), shown(Some(Record { version: 1, ..first.clone() })));
    assert!([By::Connection(8), By::Handle(7), By::IdHash("7")].into_iter().all(|by| find(by).is_none()));
    assert_eq!(insert(&Record { handle: 2, ..first.clone() }), Inserted::Taken);
    assert_eq!(insert(&Record { connection: None, ..first }), Inserted::Taken);

    // Only the version that is stored can be replaced or deleted, and no other row goes with it.
    assert_eq!(insert(&Record { due: Some(30), ..record(3, "acme", "bob") }), Inserted::Done);
    let named = Record { id_hash: Some("hash".into()), due: Some(20), state: "bound".into(), ..read.clone() };
    assert_eq!(
        [rows.swap(&named, true), rows.swap(&read, true), rows.swap(&read, false)],
        [true, false, false].map(Ok)
    );
    assert_eq!(rows.delete(&read), Ok(false));
    assert_eq!(shown(find(By::IdHash("hash"))), shown(Some(Record { version: 2, ..named })));
    assert_eq!(find(By::Handle(3)).unwrap().state, "state 3");

    // Of several swaps of one version, exactly one is stored.
    for is_durable in [true, false] {
        let read = find(By::Handle(u64::MAX)).unwrap();
        let won = winners(|rival| rows.swap(&Record { state: rival.to_string(), ..read.clone() }, is_durable).unwrap());
        assert_eq!(Vec::from_iter(won.iter().map(u64::to_string)), [find(By::Handle(u64::MAX)).unwrap().state]);
    }

    // Inserts at once never pass a caller's limit, and take no seat of another caller or tenant.
    let seated =
        winners(|rival| rows.insert(&record(100 + rival, "zen", "ann"), &|held| held < 3).unwrap() == Inserted::Done);
    assert_eq!(seated.len(), 3);
    assert_eq!(rows.insert(&record(200, "zen", "ann"), &|held| held < 3), Ok(Inserted::NoRoom));
    let counts = [("zen", "ann"), ("acme", "ann"), ("zen", "bob")]
        .map(|(tenant, name)| rows.count(&record(0, tenant, name).owner));
    assert_eq!(counts, [3, 1, 0].map(Ok));

    let due = |now, limit| Vec::from_iter(rows.due(now, limit).unwrap().iter().map(|record| record.handle));
    assert_eq!([due(19, 9), due(20, 9), due(99, 1), due(99, 9)], [&[][..], &[u64::MAX], &[u64::MAX], &[u64::MAX, 3]]);

    let last = find(By::Handle(u64::MAX)).unwrap();
    assert_eq!(winners(|_| rows.delete(&last).unwrap()).len(), 1);
    assert_eq!((rows.swap(&last, true), rows.count(&last.owner)), (Ok(false), Ok(0)));
    assert_eq!(due(99, 9), [3]);
}

#[test]
fn the_fake_rows_keep_the_contract() {
    holds(&Table::default());
}

/// [TEAM-5]
#[cfg(unix)]
#[test]
#[ignore = "needs PostgreSQL's server programs"]
fn postgres_keeps_the_contract() {
    let (server, runtime) = (postgres::Postgres::start(), tokio::runtime::Runtime::new().unwrap());
    let database = runtime
        .block_on(crate::store::postgres::Database::open(&server.url, crate::store::postgres::Migration::Always))
        .unwrap();
    a_replica_serves_closes_and_sweeps(database.clone());
    holds(&*database);

    // A connection is forgotten by when it was last used, and never while it has an interaction.
    for (id, connection) in [("unused", 1), ("used", 2), ("bound", 3)] {
        database.save_handshake(id, connection, "greeting", 10).unwrap();
    }
    database.touch_handshake("used", 50).unwrap();
    database.insert(&Record { connection: Some(3), ..record(300, "acme", "ann") }, &|_| true).unwrap();
    Rows::forget_handshakes(&*database, 50).unwrap();
    assert_eq!(
        ["unused", "used", "bound"].map(|id| database.find_handshake(id).unwrap().is_some()),
        [false, true, true]
    );
}

#[cfg(unix)]
fn a_replica_serves_closes_and_sweeps(database: std::sync::Arc<crate::store::postgres::Database>) {
    use super::reference::Client;
    use super::world::{ANN, Kind, ROOTS, World};
    use crate::machine::ConnectionId;
    use crate::session::request::Interactions;

    let (mut world, client) = (World::new(Kind::Replicas, 0), Client { name: "cy", connection: Some(9), ..ANN });
    let terms = world.replicas[0].0.terms;
    let replica = std::sync::Arc::new(crate::session::rows::Replica { rows: database.clone(), terms, journal: None });
    world.guides[0].interactions = replica.clone();
    let held = || database.count(&record(0, "acme", "cy").owner).unwrap();
    let bind = || {
        world.call(0, client, "set_project", serde_json::json!({"path": world.path(ROOTS[0])}));
        assert_eq!(held(), 1);
    };
    bind();
    replica.close(ConnectionId(9));
    assert!(held() == 0 && !replica.is_in_memory());
    database.save_handshake("stale", 8, "greeting", 10).unwrap();
    replica.sweep().unwrap();
    assert_eq!(database.find_handshake("stale"), Ok(None));
}
