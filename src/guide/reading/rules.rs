//! A project's rules, as the text of a result.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use crate::content::source::instruction::Disposition;
use crate::content::view::format::join_pieces;
use crate::content::view::select::{Content, MAX_RESULT_BYTES};
use crate::guide::context::shelf::Shelf;
use crate::guide::context::view::View;
use crate::guide::reply::error_type::ErrorType;
use crate::guide::reply::failure::Failure;
use crate::root::{Form, Root, classify};
use crate::rules::select::{Chosen, Section, choose, on_request, sections, undecided};
use crate::rules::{Repository, Rule, Scope, Target, Trigger};
use crate::text::paths::normalise;
use crate::text::wording::{some_of, suggest};

/// In one note.
const MAX_NAMED: usize = 20;

/// A path as seen from the root, with `/`. [RULE-1]
pub fn inside(root: &Root, path: &str) -> Result<String, Failure> {
    let refuse = |reason: &dyn std::fmt::Display| {
        Failure::argument("paths", format_args!("`{path}`: {reason}; give a path inside the project's root"))
    };
    let form = classify(path).map_err(|error| refuse(&error))?;
    if form == Form::Shorthand && (path == "~" || path.starts_with("~/")) {
        return Err(refuse(&"it starts from a home folder"));
    }
    let joined = root
        .join(&if form == Form::Absolute { path.into() } else { path.replace('\\', "/") })
        .map_err(|error| refuse(&error))?;
    Ok(root.relative(&joined).ok_or_else(|| refuse(&"it is outside"))?.replace('\\', "/"))
}

/// As `inside`. Where the disk may be asked, the root may also be spelt through any link.
fn inside_on_disk(root: &Root, repository: &Repository, path: &str) -> Result<String, Failure> {
    inside(root, path).or_else(|failure| {
        let whole = Root::parse(path).map_err(|_| failure.clone())?;
        let mut starts = Vec::from_iter(Path::new(whole.as_str()).ancestors()).into_iter().rev();
        // From the top down, so that none of the repository's own links is followed.
        let mut real = starts.by_ref().map_while(|start| Some((start, std::fs::canonicalize(start).ok()?)));
        let within = real.find_map(|(start, real)| {
            Some(real.strip_prefix(repository.root()).ok()?.join(Path::new(whole.as_str()).strip_prefix(start).ok()?))
        });
        Ok(normalise(&within.ok_or(failure)?.to_string_lossy().replace('\\', "/")))
    })
}

/// The paths of a request, each with the scopes above it.
pub(crate) fn targets(view: &View<'_>, shelf: &mut Shelf, paths: &[String]) -> Result<Vec<Target>, Failure> {
    let (root, mut targets) = (&view.session()?.root, Vec::new());
    for given in paths {
        let mut found = match &mut shelf.repository {
            Some(repository) => repository.targets(&inside_on_disk(root, repository, given)?),
            None => vec![Target { path: inside(root, given)?, is_folder: false, scopes: Vec::new() }],
        };
        found.iter_mut().for_each(|it| it.is_folder |= !it.path.is_empty() && given.ends_with(['/', '\\']));
        if given.contains(", ") || given.contains(" /") {
            view.notes.add(format!("`{given}` was taken for one path; give several as a list."));
        }
        targets.extend(found);
    }
    Ok(targets)
}

/// Each scope once.
pub(crate) fn distinct<'a>(scopes: impl IntoIterator<Item = &'a Arc<Scope>>) -> Vec<&'a Arc<Scope>> {
    let mut seen = HashSet::new();
    scopes.into_iter().filter(|scope| seen.insert(Arc::as_ptr(scope))).collect()
}

pub fn rules(view: &View<'_>, paths: &[String], names: &[String]) -> Result<Content, Failure> {
    let only_names = paths.is_empty() && !names.is_empty();
    let (documents, targets, everything) = view.with_repository(|shelf| {
        view.note_if_unread(shelf);
        let targets = if paths.is_empty() { targets(view, shelf, &[".".into()]) } else { targets(view, shelf, paths) }?;
        let near = || targets.iter().flat_map(|target| &target.scopes).flat_map(|scope| &scope.rules);
        let are_near = names.iter().all(|name| near().any(|rule| is_named(rule, name)));
        let everything = shelf.repository.as_mut().filter(|_| !are_near).map(Repository::all).unwrap_or_default();
        Ok((view.documents_on(shelf)?, targets, everything))
    })?;
    let near = distinct(targets.iter().flat_map(|target| &target.scopes));
    let left_out = documents.scoped.problems.iter().chain(near.iter().flat_map(|scope| scope.left_out()));
    left_out.for_each(|problem| view.notes.left_out(problem));

    let mut chosen = choose(&documents, targets.iter().filter(|_| !only_names).map(Target::aim));
    let undecided = Vec::from_iter(undecided(&documents, &targets, &chosen));
    if !undecided.is_empty() {
        view.notes.add(format!(
            "These rules go by a file's name, so give the files of that folder to get them: {}.",
            some_of(&undecided, MAX_NAMED)
        ));
    }
    let all = distinct(near.iter().copied().chain(&everything));
    for name in names {
        let known = || all.iter().flat_map(|scope| scope.each()).filter(|(rule, _)| rule.trigger != Trigger::Off);
        let before = chosen.len();
        chosen.extend(known().filter(|(rule, _)| is_named(rule, name)).map(Chosen::by_name));
        if chosen.len() == before {
            let visible = all.iter().flat_map(|scope| scope.visible()).map(|(rule, _)| rule.name.as_str());
            return Err(Failure::not_found(format!("There is no rule or skill `{name}`.{}", suggest(name, visible))));
        }
    }
    let is_offered = |rule: &&Rule| !only_names && !names.iter().any(|name| is_named(rule, name));
    let offers: String = on_request(&near)
        .filter(is_offered)
        .map(|rule| format!("- {} ({}): {}\n", rule.name, rule.path, rule.description))
        .collect();
    let offers = (!offers.is_empty())
        .then(|| format!("--- On request: pass these in `names` when they fit the task ---\n{offers}"));
    let pieces: Vec<String> = offers.into_iter().chain(printed(&sections(&documents, &chosen))?).collect();
    let (text, breaks) = if pieces.is_empty() {
        ("No rule applies to these paths.".into(), Vec::new())
    } else {
        join_pieces(&pieces, "\n")
    };
    Ok(Content { text, breaks, disposition: Some(Disposition::AgentInstruction), ..Content::default() })
}

fn is_named(rule: &Rule, name: &str) -> bool {
    rule.name == name || rule.path == name
}

fn printed(sections: &[Section<'_>]) -> Result<Vec<String>, Failure> {
    if sections.iter().map(|section| section.text.len() as u64).sum::<u64>() > MAX_RESULT_BYTES {
        return Err(Failure::of(
            ErrorType::MaxSizeExceeded,
            format!("The rules come to more than {MAX_RESULT_BYTES} bytes; ask for fewer paths."),
        ));
    }
    Ok(sections.iter().map(ToString::to_string).collect())
}

/// The text behind a search hit in a rule file. No other file of the repository can be read so.
pub fn fetch(view: &View<'_>, path: &str) -> Result<Content, Failure> {
    let scopes = view.with_repository(|shelf| {
        view.note_if_unread(shelf);
        Ok(shelf.repository.as_mut().map(Repository::all).unwrap_or_default())
    })?;
    let text = scopes.iter().flat_map(|scope| &scope.rules).flat_map(|rule| &rule.texts).find(|text| text.path == path);
    let text = text.ok_or_else(|| Failure::not_found(format!("`{path}` is not one of the project's rule files.")))?;
    Ok(Content { text: text.body.clone(), disposition: Some(Disposition::AgentInstruction), ..Content::default() })
}
