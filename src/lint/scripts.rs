//! Finds commands in a rule, such as `npm run X` and `make X`, whose script or target is gone. A name that any
//! package or makefile of the repository has will do, since a rule seldom says where its command runs.

use std::collections::HashSet;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use serde_json::Value;

use crate::project::repository::Repository;
use crate::text::paths::file_name;

const MAX_MANIFEST_BYTES: u64 = 4 << 20;
const SHELL_FENCES: [&str; 5] = ["sh", "bash", "shell", "zsh", "console"];

/// Each is `None` if the repository has no such file, or one whose names can't all be known.
pub(super) struct Scripts {
    of_packages: Option<HashSet<String>>,
    /// Every word of every makefile.
    of_make: Option<HashSet<String>>,
}

fn is_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_lowercase())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_:".contains(c))
        && !word.ends_with(':')
}

/// Each such command in a code span or a shell block: where it is, its program, and its script.
pub(super) fn commands(text: &str) -> Vec<(usize, &'static str, String)> {
    let (mut found, mut is_in_shell) = (Vec::new(), false);
    let mut read = |at: usize, line: &str| {
        let words = Vec::from_iter(line.trim_start_matches("$ ").split_whitespace().take_while(|word| *word != "#"));
        match words[..] {
            ["npm", "run", name] | ["npm", "run", name, "--", ..] if is_name(name) => {
                found.push((at, "npm run", name.into()))
            }
            ["pnpm", "run", name, ..] if is_name(name) => found.push((at, "pnpm run", name.into())),
            ["make", name] if is_name(name) && name != "target" => found.push((at, "make", name.into())),
            _ => {}
        }
    };
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                is_in_shell = SHELL_FENCES.contains(&&*language)
            }
            Event::End(TagEnd::CodeBlock) => is_in_shell = false,
            Event::Code(code) => read(range.start, &code),
            Event::Text(_) if is_in_shell => {
                let mut at = range.start;
                for line in text[range].split_inclusive('\n') {
                    read(at, line.trim());
                    at += line.len();
                }
            }
            _ => {}
        }
    }
    found
}

/// A rule whose target is a pattern or a variable, or an include from outside, can make any name.
fn has_open_targets(makefile: &str) -> bool {
    makefile.lines().filter(|line| !line.starts_with(['\t', '#'])).any(|line| {
        let targets = line
            .split_once(':')
            .filter(|(before, after)| !before.contains('=') && !after.starts_with(['=', ':']))
            .map(|it| it.0);
        let is_open = |target: &str| target.contains('%') && !target.contains(['.', '/']);
        line.contains("$(eval")
            || line.starts_with("include $")
            || line.starts_with(".DEFAULT:")
            || targets.is_some_and(|it| it.split_whitespace().any(is_open))
    })
}

impl Scripts {
    pub(super) fn of(repository: &Repository) -> Self {
        let (mut visit, mut packages, mut makefiles) = (repository.tree.visit(), Vec::new(), Vec::new());
        // A rule in a subfolder may name a script of the top.
        let above = crate::text::paths::down_to(&repository.tree.base)
            .flat_map(|it| ["package.json", "Makefile"].map(|name| crate::text::paths::join(it, name)));
        for path in repository.files().map(|path| repository.within(&path)).chain(above) {
            let name = file_name(&path).to_lowercase();
            let list = match name.as_str() {
                "package.json" => &mut packages,
                _ if name.contains("makefile") || name.ends_with(".mk") => &mut makefiles,
                _ => continue,
            };
            list.extend(visit.resolve(&path).ok().and_then(|place| visit.read(&place, MAX_MANIFEST_BYTES).ok()));
        }
        let names = |text: &String| {
            let package: Value = serde_json::from_str(text).unwrap_or_default();
            Vec::from_iter(package["scripts"].as_object().into_iter().flat_map(|scripts| scripts.keys().cloned()))
        };
        let words =
            makefiles.iter().flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c)));
        let are_known = !makefiles.is_empty() && !makefiles.iter().any(|text| has_open_targets(text));
        Self {
            of_packages: (!packages.is_empty()).then(|| packages.iter().flat_map(names).collect()),
            of_make: are_known.then(|| words.map(String::from).collect()),
        }
    }

    pub(super) fn lack(&self, program: &str, name: &str) -> bool {
        let known = if program == "make" { &self.of_make } else { &self.of_packages };
        let is_no_target = program == "make" && name.contains(':');
        known.as_ref().is_some_and(|names| !names.contains(name) && !is_no_target)
    }
}
