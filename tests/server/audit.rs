//! The journal, and that a real run is one that the model allows.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::SeqCst;

use mcp_guide::for_checks::journal;
use mcp_guide::machine::{Answer, Effect, Input, Refusal, Step};
use proptest::prelude::*;

use crate::support::*;

fn recorded() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(MODERN, &["--journal", "~/journal"]);
    let probe = client.probed(&sandbox.folder("secret-place"));
    let secret = std::fs::read_to_string(&probe).unwrap();
    client.fails("switch_project", json!({"path": "../x"}), "invalid_name");
    client.ok("send_file_content", json!({"path": probe, "content": secret}));
    client.content("guidelines");
    assert!(client.close());
    let text = sandbox.read("journal");
    assert_lacks(&text, &["secret-place", &secret, client.session.as_ref().unwrap(), "guidelines"]);
    (sandbox, text)
}

/// [AUDIT-1] [AUDIT-2]
#[test]
fn replay_names_the_first_line_that_is_altered_missing_or_against_the_rules() {
    let (sandbox, text) = recorded();
    let told = sandbox.run(&["replay", "journal", "--explain"]);
    assert!(told.ok);
    assert_has(&told.out, &["(PATH-1)", "answers the probe with the secret"]);
    assert_lacks(told.out, &["cut short"]);

    let at = text.lines().position(|line| line.contains("NotShared")).unwrap();
    let altered = text.replace("NotShared", "AlreadyBound");
    let missing =
        String::from_iter(text.split_inclusive('\n').enumerate().filter(|(line, _)| *line != at).map(|(_, line)| line));
    let mut hash = String::new();
    let forged = String::from_iter(altered.lines().map(|line| {
        hash = journal::chain(&hash, journal::split(line).unwrap().1);
        journal::line(&hash, journal::split(line).unwrap().1)
    }));
    for (bad, reason) in [(&altered, "altered"), (&missing, "missing"), (&forged, "the rules give")] {
        let failed = sandbox.run(&["replay", &sandbox.write("bad", bad)]);
        assert!(!failed.ok);
        assert_has(failed.err, &[&format!("line {}:", at + 1), reason]);
    }
}

/// [AUDIT-2]
#[test]
fn a_journal_cut_by_a_crash_replays_and_can_be_continued() {
    let (sandbox, text) = recorded();
    sandbox.write("journal", &text[..text.match_indices('\n').nth(8).unwrap().0 - 20]);
    assert_has(sandbox.run(&["replay", "journal"]).out, &["cut short after line 8"]);
    assert!(sandbox.stdio(MODERN, &["--journal", "journal"]).bound("/srv/shop").close());
    assert_has(sandbox.run(&["replay", "journal"]).out, &["cut short after line 8", "in 2 runs"]);
}

/// [AUDIT-1]
#[test]
fn a_journal_that_cannot_be_written_stops_the_server() {
    let sandbox = Sandbox::new();
    assert_has(sandbox.run(&["--journal", "no/such/folder"]).err, &["can't be written"]);
    // The disk fills at several points of a request.
    for blocks in 12..20 {
        let (file, setup) = (format!("journal{blocks}"), format!("trap '' XFSZ; ulimit -f {blocks};"));
        let mut client = Client::spawn(sandbox.command_after(&setup, &["--journal", &file]));
        let (mut served, mut recorded) = (0, 0);
        loop {
            let call = client.tool_message("list_projects", json!({}));
            client.send(&call);
            match client.try_next() {
                Some(answer) if answer["result"]["isError"] == false => served += 1,
                _ => break,
            }
        }
        assert!(!client.close());
        let count = |_, event: &mcp_guide::machine::Event, _: &[_]| {
            recorded += usize::from(matches!(event.input, Input::Arrive { .. }))
        };
        replay(sandbox.read(&file).as_bytes(), count).unwrap();
        assert!(served > 0 && recorded >= served, "{served} were served, and {recorded} recorded");
    }
}

/// What a reply shows of the core's answers: its interaction, its refusal, and its instruction.
type Seen = (Option<u64>, Option<String>, Option<String>);

/// Each burst of concurrent requests must get exactly the replies that the journal holds for it.
///
/// [AUDIT-2] [SEND-5] [LIFE-4]
#[test]
fn random_concurrent_requests_with_faults_agree_with_their_journal() {
    let burst = (prop::collection::vec((0..6_usize, 0..4_usize), 1..8), 0..8_u8);
    proptest!(seeded(6), |(bursts in prop::collection::vec(burst, 40))| {
        let sandbox = Sandbox::new();
        for (file, topic) in [("startup", "Startup"), ("onboard_prompt", "Onboarding"), ("guide-uri", "UriGuide")] {
            sandbox.doc(&format!("_system/_{file}.mustache"), topic);
        }
        let (faults, mut client) = Embedded::start(&sandbox, &["--journal", &sandbox.path("journal")]);
        let (mut ids, mut handles, mut lines_read) = (vec!["made-up".to_owned()], BTreeMap::new(), 0);
        for (requests, fault) in bursts {
            faults.disposal_fails.store(fault < 2, SeqCst);
            faults.pass(if fault == 2 { 2000 } else { 0 });
            // One bind a burst, so that its id can be told from the others.
            let first_bind = requests.iter().position(|(kind, _)| *kind == 0);
            let messages = Vec::from_iter(requests.iter().enumerate().map(|(at, (kind, pick))| {
                let id = &ids[ids.len() - 1 - pick % ids.len().min(3)];
                match kind {
                    0 if first_bind == Some(at) => client.tool_message("set_project", json!({"path": format!("/srv/p{pick}")})),
                    1 | 2 => client.tool_message("switch_project", json!({"name": format!("n{pick}"), "session_id": id})),
                    3 => client.tool_message("set_project_flag", json!({"feature_name": format!("f{at}"), "session_id": id})),
                    _ => client.tool_message("get_project", json!({"session_id": id})),
                }
            }));
            messages.iter().for_each(|message| client.send(message));
            let results = Vec::from_iter(messages.iter().map(|message| client.answer_to(&message["id"])["result"].take()));

            let (mut journalled, mut carrying, mut last_line) = (BTreeMap::<u64, Seen>::new(), BTreeMap::new(), 0);
            replay(sandbox.read("journal").as_bytes(), |line, event, effects| {
                last_line = line;
                let (Input::Arrive { request, .. } | Input::BeginBind { request, .. } | Input::Request { request, .. }) = event.input else { return };
                let Some(seen) = (line > lines_read).then(|| journalled.entry(request.0).or_default()) else { return };
                if matches!(event.input, Input::Request { step: Step::Sent, .. }) {
                    seen.2 = carrying.remove(&request);
                }
                match effects.iter().find_map(|effect| if let Effect::Answer(answer) = effect { Some(*answer) } else { None }) {
                    Some(Answer::Admitted(key) | Answer::Published(key)) => seen.0 = Some(key.interaction.0),
                    Some(Answer::Refused(Refusal::SessionExpiring)) => seen.1 = Some("session_expiring".into()),
                    Some(Answer::Refused(_)) => seen.1 = Some("invalid_session".into()),
                    Some(Answer::Deliver { topic, .. }) => drop(carrying.insert(request, format!("{topic:?}"))),
                    _ => {}
                }
            })
            .unwrap();
            lines_read = last_line;
            if let Some(at) = first_bind {
                ids.push(results[at]["structuredContent"]["session_id"].as_str().unwrap().into());
                handles.insert(ids[ids.len() - 1].clone(), journalled.values().filter_map(|seen| seen.0).max().unwrap());
            }
            let text = |value: &Value| value.as_str().map(String::from);
            let mut replied = Vec::from_iter(results.iter().zip(&messages).map(|(result, message)| {
                let error = text(&result["structuredContent"]["error_type"]);
                let id = text(&result["structuredContent"]["session_id"]).or(text(&message["params"]["arguments"]["session_id"]));
                (id.filter(|_| error.as_deref() != Some("invalid_session")).map(|id| handles[&id]), error, text(&result["_meta"]["mcp-guide"]["instructions"]))
            }));
            let mut journalled = Vec::from_iter(journalled.into_values());
            replied.sort();
            journalled.sort();
            prop_assert_eq!(replied, journalled);
        }
    });
}

/// [AUDIT-4]
#[test]
fn a_key_and_an_anchor_show_what_the_chain_alone_cannot() {
    let sandbox = Sandbox::new();
    assert!(sandbox.run(&["journal-key", "key"]).ok && sandbox.run(&["journal-key", "other"]).ok);
    assert!(!sandbox.run(&["journal-key", "key"]).ok, "a key is never replaced");
    let run = || {
        assert!(sandbox.stdio(MODERN, &["--journal", "journal", "--journal-key", "key"]).bound("/srv/shop").close());
        sandbox.read("journal")
    };
    let (first, both) = (run(), run());
    let anchor = journal::split(both.lines().last().unwrap()).unwrap().0;
    let passes = |text: &str, arguments: &[&str]| {
        sandbox.run(&[&["replay", &sandbox.write("copy", text)], arguments].concat()).ok
    };
    assert!(passes(&both, &["--key", "key.pub", "--expect", anchor, "--fail-on-cut"]));
    assert_has(sandbox.run(&["replay", "copy"]).out, &["idle"]);
    assert!(!passes(&both, &["--key", "other.pub"]));
    assert!(passes(&first, &["--key", "key.pub"]) && !passes(&first, &["--expect", anchor]));
    let cut = both.trim_end().rsplit_once('\n').unwrap().0;
    assert!(passes(cut, &[]) && !passes(cut, &["--fail-on-cut"]));
    assert!(sandbox.stdio(MODERN, &["--journal", "unsigned"]).bound("/srv/shop").close());
    assert!(sandbox.run(&["replay", "unsigned"]).ok);
    let refused = sandbox.run(&["replay", "unsigned", "--key", "key.pub"]);
    assert!(!refused.ok && (refused.out + &refused.err).contains("not signed by that key"));
}

/// Calls `on_step` for each step of a journal, which must hold.
fn replay(journal: &[u8], mut on_step: impl FnMut(usize, &mcp_guide::machine::Event, &[Effect])) -> Result<(), String> {
    let replayed = journal::Replayer::default().file(journal, |line| {
        if let journal::JournalEntry::Step { event, effects } = &line.entry {
            on_step(line.number, event, effects);
        }
    });
    replayed.map(drop).map_err(|fault| format!("{fault:?}"))
}
