//! Finds the damage that merges, copies and hostile authors do to rule files.

use std::collections::HashMap;
use std::path::Path;

use super::finding::Finding;
use super::report::Report;
use super::report::Severity::Warning;
use crate::project::repository::Repository;
use crate::rules::formats::{Dialect, Trigger};
use crate::rules::rule::Rule;
use crate::text::hidden::first_hidden;
use crate::text::markdown::prose;
use crate::text::paths::below;

pub(crate) fn in_text(text: &str, file: &Path, report: &mut Report) {
    if let Some((line, c)) = first_hidden(text) {
        let message = format!("it holds U+{:04X}, which a model reads and a reviewer does not see", u32::from(c));
        report.add(Finding::HiddenCharacter, Warning, file, line, message, "delete that character, and any like it");
    }
    let starts = text.match_indices("<<<<<<< ").map(|(at, _)| at).filter(|at| *at == 0 || text[..*at].ends_with('\n'));
    let (starts, end) = (Vec::from_iter(starts), text.rfind("\n>>>>>>> "));
    let prose = if starts.is_empty() { Vec::new() } else { prose(text) };
    let is_prose =
        |at: &usize| prose.get(prose.partition_point(|range| range.end <= *at)).is_some_and(|range| range.contains(at));
    if let Some(at) = starts.into_iter().find(|at| Some(*at) < end && is_prose(at)) {
        let line = text[..at].matches('\n').count() + 1;
        report.add(
            Finding::ConflictMarker,
            Warning,
            file,
            line,
            "a merge conflict starts here",
            "keep one side, and delete the markers",
        );
    }
}

/// Generators write one rule in several formats on purpose, so only copies within one format count.
pub(crate) fn duplicates<'a>(repository: &Repository, rules: impl Iterator<Item = &'a Rule>, report: &mut Report) {
    let mut visit = repository.tree.visit();
    let mut real = |rule: &Rule| visit.resolve(&repository.within(&rule.path)).ok().map(|place| place.real);
    let (mut by_text, mut by_name) = (HashMap::<_, Vec<&Rule>>::new(), HashMap::<_, Vec<_>>::new());
    for rule in rules.filter(|rule| rule.trigger != Trigger::Off && rule.pack.is_none()) {
        let is_skill = rule.format.dialect == Dialect::Skill;
        let digest = rule.texts[0].digest;
        let earlier = if is_skill {
            by_name.entry(&rule.name).or_default()
        } else {
            by_text.entry((rule.format.place, digest)).or_default()
        };
        let clashes = |other: &&&Rule| match is_skill {
            true => {
                other.texts[0].digest != digest
                    || (other.format.place == rule.format.place && other.package == rule.package)
            }
            false => {
                below(&rule.package, &other.package).is_some()
                    && !rule.texts[0].body.is_empty()
                    && rule.texts.len() == 1
            }
        };
        // Only the first few earlier rules are compared, so that many packages with one text don't take quadratic time.
        if let Some(other) = earlier.iter().take(16).find(clashes).filter(|other| real(other) != real(rule)) {
            let file = repository.root().join(&rule.path);
            match is_skill {
                true => report.add(
                    Finding::DuplicateSkill,
                    Warning,
                    &file,
                    1,
                    format!("{} is also named `{}`, and hides it", other.path, rule.name),
                    "rename or remove one",
                ),
                false => report.add(
                    Finding::DuplicateText,
                    Warning,
                    &file,
                    1,
                    format!("it has the same text as {}", other.path),
                    "keep one file, with the globs of both",
                ),
            }
        }
        earlier.push(rule);
    }
}
