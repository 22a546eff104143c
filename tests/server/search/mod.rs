//! Search, by kinds of query and on a whole query set.

use std::collections::BTreeMap;

use crate::support::*;

fn found(client: &mut Client, query: &str) -> Vec<String> {
    let hits = client.ok("search_content", json!({"query": query, "limit": 5}));
    hits.as_array().unwrap().iter().map(|hit| hit["uri"].as_str().unwrap().to_owned()).collect()
}

/// `--nocapture` prints the score of each kind.
#[test]
fn four_in_five_hard_queries_find_their_document_among_the_first_five() {
    let sandbox = Sandbox::new();
    for document in format!("\n{}", include_str!("documents.txt")).split("\n=== ").skip(1) {
        let (name, text) = document.split_once('\n').unwrap();
        sandbox.doc(&format!("context/{name}.md"), text);
    }
    let mut client = sandbox.stdio(MODERN, &[]).bound("/srv/shop");
    let mut scores = BTreeMap::<&str, (usize, usize)>::new();
    for line in include_str!("queries.tsv").lines().filter(|line| !line.starts_with('#')) {
        let [kind, query, name] = Vec::from_iter(line.split('\t'))[..] else { panic!("{line}") };
        let (right, all) = scores.entry(kind).or_default();
        *right += usize::from(found(&mut client, query).contains(&format!("guide://context/{name}.md")));
        *all += 1;
    }
    println!("{scores:?}");
    let (right, all) = scores.values().fold((0, 0), |sum, kind| (sum.0 + kind.0, sum.1 + kind.1));
    assert!(all == 60 && right * 5 >= all * 4, "{scores:?}");
}

#[test]
fn words_are_found_inside_runs_identifiers_and_longer_words_and_despite_a_slip() {
    let sandbox = Sandbox::new();
    let cases = [
        ("決済の再試行には必ず冪等キーを付けること。", &["冪等キー", "再試行", "ｷｰ", "冪"][..]),
        ("所有数据库迁移都必须可以回滚。", &["迁移", "回滚"]),
        ("배포는 금요일에 하지 않습니다.", &["배포", "금요일"]),
        ("Send an idempotencyKey.", &["idempotency", "idempotency_key"]),
        ("Wrap the HTTPQuokkaClient.", &["quokka"]),
        ("We run PostgreSQL.", &["postgres", "postgresql"]),
        ("Kubernetes restarts it.", &["kuberentes", "kubernets"]),
    ];
    cases.iter().enumerate().for_each(|(at, (text, _))| drop(sandbox.doc(&format!("context/{at}.md"), text)));
    let mut client = sandbox.stdio(MODERN, &["--no-builtin"]).bound("/srv/shop");
    for (at, (_, queries)) in cases.iter().enumerate() {
        queries
            .iter()
            .for_each(|query| assert_eq!(found(&mut client, query), [format!("guide://context/{at}.md")], "{query}"));
    }
    sandbox.doc("context/exact.md", "Quokko");
    assert_eq!(found(&mut client, "quokko"), ["guide://context/exact.md"], "no near miss beside an exact match");
    sandbox.doc("context/long.md", format!("{0} The numbat sleeps. {0}", "filler words ".repeat(30_000)));
    assert_has(&client.ok("search_content", json!({"query": "numbat"}))[0]["snippet"], &["…", "The numbat sleeps."]);
}

/// [LIFE-8]
#[test]
fn projects_share_an_index_but_not_their_hits_and_a_partial_s_edit_shows() {
    let sandbox = Sandbox::new();
    sandbox.doc("shared/_animal.md", "wombat");
    sandbox.doc("context/page.md.mustache", "---\nincludes: [../shared/animal]\n---\n{{>animal}}");
    sandbox.write("one/AGENTS.md", "quokka");
    let mut client = sandbox.stdio(MODERN, &[]).bound(&sandbox.path("one"));
    assert_eq!(found(&mut client, "quokka wombat").len(), 2);
    client.ok("switch_project", json!({"path": sandbox.folder("two")}));
    assert_eq!(found(&mut client, "quokka wombat"), ["guide://context/page.md"]);
    sandbox.doc("shared/_animal.md", "numbat");
    assert_eq!((found(&mut client, "wombat").len(), found(&mut client, "numbat").len()), (0, 1));
    sandbox.write("two/deep/er/AGENTS.md", "bilby");
    assert_eq!(found(&mut client, "bilby"), ["guide://@rules/deep/er/AGENTS.md"]);
}
