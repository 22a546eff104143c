use super::*;

#[test]
fn sizes() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(HANDSHAKE, &[]).bound("/srv/shop");
    let x = |size: usize| "x".repeat(size);
    let list = |size: usize| Vec::from_iter((0..size).map(|number| format!("p{number}")));
    at_and_over(4096, "4096", |size| client.call("switch_project", json!({"path": format!("/{}", x(size - 1))})));
    at_and_over(50, "50", |size| client.call("switch_project", json!({"name": x(size)})));
    at_and_over(30, "30", |size| client.call("category_collection_add", json!({"type": "category", "name": x(size)})));
    at_and_over(500, "500", |size| {
        client
            .call("category_collection_change", json!({"type": "category", "name": "lang", "new_description": x(size)}))
    });
    at_and_over(1024, "1024", |size| {
        client
            .call("category_collection_change", json!({"type": "category", "name": "docs", "new_patterns": list(size)}))
    });
    at_and_over(16 << 10, "16384", |size| client.call("send_working_directory", json!({"path": x(size)})));
    at_and_over(8192, "8192", |size| client.call("get_content", json!({"expression": padded("lang", size)})));
    at_and_over(1024, "1024", |size| client.call("get_content", json!({"expression": "lang", "pattern": x(size)})));
    at_and_over(2048, "2048", |size| {
        client.call("get_content", json!({"expression": format!("lang/{}", vec!["a"; size].join("+"))}))
    });
    at_and_over(100, "100", |size| client.call("set_project_flag", json!({"feature_name": x(size)})));
    at_and_over(16 << 10, "16384", |size| {
        client.call("set_project_flag", json!({"feature_name": "big", "value": x(size - 2)}))
    });
    at_and_over(100, "100", |size| client.call("search_content", json!({"query": "quokka", "limit": size})));
    at_and_over(64, "64", |size| client.call("search_content", json!({"query": list(size).join(" ")})));
    at_and_over(255, "255", |size| {
        client.call("send_file_content", json!({"path": x(size), "content": "x", "category": "context"}))
    });
    at_and_over(16 << 20, "16777216", |size| {
        client.call("send_file_content", json!({"path": "big", "content": x(size), "category": "context"}))
    });
    client.flag("workflow", true);
    at_and_over(1 << 20, "1048576", |size| {
        client.call("send_file_content", json!({"path": ".guide.yaml", "content": padded("phase: check", size)}))
    });
    at_and_over(16 << 10, "16384", |size| {
        let answer = client.request("resources/read", json!({"uri": padded("guide://_status", size)}));
        serde_json::from_str(answer["result"]["contents"][0]["text"].as_str().unwrap()).unwrap()
    });
    at_and_over(32 << 20, "33554432", |size| {
        let ping = client.message("ping", json!({}));
        client.write((padded(&ping.to_string(), size) + "\n").as_bytes());
        client.answer_to(&ping["id"])
    });
}

#[test]
fn pages_metadata_paths_and_nested_collections() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(MODERN, &[]).bound("/srv/shop");
    client.ok("get_content", json!({"expression": "guidelines", "max_bytes": 4}));
    client.fails("get_content", json!({"expression": "guidelines", "max_bytes": 3}), "validation_error");
    at_and_over(1 << 20, "1048576", |size| {
        // What is stored counts, with the two keys that the server adds.
        let around = json!({"k": "", "content-type": "text/plain", "type": "agent/instruction"}).to_string();
        let metadata = json!({"k": "x".repeat(size - around.len())});
        client.call(
            "send_file_content",
            json!({"path": size.to_string(), "content": "x", "category": "context", "metadata": metadata}),
        )
    });
    at_and_over(4096, "4096", |size| {
        client.call(
            "add_permission_path",
            json!({"permission_type": "read", "path": format!("/{}", "x".repeat(size - 1))}),
        )
    });
    // The tools refuse a collection as a member, so only a file can nest them.
    let member = |depth| if depth == 1 { "lang".into() } else { format!("c{}", depth - 1) };
    let nested = (1..=17).map(|depth| format!("      c{depth}:\n        categories: [{}]\n", member(depth)));
    let config = sandbox.read("config/config.yaml");
    let header = "    collections:\n";
    sandbox.write("config/config.yaml", config.replace(header, &(header.to_owned() + &String::from_iter(nested))));
    at_and_over(16, "16 deep", |depth| client.call("get_content", json!({"expression": format!("c{depth}")})));
    for (length, hits) in [(256, 1), (257, 0)] {
        let word = length.to_string() + &"x".repeat(length - 3);
        sandbox.doc("context/long.md", &word);
        let found = client.ok("search_content", json!({"query": word})).to_string();
        assert_eq!(found.matches("guide://").count(), hits, "{found}");
    }
}

#[test]
fn text_that_is_cut() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(MODERN, &[]).bound("/srv/shop");
    let error = client.fails("get_content", json!({"expression": "x".repeat(5000)}), "not_found");
    assert_eq!((error.chars().count(), error.ends_with('…')), (4001, true));
    at_and_over(50, "1 more like these", |count| {
        (0..count).for_each(|number| drop(sandbox.doc(&format!("lang/bad/{number}.md"), [0xff, 0])));
        sandbox.doc("lang/bad/good.md", "x");
        client.call("get_content", json!({"expression": "lang/bad/*"}))
    });
    for count in [100, 101] {
        (0..count).for_each(|number| drop(sandbox.doc(&format!("_commands/zz{number}.mustache"), "x")));
        let asked =
            json!({"ref": {"type": "ref/prompt", "name": "guide"}, "argument": {"name": "arg1", "value": ":zz"}});
        let found = client.request("completion/complete", asked)["result"]["completion"].take();
        assert_eq!((found["values"].as_array().unwrap().len(), &found["hasMore"]), (100, &json!(count > 100)));
    }
}
