//! The repository's rule files.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::finding::Finding;
use super::report::Report;
use super::report::Severity::{Error, Warning};
use super::{damage, keys, references};
use crate::project::repository::Repository;
use crate::rules::formats::Trigger;
use crate::rules::front;
use crate::rules::matcher::Matcher;
use crate::rules::reader::{MAX_RULE_BYTES, line_of};
use crate::rules::rule::Rule;
use crate::rules::scope::Unserved;
use crate::text::paths::parent;
use crate::text::problem::ProblemKind;

pub(crate) struct Globs {
    pub file: PathBuf,
    pub line: usize,
    pub globs: Vec<String>,
}

pub(crate) fn check(repository: &mut Repository, mut owners: Vec<Globs>, report: &mut Report) {
    let (scopes, mut read) = (repository.all(), HashSet::new());
    let known = references::Known::of(repository);
    for scope in &scopes {
        for problem in &scope.problems {
            let severity = if problem.kind == ProblemKind::Outside { Warning } else { Error };
            report.problem(Finding::BadRule, severity, &repository.root().join(&problem.path), problem);
        }
        for (why, problem) in &scope.unserved {
            let finding = if *why == Unserved::Unseen { Finding::BadRule } else { Finding::UnloadedFile };
            report.problem(finding, Warning, &repository.root().join(&problem.path), problem);
        }
        // Rules in folders above the root are skipped, since they also cover files outside the root.
        for rule in scope.rules.iter().filter(|rule| scope.lead.is_empty() && rule.trigger != Trigger::Off) {
            texts(repository, &known, rule, &mut read, report);
            let file = repository.root().join(&rule.path);
            match &rule.trigger {
                // A pack is written for many repositories, so its triggers are not checked against this one.
                _ if rule.pack.is_some() || rule.name.eq_ignore_ascii_case("readme") => {}
                Trigger::Globs(globs) => owners.push(Globs { file, line: rule.line, globs: globs.clone() }),
                Trigger::OnRequest if rule.description.is_empty() => {
                    let message =
                        "it applies to no path and has no description, so an agent can't tell when to ask for it";
                    report.add(
                        Finding::NoDescription,
                        Warning,
                        &file,
                        1,
                        message,
                        "add globs or a `description` to its front matter",
                    );
                }
                Trigger::OnRequest | Trigger::Folder | Trigger::Off => {}
            }
        }
    }
    known.report_moved(report);
    damage::duplicates(
        repository,
        scopes.iter().filter(|scope| scope.lead.is_empty()).flat_map(|scope| scope.rules.iter()),
        report,
    );
    dead_globs(repository, &owners, report);
}

/// Checks a rule's own file and the files that it imports, each once, as they are on disk.
fn texts(
    repository: &Repository,
    known: &references::Known<'_>,
    rule: &Rule,
    read: &mut HashSet<String>,
    report: &mut Report,
) {
    let mut visit = repository.tree.visit();
    for (at, text) in rule.texts.iter().enumerate() {
        let (path, file) = (repository.within(&text.path), repository.root().join(&text.path));
        let Some(place) = visit.resolve(&path).ok().filter(|place| read.insert(place.real.clone())) else { continue };
        let Ok(whole) = visit.read(&place, MAX_RULE_BYTES) else { continue };
        damage::in_text(&whole, &file, report);
        if rule.pack.is_some() {
            continue;
        }
        if path.to_lowercase().ends_with(".md") || at == 0 {
            let starts = [parent(&path), parent(&place.real), &rule.package, &repository.tree.base, ""];
            references::check(&mut visit, known, &starts, &whole, &file, report);
        }
        if at > 0 {
            continue;
        }
        if text.body.is_empty() {
            report.add(Finding::EmptyRule, Warning, &file, 1, "it has no text", "write the rule, or remove the file");
        }
        if let Some(Err(reason)) = rule.conditions.compile() {
            report.reason(Finding::BadRule, Warning, &file, line_of(&whole, "contains"), reason);
        }
        keys::check(rule, rule.format.dialect, (&front::read(&whole).unwrap_or_default().keys, &whole), &file, report);
    }
}

/// Reports a rule only if none of its globs matches a file. One unmatched glob among others may be for future files.
fn dead_globs(repository: &Repository, owners: &[Globs], report: &mut Report) {
    let mut dead = HashMap::<usize, Vec<String>>::new();
    for (at, glob) in
        Matcher::of_sound(owners.iter().map(|owner| &owner.globs).enumerate()).unmatched(repository.files())
    {
        dead.entry(at).or_default().push(glob);
    }
    // A rule may be for what git ignores, such as `.env*`.
    let is_for_ignored = |glob: &String| {
        repository.tree.visit().is_ignored(&repository.within(glob.replace("**/", "").trim_end_matches('*')), false)
    };
    dead.retain(|_, dead| !dead.iter().any(is_for_ignored));
    dead.retain(|at, dead| dead.len() == owners[*at].globs.iter().filter(|glob| !glob.starts_with('!')).count());
    for (Globs { file, line, .. }, glob) in
        dead.iter().flat_map(|(at, dead)| dead.iter().map(|glob| (&owners[*at], glob)))
    {
        let message = format!("the glob `{glob}` matches no file of the repository");
        report.add(
            Finding::DeadGlob,
            Warning,
            file,
            *line,
            message,
            "correct it, unless those files are still to come",
        );
    }
}
