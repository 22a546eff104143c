//! The journal as evidence: what it says, and which changes to it `replay` finds.

use std::path::Path;

use serde_json::{Value, json};

use super::reference::Client;
use super::world::{ANN, Kind, ROOTS, World};
use crate::machine::{Event, Input, Rules, Transport};
use crate::root::{sha256_hex, sha256_u64};
use crate::session::journal::{self, Journal, Setup};
use crate::session::local::{Local, SystemMachinery};
use crate::session::replay::Replayer;
use crate::session::replay::lines::Fault;
use crate::session::replay::replayer::Summary;
use crate::session::request::Interactions;
use crate::session::shell::Core;
use crate::session::signing::{PublicKey, Signer, new_key_files};

fn entries(journal: &str) -> Vec<Value> {
    journal.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["entry"].take()).collect()
}

/// As a forger would, with every hash made again.
fn rechained(entries: &[Value]) -> String {
    let mut hash = String::new();
    let line = |entry: &Value| {
        hash = journal::chain(&hash, &entry.to_string());
        journal::line(&hash, &entry.to_string())
    };
    entries.iter().map(line).collect()
}

fn replay(journal: &str) -> Result<Summary, Fault> {
    Replayer::default().file(journal.as_bytes(), |_| ())
}

#[track_caller]
fn assert_refused(entries: &[Value], reason: &str) {
    let replayed = replay(&rechained(entries));
    assert!(replayed.as_ref().is_err_and(|fault| fault.reason.contains(reason)), "{replayed:?}");
}

/// A bind, a save, a read and a refusal, each on the next replica if there are several.
fn session(kind: Kind) -> (Vec<String>, [String; 2], Value) {
    let world = World::new(kind, 0);
    let (id, root) = (world.bind(ROOTS[0]), world.path(ROOTS[0]));
    world.call(1, ANN, "set_project_flag", json!({"session_id": id, "feature_name": "mark", "value": "private"}));
    let (read, _) = world.call(2, ANN, "list_project", json!({"session_id": id}));
    world.call(0, Client { tenant: "zen", ..ANN }, "list_project", json!({"session_id": id}));
    (world.stop(), [id, root], read.value)
}

/// [AUDIT-3]
#[test]
fn it_says_who_did_what_and_holds_no_secret() {
    for kind in [Kind::Http, Kind::Replicas] {
        let (journals, [id, root], served) = session(kind);
        let (text, all) = (journals.concat(), entries(&journals.concat()));
        for secret in
            [id.clone(), sha256_hex(id.as_bytes()), sha256_u64(root.as_bytes()).to_string(), root, "private".into()]
        {
            assert!(!text.contains(&secret), "{secret}");
        }
        assert!(all[0]["start"]["run"]["build"].as_str().unwrap().starts_with(env!("CARGO_PKG_VERSION")));
        let steps = Vec::from_iter(all.iter().map(|entry| &entry["step"]).filter(|step| step.is_object()));
        assert!(steps.iter().all(|step| step["at"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok()));
        let facts = |key: &str| Vec::from_iter(steps.iter().map(|step| step[key].clone()).filter(Value::is_object));
        let done = |(call, reply): (Value, Value)| {
            json!([call["tenant"], call["caller"], call["tool"], reply["outcome"], reply["wrote"]])
        };
        let mut found =
            Vec::from_iter(facts("call").into_iter().zip(facts("reply")).map(done).map(|it| it.to_string()));
        found.sort();
        let expected = [
            r#"["acme","ann","list_project","ok",false]"#,
            r#"["acme","ann","set_project","ok",true]"#,
            r#"["acme","ann","set_project_flag","ok",true]"#,
            r#"["zen","ann","list_project","invalid_session",false]"#,
        ];
        assert_eq!(found, expected);
        assert!(facts("reply").iter().any(|reply| reply["sha256"] == sha256_hex(served.to_string().as_bytes())));
    }
}

/// [AUDIT-2]
#[test]
fn a_forged_or_cut_run_is_found_though_its_chain_is_whole() {
    let all = entries(&session(Kind::Http).0[0]);
    let (last, whole) = (all.len() - 1, replay(&rechained(&all)).unwrap());
    assert_eq!((whole.runs, whole.steps, &whole.cuts), (1, last, &vec![]));
    assert_eq!(replay(&rechained(&all[..last])).unwrap().cuts, [last]);
    assert_eq!(replay(&rechained(&[&all[..last], &all].concat())).map(|it| (it.runs, it.cuts)), Ok((2, vec![last])));
    assert_refused(&[&all[..], &all[last..]].concat(), "follows the last line");
    assert_refused(&all[1..], "starts this run is missing");

    let changed = |at: usize, change: &dyn Fn(&mut Value)| {
        let mut all = all.clone();
        change(&mut all[at]);
        all
    };
    assert_refused(
        &changed(0, &|entry| entry["start"]["version"] = json!(journal::VERSION + 1)),
        "this build reads up to",
    );
    assert_refused(&changed(0, &|entry| entry["start"]["rules"]["idle_timeout"] = json!(0)), "the rules give");
    assert_refused(&changed(2, &|entry| entry["step"]["event"]["now"] = json!(0)), "backwards");
    let mut endless = all.clone();
    endless.remove(all.iter().rposition(|entry| entry["step"]["reply"].is_object()).unwrap());
    assert_refused(&endless, "never does");

    // Format 1 has no last line: a shutdown ends a run, once its requests have ended.
    let shutdown = all.iter().position(|entry| entry["step"]["event"]["input"] == json!(Input::Shutdown)).unwrap();
    for (mut old, is_cut) in
        [(all[..last].to_vec(), false), (all[..shutdown].to_vec(), true), (endless[..last - 1].to_vec(), true)]
    {
        old[0]["start"]["version"] = json!(1);
        assert_eq!(replay(&rechained(&old)).unwrap().cuts.len(), usize::from(is_cut));
    }
}

fn run_once(path: &Path, key: Option<&Path>) -> std::io::Result<()> {
    let (rules, signer) = (Rules::new(Transport::Http), key.map(|key| Signer::read(key).unwrap()));
    let journal = Journal::open(path, rules, Setup { signer, replica: None }, |_| ())?;
    let local = Local::new(rules, std::sync::Arc::new(SystemMachinery::default()), Some(journal));
    local.submit(Input::Sweep);
    local.shutdown();
    Ok(())
}

/// [AUDIT-4]
#[test]
fn a_signature_covers_every_line_before_it() {
    let folder = tempfile::tempdir().unwrap();
    let [private, public, _, other, path] = ["a", "a.pub", "b", "b.pub", "log"].map(|name| folder.path().join(name));
    for name in ["a", "b"] {
        let [private, public] = new_key_files().unwrap();
        std::fs::write(folder.path().join(name), private).unwrap();
        std::fs::write(folder.path().join(format!("{name}.pub")), public).unwrap();
    }
    assert!(Signer::read(&public).is_err() && PublicKey::read(&private).is_err());
    (0..2).for_each(|_| run_once(&path, Some(&private)).unwrap());
    let verify = |text: &str, key: &Path| {
        let mut replayer = Replayer { keys: vec![PublicKey::read(key).unwrap()], ..Replayer::default() };
        replayer.file(text.as_bytes(), |_| ()).map(|summary| summary.runs).map_err(|fault| fault.line)
    };
    let text = std::fs::read_to_string(&path).unwrap();
    assert_eq!((verify(&text, &public), verify(&text, &other)), (Ok(2), Err(1)));
    let mut all = entries(&text);
    let named = all[0]["start"]["run"]["key"].as_str().unwrap();
    assert!(named.len() == 44 && std::fs::read_to_string(&public).unwrap().contains(named), "{named}");
    assert_eq!(verify(&rechained(&all[all.len() / 2..]), &public), Err(1));

    // An idle limit that no step met changes no effect, so only the signature shows it.
    all[0]["start"]["rules"]["idle_timeout"] = json!(9_000_000);
    assert_eq!((replay(&rechained(&all)).is_ok(), verify(&rechained(&all), &public)), (true, Err(1)));
}

#[test]
fn a_run_that_ends_without_a_shutdown_is_cut() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    drop(Journal::open(&path, Rules::new(Transport::Http), Setup::default(), |_| ()).unwrap());
    assert_eq!(replay(&std::fs::read_to_string(path).unwrap()).unwrap().cuts, [1]);
}

#[test]
fn a_run_goes_on_from_a_line_that_was_cut_and_from_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    run_once(&path, None).unwrap();
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::PermissionsExt::mode(&path.metadata().unwrap().permissions()) & 0o77, 0);
    let whole = std::fs::read_to_string(&path).unwrap();
    let long = format!("{whole}{{\"hash\":\"{}", "x".repeat(100_000));
    for (kept, cuts) in [(&whole[..whole.len() - 9], vec![3]), (whole.trim_end(), vec![]), (&long, vec![])] {
        std::fs::write(&path, kept).unwrap();
        assert_eq!(replay(kept).unwrap().cuts.is_empty(), kept == whole.trim_end());
        run_once(&path, None).unwrap();
        let text = std::fs::read_to_string(&path).unwrap();
        assert_eq!(replay(&text).map(|summary| (summary.runs, summary.cuts)), Ok((2, cuts)));
    }
    let resumed = std::fs::read_to_string(&path).unwrap();
    for (damaged, line) in
        [(resumed.replace("xxx\n", "xxy\n"), 5), (format!("{whole}{{\n"), 5), ("{".into(), 1), (String::new(), 1)]
    {
        assert_eq!(replay(&damaged).map_err(|fault| fault.line), Err(line));
    }
    for other in ["notes", "{\n", "notes\n{"] {
        std::fs::write(&path, other).unwrap();
        assert!(run_once(&path, None).is_err() && std::fs::read_to_string(&path).unwrap() == other, "{other}");
    }
}

/// [AUDIT-5]
#[test]
fn the_files_of_replicas_join_and_show_what_is_missing() {
    let (journals, ..) = session(Kind::Replicas);
    let join = |files: &[&String]| {
        let mut replayer = Replayer::default();
        files
            .iter()
            .try_for_each(|file| replayer.file(file.as_bytes(), |_| ()).map(drop))
            .map_err(|fault| fault.reason)?;
        Ok::<_, String>((replayer.joined.interactions(), replayer.joined.gaps()))
    };
    let [a, b, c] = [0, 1, 2].map(|at| &journals[at]);
    assert_eq!([join(&[c, a, b]), join(&[])], [Ok((1, vec![])), Ok((0, vec![]))]);
    let (_, gaps) = join(&[a, c]).unwrap();
    assert!(gaps.len() == 1 && gaps[0].contains("the write of version"), "{gaps:?}");
    assert!(join(&[a, b, b]).unwrap_err().contains("wrote it too"));

    let all = entries(c);
    let (_, gaps) = join(&[a, b, &rechained(&all[..2])]).unwrap();
    assert!(gaps.len() == 1 && gaps[0].contains("the end of a request"), "{gaps:?}");
    let changed = |change: &dyn Fn(&mut Value)| {
        let mut all = all[..2].to_vec();
        change(&mut all[1]["step"]);
        all
    };
    assert_refused(&changed(&|step| step["row"]["is_write"] = json!(false)), "wrote nothing");
    assert_refused(&changed(&|step| step["row"] = Value::Null), "has no row");
    assert_refused(&changed(&|step| step["effects"] = json!([])), "the rules give");
    let other_row = rechained(&changed(&|step| step["row"]["before"]["clock"] = json!(1)));
    assert!(join(&[a, b, &other_row]).unwrap_err().contains("another version"));

    // A state that the rules could never reach breaks a property, though the effects follow from it.
    let event: Event = serde_json::from_value(all[1]["step"]["event"].clone()).unwrap();
    assert!(matches!(event.input, Input::Arrive { .. }));
    let impossible = changed(&|step| {
        let interaction = &mut step["row"]["before"]["interaction"];
        interaction["outgoing"] = interaction["current"].clone();
    });
    assert_refused(&impossible, "it breaks");
}
