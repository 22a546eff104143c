//! `config.yaml`: its entries, and this project's categories, collections and flags.

use std::path::Path;

use super::report::Report;
use super::report::Severity::{Error, Warning};
use crate::content::source::expression::{self, check_pattern};
use crate::content::source::matching::{Matcher, Underscores, search};
use crate::guide::{Failure, View};
use crate::store::flags::{self, Scope};
use crate::text::wording::suggest;

pub fn check(view: &View<'_>, file: &Path, report: &mut Report) -> Result<(), Failure> {
    let (config, project) = (&view.config, view.project()?);
    for key in config.keys() {
        if let Some(Err(reason)) = config.entry(key) {
            let severity = if *key == project.key { Error } else { Warning };
            report.add(
                severity,
                file,
                config.line_of(&["projects", key]),
                format!("the entry `{key}` is ignored, because {reason}"),
                "correct it, or copy it with clone_project and then delete it",
            );
        }
    }
    let flag_sets = [
        (Scope::Global, &*config.global_flags, vec!["feature_flags"]),
        (Scope::Project, &project.own_flags, vec!["projects", &project.key, "project_flags"]),
    ];
    for (scope, set, path) in flag_sets {
        for (name, value) in &set.0 {
            let line = config.line_of(&[&path[..], &[name]].concat());
            if let Err(reason) = flags::validate(name, value, scope) {
                report.add(Error, file, line, format!("the flag `{name}` is not valid"), reason);
            } else if let Some(meant) = flags::near_miss(name) {
                report.add(
                    Warning,
                    file,
                    line,
                    format!("the server knows no flag `{name}`"),
                    format!("rename it to `{meant}`"),
                );
            }
        }
    }
    // A project that is not stored has the default settings, and no lines to point to.
    if config.entry(&project.key).is_none_or(Result::is_err) {
        return Ok(());
    }
    let line = |section, name, key| config.line_of(&["projects", &project.key, section, name, key]);
    for (name, category) in &project.categories {
        let stored = view.caller.tenant.documents.list(name)?;
        for pattern in &category.patterns {
            let (found, matcher) =
                (search(&view.library, &category.dir, &[pattern], Underscores::Skip), Matcher::new(pattern));
            if let Some(reason) = check_pattern(pattern).err().or(found.problems.first().map(ToString::to_string)) {
                report.add(
                    Error,
                    file,
                    line("categories", name, "patterns"),
                    format!("the pattern `{pattern}` of `{name}` can't be searched"),
                    reason,
                );
            } else if found.files.is_empty() && !stored.iter().any(|document| matcher.matches(&document.name)) {
                let there = search(&view.library, &category.dir, &["**"], Underscores::Skip).files;
                let names = there.iter().filter_map(|file| file.name().split('.').next());
                let fix = format!(
                    "add a file for it under {}, or remove the pattern.{}",
                    category.dir,
                    suggest(pattern, names)
                );
                report.add(
                    Warning,
                    file,
                    line("categories", name, "patterns"),
                    format!("the pattern `{pattern}` of `{name}` matches nothing"),
                    fix,
                );
            }
        }
    }
    for (name, collection) in &project.collections {
        let terms = collection.categories.iter().flat_map(|member| expression::parse(member));
        for term in terms.filter(|term| expression::names(project).all(|known| known != term.name)) {
            let fix =
                format!("add that category, or remove the member.{}", suggest(term.name, expression::names(project)));
            report.add(
                Error,
                file,
                line("collections", name, "categories"),
                format!("the collection `{name}` names `{}`, which does not exist", term.name),
                fix,
            );
        }
    }
    Ok(())
}
