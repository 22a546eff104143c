//! Reads one rule file, with what it imports.

use std::collections::HashSet;

use serde_json::Value;

use super::conditions::Conditions;
use super::formats::{Dialect, Format, Trigger};
use super::front;
use super::imports::{Reference, at_words, kiro_files};
use super::rule::{Rule, Text};
use crate::repo::tree::{Barred, TreePlace, Visit};
use crate::root::sha256_u64;
use crate::text::paths::{join, normalise, parent};
use crate::text::problem::{Problem, ProblemKind};
use crate::text::scalar::{boolean, text, texts};

pub(crate) const MAX_RULE_BYTES: u64 = 1 << 20;
const MAX_IMPORTS: usize = 64;
/// Each `@word` costs a look at the disk.
const MAX_REFERENCES: usize = 4096;

/// `folder` is its package, and `path` its file, both from the top. What is wrong with a part of it
/// goes to `problems`.
pub(crate) fn read_rule(
    visit: &mut Visit<'_>,
    format: &'static Format,
    folder: &str,
    path: &str,
    place: &TreePlace,
    problems: &mut Vec<Problem>,
) -> Result<Rule, Problem> {
    let (shown, shown_folder) = (visit.tree.shown(path), visit.tree.shown(folder));
    let whole = visit.read(place, MAX_RULE_BYTES).map_err(|error| Problem::io(&shown, &error))?;
    let line = line_of(&whole, format.dialect.globs_key());
    let wrong = |reason: String| Problem { line: Some(line), ..Problem::new(ProblemKind::Unreadable, &shown, reason) };
    let (front::Read { keys, body }, is_regular) = match format.dialect {
        // These have no front matter of their own, so a block counts as one only if it has a condition.
        Dialect::Plain | Dialect::Importing => {
            let read = front::read(&whole).ok().filter(|read| Conditions::are_in(&read.keys));
            (read.unwrap_or(front::Read { body: &whole, ..Default::default() }), true)
        }
        _ => front::read_and_judge(&whole).map_err(wrong)?,
    };
    let get = |key: &str| keys.get(key).unwrap_or(&Value::Null);
    let field = |key: &str| {
        text(get(key)).map(|text| Vec::from_iter(text.split_whitespace()).join(" ")).filter(|text| !text.is_empty())
    };
    let own_name = path.rsplit('/').nth(usize::from(format.dialect == Dialect::Skill)).unwrap_or(path);
    let mut faults = Vec::new();
    let globs_start = if shown_folder.starts_with("..") { "" } else { &shown_folder };
    let trigger = format.dialect.trigger(&keys, globs_start, &mut faults).map_err(wrong)?;
    let conditions =
        Conditions::of(&keys).map_err(|(key, reason)| Problem { line: Some(line_of(&whole, key)), ..wrong(reason) })?;
    // In these formats a rule without globs waits to be asked for; a condition takes their place.
    let waits = trigger == Trigger::OnRequest && matches!(format.dialect, Dialect::Cursor | Dialect::Copilot);
    let trigger = if waits && Conditions::are_in(&keys) { Trigger::Folder } else { trigger };
    problems.extend(faults.into_iter().map(|fault| wrong(format!("its other globs apply, but {fault}"))));
    let is_excluded = format.dialect == Dialect::Copilot
        && texts(get("excludeagent"))
            .into_iter()
            .flatten()
            .any(|it| it.contains("coding-agent") || it.contains("cloud-agent"));
    let mut rule = Rule {
        name: field("name")
            .unwrap_or_else(|| own_name.split('.').find(|part| !part.is_empty()).unwrap_or(own_name).into()),
        description: field("description").unwrap_or_default(),
        plain_globs: plain_globs(format, get(format.dialect.globs_key()), &trigger),
        trigger: if is_excluded { Trigger::Off } else { trigger },
        texts: vec![Text {
            real: (place.real != path).then(|| visit.tree.shown(&place.real)),
            ..text_of(&shown, body)
        }],
        path: shown,
        folder: shown_folder,
        line,
        format,
        package: folder.into(),
        is_regular,
        not_for_hosts: Vec::new(),
        off_because: if is_excluded {
            "its `excludeAgent` keeps it from coding agents"
        } else {
            "its `paths` is empty, which turns it off"
        },
        is_hidden: field("disable-model-invocation").and_then(|word| boolean(&word)) == Some(true),
        conditions,
        pack: None,
    };
    let read = HashSet::from([place.real.clone()]);
    Importer { visit, rule: &mut rule, read, problems }.follow(format, folder, path);
    Ok(rule)
}

fn plain_globs(format: &Format, written: &Value, trigger: &Trigger) -> Vec<String> {
    let Trigger::Globs(ours) = trigger else { return Vec::new() };
    let written = texts(written).unwrap_or_default();
    // Only Copilot's format is documented to take several in one text.
    let is_written = |glob: &str| {
        written
            .iter()
            .any(|it| it == glob || (format.dialect == Dialect::Copilot && it.split(',').any(|it| it.trim() == glob)))
    };
    let is_plain =
        |glob: &&String| is_written(glob) && !glob.contains('[') && ours.iter().all(|other| !other.starts_with('!'));
    ours.iter().filter(is_plain).cloned().collect()
}

/// The first line that starts with a key, in any case.
pub(crate) fn line_of(text: &str, key: &str) -> usize {
    text.lines()
        .position(|line| line.get(..key.len()).is_some_and(|start| start.eq_ignore_ascii_case(key)))
        .unwrap_or(0)
        + 1
}

fn text_of(path: &str, body: &str) -> Text {
    let body = body.trim_start_matches('\n').trim_end();
    Text {
        path: path.into(),
        body: body.into(),
        digest: sha256_u64(body.as_bytes()),
        real: None,
        is_plainly_reached: true,
        only_imports: false,
    }
}

struct Importer<'a, 'b> {
    visit: &'a mut Visit<'b>,
    rule: &'a mut Rule,
    /// Resolved, so that two spellings of a file are one.
    read: HashSet<String>,
    problems: &'a mut Vec<Problem>,
}

impl Importer<'_, '_> {
    /// Adds what the rule imports, and what that imports.
    fn follow(&mut self, format: &Format, package: &str, path: &str) {
        let (mut paths, mut next) = (vec![(path.to_owned(), 0)], 0);
        while let Some((from, depth)) = paths.get(next).cloned() {
            let Text { body, path: shown, is_plainly_reached, .. } = match format.dialect {
                Dialect::Importing | Dialect::Kiro => self.rule.texts[next].clone(),
                _ => break,
            };
            let (references, start) = match format.dialect {
                Dialect::Kiro if next > 0 => break,
                Dialect::Kiro => (kiro_files(&body), package),
                _ => (at_words(&body), parent(&from)),
            };
            let mut lines_of_imports = 0;
            for (number, reference) in references.iter().enumerate().take(MAX_REFERENCES + 1) {
                let imported = match number {
                    MAX_REFERENCES => {
                        Err(format!("and all after it are past the limit of {MAX_REFERENCES} references"))
                    }
                    _ => self.import(reference, start, format.dialect == Dialect::Kiro),
                };
                match imported {
                    Ok(None) => {}
                    Ok(Some(path)) => {
                        self.rule.texts[paths.len()].is_plainly_reached =
                            is_plainly_reached && reference.is_plain && depth < 4 && path.ends_with(".md");
                        lines_of_imports += usize::from(reference.is_alone);
                        paths.push((path, depth + 1));
                    }
                    Err(reason) => {
                        let mark = if format.dialect == Dialect::Kiro { "" } else { "@" };
                        let reason = format!("its import {mark}{} {reason}", reference.written);
                        self.problems.push(Problem::new(ProblemKind::Outside, &shown, reason));
                    }
                }
            }
            let lines = body.lines().filter(|line| !line.trim().is_empty()).count();
            self.rule.texts[next].only_imports = lines > 0 && lines == lines_of_imports;
            next += 1;
        }
    }

    /// Gives the path of what it added. An `@word` that names no file is prose.
    fn import(&mut self, reference: &Reference<'_>, start: &str, must_exist: bool) -> Result<Option<String>, String> {
        let written = reference.path();
        let path = if written.starts_with('/') { written.clone() } else { normalise(&join(start, &written)) };
        let place = match if written.starts_with("~/") { Err(Barred::Outside) } else { self.visit.admit(&path) } {
            Ok(place) if place.is_folder || self.read.contains(&place.real) => return Ok(None),
            Ok(place) => place,
            Err(Barred::Missing) if !must_exist => return Ok(None),
            Err(Barred::Outside) if written.starts_with(['/', '~']) && !reference.is_surely_a_file() => {
                return Ok(None);
            }
            Err(Barred::Ignored) if self.visit.resolve(&path).is_ok_and(|place| place.is_folder) => return Ok(None),
            Err(Barred::Outside) => return Err("is outside the project's root".into()),
            Err(Barred::Ignored) => return Err("is ignored by git".into()),
            Err(barred) => return Err(barred.reason()),
        };
        if self.rule.texts.len() > MAX_IMPORTS {
            return Err(format!("is past the limit of {MAX_IMPORTS} imports"));
        }
        let path = if path.starts_with('/') || path.starts_with("../") { place.real.clone() } else { path };
        let shown = self.visit.tree.shown(&path);
        self.read.insert(place.real.clone());
        match self.visit.read(&place, MAX_RULE_BYTES) {
            Ok(body) => self.rule.texts.push(text_of(&shown, &body)),
            Err(error) => {
                self.problems.push(Problem::io(&shown, &error));
                return Ok(None);
            }
        }
        Ok(Some(path))
    }
}
