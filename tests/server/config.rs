//! `config.yaml`, as people and the Python program leave it.

use crate::support::*;

/// [CONF-3]
#[test]
#[cfg(unix)]
fn a_save_changes_only_its_own_lines_and_a_symlink_stays_one() {
    let (sandbox, shop) = (Sandbox::new(), Sandbox::identity("/srv/shop"));
    let before = format!(
        "# Ours.\nzeta: [1, 2]   # unknown\ndocroot: ~/docs\nprojects:\n  {}:\n    name: shop\n    hash: {}\n    openspec_validated: false\n\n    project_flags:\n      # Why.\n      old: \"caf\\xE9\"\n    categories: {{}}\n  later: {{x: 1}}\n",
        shop.key(),
        shop.hash
    );
    std::os::unix::fs::symlink(
        sandbox.write("dotfiles/guide.yaml", &before),
        sandbox.folder("config") + "/config.yaml",
    )
    .unwrap();
    let mut client = sandbox.stdio(MODERN, &[]).bound("/srv/shop");
    assert_eq!(client.ok("list_project_flags", json!({})), json!({"old": "café"}));
    client.flag("new", "yes: no");
    assert_eq!(sandbox.read("dotfiles/guide.yaml").lines().filter(|line| !before.contains(line)).count(), 1);
    client.flag("new", Value::Null);
    assert_eq!(sandbox.read("dotfiles/guide.yaml"), before);
    assert!(sandbox.home.join("config/config.yaml").is_symlink());
}

/// [CONF-1] [CONF-2]
#[test]
fn unusable_entries_are_kept_and_one_in_the_way_is_moved_aside() {
    let (sandbox, key) = (Sandbox::new(), Sandbox::identity("/srv/shop").key());
    let entry = |category: &str| json!({"categories": {category: {"dir": "a/"}}});
    sandbox.write(
        "config/config.yaml",
        json!({"projects": {"old": entry("hashless"), &key: entry("in-the-way"), "bad name!": 5}}).to_string(),
    );
    let mut client = sandbox.stdio(HANDSHAKE, &[]);
    assert_has(&client.call("set_project", json!({"path": "/srv/shop"}))["message"], &[&format!("{key}-ignored")]);
    assert_eq!(client.ok("list_projects", json!({}))["projects"], json!(["shop"]));
    assert_has(&client.call("clone_project", json!({"from_project": "old"}))["message"], &["without a hash"]);
    let projects = sandbox.config()["projects"].take();
    assert_eq!(
        [&projects["old"], &projects[format!("{key}-ignored")], &projects["bad name!"]],
        [&entry("hashless"), &entry("in-the-way"), &json!(5)]
    );
    assert!(projects[&key]["categories"]["hashless"].is_object());
}

/// [CONF-4]
#[test]
fn a_broken_file_is_named_by_line_and_never_overwritten_and_an_edit_shows_at_once() {
    let sandbox = Sandbox::new();
    let mut client = sandbox.stdio(MODERN, &[]).bound("/srv/shop");
    let (good, broken) = (sandbox.read("config/config.yaml"), "docroot: x\nprojects:\n  a: b: c\n");
    sandbox.write("config/config.yaml", broken);
    assert_has(client.fails("set_project_flag", json!({"feature_name": "a"}), "config_read_error"), &["line 3"]);
    assert_eq!(sandbox.read("config/config.yaml"), broken);
    sandbox.write("config/config.yaml", good + "feature_flags: {mine: on}\n");
    assert_eq!(client.ok("list_project_flags", json!({})), json!({"mine": true}));
}

/// [CONF-4]
#[test]
fn a_dead_process_s_lock_blocks_nobody() {
    let sandbox = Sandbox::new();
    let mut dead = sandbox.command(&["token"]).stdout(std::process::Stdio::null()).spawn().unwrap();
    dead.wait().unwrap();
    let host = gethostname::gethostname().into_string().unwrap();
    sandbox.write("config/config.yaml.lock", format!("{}:{}", host.split('.').next().unwrap(), dead.id()));
    sandbox.stdio(MODERN, &[]).bound("/srv/shop").flag("saved", true);
    assert!(!sandbox.home.join("config/config.yaml.lock").exists());
}

/// [DOC-4]
#[test]
fn saved_variants_read_as_the_clean_file_does() {
    let sandbox = Sandbox::new();
    for saved in saved_variants("feature_flags:\n  note: café\n  content-format: MIME\nprojects: {}\n") {
        sandbox.write("config/config.yaml", saved);
        let mut client = sandbox.stdio(MODERN, &[]).bound("/srv/shop");
        assert_eq!(client.ok("list_project_flags", json!({})), json!({"note": "café", "content-format": "mime"}));
    }
}

#[test]
fn the_python_program_s_documents_open_whole() {
    let sandbox = Sandbox::new();
    let database = rusqlite::Connection::open(sandbox.folder("config") + "/documents.db").unwrap();
    let rows = "CREATE TABLE documents (id INTEGER PRIMARY KEY AUTOINCREMENT, category TEXT NOT NULL COLLATE NOCASE, name TEXT NOT NULL COLLATE NOCASE,
            source TEXT NOT NULL, source_type TEXT NOT NULL, content TEXT NOT NULL, metadata BLOB, mtime REAL, created_at TEXT NOT NULL, updated_at TEXT NOT NULL, UNIQUE (category, name));
        INSERT INTO documents VALUES (7, 'Context', 'a.md', 'file', 'file', 'One', CAST('{\"type\": \"agent/information\"}' AS BLOB), 1.5, 'then', 'then'),
            (9, 'context', 'b.md.mustache', 'https://example.com', 'url', '{{project.name}}', NULL, NULL, 'then', 'then');";
    database.execute_batch(rows).unwrap();
    let mut client = sandbox.stdio(MODERN, &["--no-builtin"]).bound("/srv/shop");
    let envelope = client.call("get_content", json!({"expression": "context/*"}));
    assert_eq!((&envelope["value"], &envelope["disposition"]), (&json!("One\nshop"), &json!("agent/information")));
    client.ok(
        "send_file_content",
        json!({"path": "A.md", "content": "Two", "category": "context", "shared": true, "force": true}),
    );
    assert_eq!(
        database
            .query_row("SELECT id || created_at FROM documents WHERE content = 'Two'", [], |row| row
                .get::<_, String>(0))
            .unwrap(),
        "7then"
    );
}
