//! `config.yaml`: its entries, and this project's categories, collections and flags.

use std::path::Path;

use super::finding::Finding;
use super::report::Report;
use super::report::Severity::{Error, Warning};
use crate::content::source::expression::{self, check_pattern};
use crate::content::source::matching::{PatternMatcher, Underscores, search};
use crate::content::view::select;
use crate::project::failure::Failure;
use crate::project::open::{Project, Settings};
use crate::project::team::folder::CONFIG;
use crate::store::flags::{self, FlagScope};
use crate::text::wording::suggest;

pub(crate) fn check(opened: &Project<'_>, file: &Path, report: &mut Report) -> Result<(), Failure> {
    let Settings { config, entry: project, layers, .. } = opened.settings()?;
    for key in config.keys() {
        if let Some(Err(reason)) = config.entry(key) {
            let severity = if *key == project.key { Error } else { Warning };
            report.add(
                Finding::BadConfig,
                severity,
                file,
                config.line_of(&["projects", key]),
                format!("the entry `{key}` is ignored, because {reason}"),
                "correct it, or copy it with clone_project and then delete it",
            );
        }
    }
    if let Some(docroot) = opened.tenant.missing_docroot(config) {
        let message = format!("the docroot {} does not exist, so none of its documents are served", docroot.display());
        report.add(
            Finding::MissingDocroot,
            Warning,
            file,
            config.line_of(&["docroot"]),
            message,
            "create it, or name the right folder",
        );
    }
    // A finding points to the project file if that decides the setting, and else to this project's entry.
    let project_file = layers.as_ref().map(|shared| (shared, shared.team.tree.top.join(shared.team.path(CONFIG))));
    let place =
        |section: &str, path: &[&str]| match project_file.as_ref().filter(|(it, _)| it.decided.has(section, path[0])) {
            Some((shared, file)) => {
                let key = if section == "project_flags" { "flags" } else { section };
                Some((file.as_path(), shared.team.file.line_of(&[&[key], path].concat())))
            }
            // A project that is not stored has the default settings, and no lines to point to.
            None if config.entry(&project.key).is_none_or(Result::is_err) => None,
            None => Some((file, config.line_of(&[&["projects", &project.key, section], path].concat()))),
        };
    let flag_sets = [
        (FlagScope::Global, &*config.global_flags, vec!["feature_flags"]),
        (FlagScope::Project, &project.own_flags, vec!["projects", &project.key, "project_flags"]),
    ];
    for (scope, set, path) in flag_sets {
        for (name, value) in &set.0 {
            let own = (file, config.line_of(&[&path[..], &[name]].concat()));
            let (file, line) = place("project_flags", &[name]).filter(|_| scope == FlagScope::Project).unwrap_or(own);
            if let Err(reason) = flags::validate(name, value, scope) {
                report.add(Finding::BadFlag, Error, file, line, format!("the flag `{name}` is not valid"), reason);
            } else if let Some(meant) = flags::near_miss(name) {
                report.add(
                    Finding::BadFlag,
                    Warning,
                    file,
                    line,
                    format!("the server knows no flag `{name}`"),
                    format!("rename it to `{meant}`"),
                );
            }
        }
    }
    let scene = opened.scene(opened)?;
    if let Some((expression, (file, line))) =
        project.flags.get("start-content").as_str().zip(place("project_flags", &["start-content"]))
    {
        let is_teams = layers.as_ref().is_some_and(|shared| shared.decided.has("project_flags", "start-content"));
        let fix = match scene.as_guest_if(is_teams, |scene| select::content(scene, project, expression, false)) {
            Ok(found) => found.is_none().then(|| "give its category a pattern that selects a document".into()),
            Err(error) => Some(Failure::from(error).text),
        };
        fix.into_iter().for_each(|fix| {
            report.add(
                Finding::BadFlag,
                Warning,
                file,
                line,
                format!("start-content `{expression}` gives nothing"),
                fix,
            )
        });
    }
    for (name, category) in &project.categories {
        let Some((file, line)) = place("categories", &[name, "patterns"]) else { continue };
        let stored = scene.of_category(name, |scene| scene.stored(name))?;
        let search = |pattern: &str| {
            scene.of_category(name, |it| search(it.library, &category.dir, &[pattern], Underscores::Skip))
        };
        for pattern in &category.patterns {
            let (found, matcher) = (search(pattern), PatternMatcher::new(pattern));
            if let Some(reason) = check_pattern(pattern).err().or(found.problems.first().map(ToString::to_string)) {
                report.add(
                    Finding::BadPattern,
                    Error,
                    file,
                    line,
                    format!("the pattern `{pattern}` of `{name}` can't be searched"),
                    reason,
                );
            } else if found.files.is_empty() && !stored.iter().any(|document| matcher.matches(&document.name)) {
                let there = search("**").files;
                let names = there.iter().filter_map(|file| file.name().split('.').next());
                let fix = format!(
                    "add a file for it under {}, or remove the pattern.{}",
                    category.dir,
                    suggest(pattern, names)
                );
                report.add(
                    Finding::BadPattern,
                    Warning,
                    file,
                    line,
                    format!("the pattern `{pattern}` of `{name}` matches nothing"),
                    fix,
                );
            }
        }
    }
    for (name, collection) in &project.collections {
        let Some((file, line)) = place("collections", &[name, "categories"]) else { continue };
        let terms = collection.categories.iter().flat_map(|member| expression::parse(member));
        for term in terms.filter(|term| expression::names(project).all(|known| known != term.name)) {
            let fix =
                format!("add that category, or remove the member.{}", suggest(term.name, expression::names(project)));
            report.add(
                Finding::BadCollection,
                Error,
                file,
                line,
                format!("the collection `{name}` names `{}`, which does not exist", term.name),
                fix,
            );
        }
    }
    Ok(())
}
