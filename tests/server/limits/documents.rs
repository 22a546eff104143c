use super::*;

#[test]
fn documents_and_templates() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(MODERN, &[]).bound("/srv/shop");
    let mut served = |name: &str, text: String| {
        sandbox.doc(&format!("context/{name}"), text);
        client.call(
            "get_content",
            json!({"expression": "context", "pattern": format!("**/{}", name.rsplit('/').next().unwrap())}),
        )
    };
    at_and_over(16 << 20, "16777216", |size| served("big.md", "x".repeat(size)));
    at_and_over(1 << 20, "1048576", |size| served("front.md", format!("---\n{}\n---\nx", padded("a: b", size - 1))));
    at_and_over(64, "64", |size| {
        served("nested.mustache", format!("{}x{}", "{{^a}}".repeat(size), "{{/a}}".repeat(size)))
    });
    at_and_over(64, "64", |size| {
        served("yaml.md", format!("---\na: {}1{}\n---\nx", "[".repeat(size - 1), "]".repeat(size - 1)))
    });
    sandbox.doc("context/_p.md", "");
    at_and_over(128, "128", |size| {
        served("parts.mustache", format!("---\nincludes: [{}]\n---\nx", vec!["p"; size].join(",")))
    });
    at_and_over(16, "16", |size| served(&format!("{}deep.md", "d/".repeat(size)), "x".into()));
    at_and_over(100, "max-document-limit", |size| {
        (0..size).for_each(|number| drop(sandbox.doc(&format!("lang/many/{number}.md"), "x")));
        client.call("get_content", json!({"expression": "lang/many/*"}))
    });
    at_and_over(32, "32 forms", |size| {
        let form =
            |number| format!("  f{number}: {{message: m, schema: {{properties: {{p{number}: {{type: string}}}}}}}}\n");
        sandbox.doc(
            "_commands/forms.mustache",
            format!("---\nelicitation:\n{}---\nx", String::from_iter((0..size).map(form))),
        );
        client.call("read_resource", json!({"uri": "guide://_forms"}))
    });
    let config = sandbox.read("config/config.yaml");
    sandbox.write("config/config.yaml", format!("{config}max-content-limit: 1kb\n"));
    at_and_over(1000, "max-content-limit", |size| {
        sandbox.doc("lang/sized.md", "x".repeat(size));
        client.call("get_content", json!({"expression": "lang/sized"}))
    });
    at_and_over(32 << 20, "33554432", |size| {
        sandbox.write("config/config.yaml", padded(&format!("{config}#"), size));
        client.call("get_project", json!({}))
    });
}

#[test]
fn rendering() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(MODERN, &[]).bound("/srv/shop");
    let mut rendered = |front: &str, body: &str| {
        sandbox.doc("context/page.mustache", format!("---\n{front}\n---\n{body}"));
        client.call("get_content", json!({"expression": "context/page"}))
    };
    at_and_over(2_000_000, "2000000 steps", |steps| {
        // The template takes 1 step, its text 2, the loops 1 + 1,000 × (2 + 1,997), and an absent section 1.
        let rest = "{{#z}}{{/z}}".repeat(steps - 1_999_004);
        rendered(&format!("a: {}\nb: {}", items(1000), items(1997)), &("x{{#a}}{{#b}}{{/b}}{{/a}}".to_owned() + &rest))
    });
    at_and_over(16 << 20, "16777216", |size| {
        let body = ["{{#a}}", &"x".repeat(1 << 20), "{{/a}}", &"x".repeat(size - (16 << 20))].concat();
        rendered(&format!("a: {}", items(16)), &body)
    });
    at_and_over(64, "64 deep", |depth| {
        for level in 1..=depth {
            let body = if level == depth { "x".into() } else { format!("{{{{>p{}}}}}", level + 1) };
            sandbox.doc(&format!("context/_p{level}.mustache"), body);
        }
        rendered(&format!("includes: {:?}", Vec::from_iter((1..=depth).map(|level| format!("p{level}")))), "{{>p1}}")
    });
    at_and_over(200, "200 recommendations", |count| {
        let one = |number| {
            sandbox.doc(&format!("context/n{number}.md"), "x");
            format!("{{{{#recommend}}}}context/n{number}{{{{/recommend}}}}")
        };
        rendered("a: b", &String::from_iter((0..count).map(one)))
    });
    at_and_over(10_000, "Pad Error", |width| {
        text_as_message(rendered("a: b", &["{{#pad_right}}", &width.to_string(), "{{a}}{{/pad_right}}"].concat()))
    });
    at_and_over(200, "strftime", |size| {
        text_as_message(rendered(
            "a: 2024-03-09",
            &["{{#format_date}}", &"x".repeat(size), "{{a}}{{/format_date}}"].concat(),
        ))
    });
    at_and_over(30, "up to 30", |size| {
        sandbox
            .doc("_skills/long/SKILL.md", format!("---\nname: {}\ndescription: d\nusage: u\n---\nx", "x".repeat(size)));
        client.call("list_skills", json!({}))
    });
}

#[test]
#[ignore = "writes 100,000 files and reads 64 MiB results"]
fn the_largest_folders_and_results() {
    let sandbox = Sandbox::new();
    // The JSON writer reserves six bytes for each one, and the cap counts what is reserved.
    let server = sandbox.command_after("ulimit -S -d 2097152;", &[]);
    let mut client = Client::spawn(server).greeted(MODERN).bound("/srv/shop");
    ["many", "big"].into_iter().for_each(|name| client.category(name));
    let mut written = 0;
    let mut grow_to = |count: usize| {
        (written..count).for_each(|number| drop(sandbox.doc(&format!("many/{number:06}.md"), "x")));
        written = written.max(count);
    };
    // The default categories bring built-in documents of their own into the index.
    for name in client.ok("category_collection_list", json!({"type": "category", "verbose": false})).as_array().unwrap()
    {
        if name != "many" && name != "big" {
            client.ok("category_collection_remove", json!({"type": "category", "name": name}));
        }
    }
    at_and_over(50_000, "50000 documents", |count| {
        grow_to(count);
        client.call("search_content", json!({"query": "quokka"}))
    });
    grow_to(100_000);
    at_and_over(500_000, "500000 entries", |visits| {
        // A pattern that starts with a star visits every entry, and a whole name visits one.
        let expression = format!("many/*a+*b+*c+*d+*000001{}", "+000002".repeat(visits - 500_000));
        client.call("get_content", json!({"expression": expression}))
    });
    at_and_over(100_000, "100000 entries", |count| {
        grow_to(count);
        client.call("get_content", json!({"expression": "many/000001"}))
    });
    (0..3).for_each(|number| drop(sandbox.doc(&format!("big/{number}.md"), "x".repeat(16 << 20))));
    sandbox.doc("big/last.md", "x");
    let all_but_the_last = client.content("big").len() - 1;
    at_and_over(64 << 20, "67108864", |size| {
        sandbox.doc("big/last.md", "x".repeat(size - all_but_the_last));
        client.call("get_content", json!({"expression": "big"}))
    });
}
