//! What kind of agent a client is, going by its name.

use serde_json::{Value, json};

/// A class, the words that give it away, its prompt prefix and its folder for exports. The first
/// row that matches wins.
const CLASSES: [(&str, &[&str], Option<&str>, &str); 9] = [
    ("codex", &["codex"], None, ".codex/knowledge/"),
    ("q-dev", &["q dev", "kiro"], Some("@"), ".kiro/knowledge/"),
    ("claude", &["claude"], Some("/"), ".claude/knowledge/"),
    ("cursor", &["cursor"], None, ".cursor/knowledge/"),
    ("pi", &[], None, DEFAULT_EXPORT_FOLDER),
    ("copilot", &["copilot"], Some("/"), ".github/instructions/knowledge/"),
    ("gemini", &["gemini"], Some("/"), ".gemini/knowledge/"),
    ("opencode", &["opencode"], Some("/"), DEFAULT_EXPORT_FOLDER),
    ("windsurf", &["cascade", "windsurf"], Some("/"), DEFAULT_EXPORT_FOLDER),
];
const DEFAULT_EXPORT_FOLDER: &str = ".knowledge/";

pub(crate) struct Agent {
    pub class: String,
}

impl Agent {
    pub(crate) fn named(client: &str) -> Self {
        let client = client.to_lowercase();
        let class = match CLASSES.iter().find(|(_, words, ..)| words.iter().any(|word| client.contains(word))) {
            Some((class, ..)) => (*class).into(),
            None if client == "pi-mcp-guide" => "pi".into(),
            None => client.replace(' ', "-").replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', ""),
        };
        Self { class: if class.is_empty() { "unknown".into() } else { class } }
    }

    pub(crate) fn prefix(&self) -> Option<&'static str> {
        CLASSES.iter().find(|(class, ..)| *class == self.class)?.2
    }

    /// Where an export with a bare file name goes.
    pub(crate) fn export_folder(&self) -> &'static str {
        let other = if self.class == "goose" { ".goose/skills/" } else { DEFAULT_EXPORT_FOLDER };
        CLASSES.iter().find(|(class, ..)| *class == self.class).map_or(other, |row| row.3)
    }

    pub(crate) fn template_view(&self, (name, version): (&str, &str)) -> Value {
        let has_handoff = matches!(self.class.as_str(), "codex" | "q-dev" | "claude");
        let mut view = json!({"name": name, "version": version, "class": self.class, "prefix": self.prefix().unwrap_or_default(), "has_handoff": has_handoff});
        for class in CLASSES.iter().map(|row| row.0).chain(["unknown"]) {
            view[format!("is_{}", class.replace('-', "_"))] = (class == self.class).into();
        }
        view["is_kiro"] = view["is_q_dev"].clone();
        view
    }
}

#[cfg(test)]
#[test]
fn a_clients_name_gives_its_class_prefix_and_folder() {
    for (client, class, prefix, folder) in [
        ("Claude Code", "claude", Some("/"), ".claude/knowledge/"),
        ("Kiro", "q-dev", Some("@"), ".kiro/knowledge/"),
        ("pi-mcp-guide", "pi", None, ".knowledge/"),
        ("Goose", "goose", None, ".goose/skills/"),
        ("My Own (2)", "my-own-2", None, ".knowledge/"),
        ("?", "unknown", None, ".knowledge/"),
    ] {
        let agent = Agent::named(client);
        assert_eq!((agent.class.as_str(), agent.prefix(), agent.export_folder()), (class, prefix, folder));
        assert_eq!(agent.template_view((client, "1"))["is_claude"], class == "claude");
    }
}
