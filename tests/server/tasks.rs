use std::sync::Arc;

use crate::support::*;

/// Runs `story` in each delivery channel, and then replays its journal.
fn in_each_channel(story: fn(&Embedded, &mut Client)) {
    for channel in ["field", "meta", "notification"] {
        let sandbox = Sandbox::new();
        let (clock, client): (Arc<Embedded>, _) = Embedded::start(&sandbox, &["--journal", &sandbox.path("journal")]);
        let client = if channel == "notification" { client.with_extension() } else { client };
        let mut client = client.greeted(if channel == "field" { HANDSHAKE } else { MODERN }).bound("/srv/shop");
        assert_eq!(client.carried("get_project", json!({})).1.unwrap().0, channel);
        client.drain();
        story(&clock, &mut client);
        assert!(sandbox.run(&["replay", "journal"]).ok);
    }
}

fn file(path: &str, content: impl ToString) -> Value {
    json!({"path": path, "content": content.to_string()})
}

/// [TASK-1] [TASK-2] [TASK-3] [TASK-4] [TASK-5]
#[test]
fn a_whole_workflow_cycle() {
    in_each_channel(|clock, client| {
        let state = |text: &str| file("/srv/shop/shop.yaml", text);
        assert_has(client.call("send_file_content", state("phase: check")), &["not waiting"]);
        client.flag("workflow-file", "{project-name}.yaml");
        client.flag("workflow", true);
        assert!(client.drain().is_empty());
        clock.pass(1);
        assert_has(client.drain().concat(), &["shop.yaml"]);
        assert_has(
            client.text("send_file_content", state("Phase: Discussion\nissue: cart\n")),
            &["discussion", "cart"],
        );
        clock.pass(599);
        assert!(client.drain().is_empty(), "a file that was just sent needs no retry or reminder");
        clock.pass(1);
        assert_eq!(client.drain().len(), 1);
        for phase in ["planning", "implementation", "check", "review", "discussion"] {
            assert_has(
                client.text("send_file_content", state(&format!("phase: {phase}\nissue: cart\n"))).to_lowercase(),
                &[phase],
            );
        }
        assert_has(
            client.text("send_file_content", state("phase: discussion\nissue: till\n")),
            &["`till`", "was `cart`"],
        );
        assert_has(
            client.fails("send_file_content", state("phase: review\nissue: 12\n"), "validation_error"),
            &["line 2"],
        );
        assert_has(client.text("read_resource", json!({"uri": "guide://_workflow/show"})), &["till"]);

        clock.pass(600);
        assert_eq!(client.drain().len(), 1);
        client.flag("workflow", false);
        clock.pass(600);
        assert!(client.drain().is_empty(), "the unanswered reminder is withdrawn");
        client.flag("workflow", true);
        assert_lacks(client.text("read_resource", json!({"uri": "guide://_workflow/show"})), &["till"]);
        client.ok("switch_project", json!({"name": "other"}));
        clock.pass(600);
        assert_lacks(client.drain().concat(), &["shop.yaml"]);
    });
}

/// [TASK-4]
#[test]
fn an_openspec_listing() {
    in_each_channel(|clock, client| {
        let list = |client: &mut Client, query: &str| {
            client.text("read_resource", json!({"uri": format!("guide://_openspec/list{query}")}))
        };
        client.flag("openspec", true);
        clock.pass(1);
        assert_has(client.drain().concat(), &["openspec --version"]);
        let next = client
            .carried(
                "send_file_content",
                file(".openspec-info.json", json!({"location": "/bin/openspec", "version": "v1.2.3"})),
            )
            .1;
        assert_has(next.unwrap().1, &["send_directory_listing"]);
        assert_eq!(client.ok("list_feature_flags", json!({}))["openspec-state"]["version"], "1.2.3");
        client.ok("send_directory_listing", json!({"path": "/srv/shop/openspec", "entries": []}));

        assert_has(list(client, ""), &["openspec-changes-1"]);
        let mut changes = file(
            ".openspec-changes.json",
            json!({"changes": [{"name": "add-cart", "status": "in-progress", "completedTasks": 1, "totalTasks": 3}]}),
        );
        assert_has(client.call("send_file_content", changes.clone()), &["not waiting"]);
        changes["request_id"] = json!("openspec-changes-1");
        client.ok(
            "send_directory_listing",
            json!({"path": "openspec/changes", "entries": [], "mtime": 5, "request_id": "openspec-changes-1"}),
        );
        let broken = json!({"path": ".openspec-changes.json", "content": "{\n\"changes\": [,", "request_id": "openspec-changes-1"});
        assert_has(client.fails("send_file_content", broken, "validation_error"), &["line 2"]);
        assert_has(client.text("send_file_content", changes), &["add-cart", "1/3"]);
        assert_has(list(client, ""), &["add-cart"]);
        client.ok("send_directory_listing", json!({"path": "openspec/changes", "entries": [], "mtime": 6}));
        assert_has(list(client, ""), &["openspec-changes-2"]);
        assert_has(list(client, "?force"), &["openspec-changes-3"]);

        assert_has(
            client.fails(
                "send_file_content",
                file(".openspec-show.json", json!({"error": "no such change"})),
                "openspec_error",
            ),
            &["no such change"],
        );
        client.ok("send_file_content", file("package.json", json!({"error": "unrelated"})));
        clock.pass(600);
        assert!(client.drain().is_empty());
    });
}

#[test]
fn the_hand_off_names_a_file_that_the_agent_may_write() {
    in_each_channel(|clock, client| {
        for (target, expected) in [("notes.md", Some("`.todo/notes.md` (Markdown)")), ("src/notes.md", None)] {
            client.flag("handoff-context", target);
            clock.pass(1);
            let (envelope, carried) = client.carried("get_project", json!({}));
            match expected {
                Some(expected) => assert_has(carried.unwrap().1, &[expected]),
                None => assert_has(&envelope["message"], &["add_permission_path"]),
            }
        }
    });
}
