//! The projects, documents and repositories that are measured.

use std::path::{Path, PathBuf};
use std::process::Command;

use mcp_guide::root::{Identity, Root};

pub const SENTENCE: &str = "Prefer small functions with one purpose, and name them for it.\n";

pub struct Fixture {
    folder: tempfile::TempDir,
    pub root: String,
}

/// A program that was built beside this one.
pub fn built(name: &str) -> PathBuf {
    std::env::current_exe().unwrap().with_file_name(name)
}

impl Fixture {
    pub fn new(projects: usize, documents: usize) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let fixture = Self { root: folder.path().join("shop").to_str().unwrap().into(), folder };
        let entry = |root: String| {
            let identity = Identity::of(&Root::parse(&root).unwrap());
            let categories = ["one", "ten", "many"]
                .map(|name| format!("      {name}:\n        dir: {name}/\n        patterns:\n        - '*'\n"))
                .concat();
            format!(
                "  {}:\n    categories:\n{categories}    collections: {{}}\n    hash: {}\n    name: {}\n",
                identity.key(),
                identity.hash,
                identity.name
            )
        };
        let entries = String::from_iter(
            (1..projects).map(|number| format!("/srv/p{number}")).chain([fixture.root.clone()]).map(entry),
        );
        let limits = "http-session-rate-limit: 1000000\nhttp-service-rate-limit: 1000000";
        fixture.write(
            "config.yaml",
            &format!("docroot: {}\n{limits}\nprojects:\n{entries}", fixture.path("docs").display()),
        );
        fixture.write("docs/one/style.md", &SENTENCE.repeat(65));
        for number in 0..10 {
            let head = "---\ntype: agent/instruction\n---\n# {{project.name}}\n{{#project.categories}}- {{name}}\n{{/project.categories}}";
            fixture.write(&format!("docs/ten/part{number}.md.mustache"), &format!("{head}{}", SENTENCE.repeat(6)));
        }
        for number in 0..documents {
            fixture.write(
                &format!("docs/many/note{number}.md"),
                &format!("Topic{} note{number}.\n{}", number % 30, SENTENCE.repeat(65)),
            );
        }
        fixture
    }

    /// A fifth of the rules are at the root, and the rest are in packages of a hundred files.
    pub fn with_repository(self, files: usize, rules: usize) -> Self {
        (0..files).for_each(|number| self.write(&format!("shop/p{}/src/f{number}.rs", number / 100), ""));
        for number in 0..rules {
            match number % 5 {
                0 => self.write(
                    &format!("shop/.cursor/rules/r{number}.mdc"),
                    &format!("---\nglobs: p{number}/**/*.rs\n---\nRule {number}. {}", SENTENCE.repeat(30)),
                ),
                _ => self.write(
                    &format!("shop/p{}/AGENTS.md", number - 1),
                    &format!("Package {number}. {}", SENTENCE.repeat(30)),
                ),
            }
        }
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.arg("-c").arg(self.folder.path());
        command
    }

    pub fn ours(&self) -> Command {
        self.command(&built("mcp-guide"))
    }
}
