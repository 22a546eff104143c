//! A project's rules, as the text of a result.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::have::Have;
use crate::content::source::instruction::Disposition;
use crate::content::view::format::join_pieces;
use crate::content::view::select::{Content, MAX_RESULT_BYTES};
use crate::guide::context::shelf::Shelf;
use crate::guide::context::view::View;
use crate::guide::reply::error_type::ErrorType;
use crate::guide::reply::failure::Failure;
use crate::hosts::loaded;
use crate::os;
use crate::root::{Form, Root, classify, sha256_u64};
use crate::rules::checkout::relative_to;
use crate::rules::git_dir::checkout_of;
use crate::rules::select::{Chosen, Section, choose, on_request, sections, undecided};
use crate::rules::{Repository, Rule, Scope, Target, Trigger};
use crate::text::wording::{some_of, suggest};

/// In one note.
const MAX_NAMED: usize = 20;
const MAX_HELD_NAMED: usize = 50;
const MAX_FITTED_OFFERS: usize = 15;
const MAX_FITTED_DESCRIPTION_CHARS: usize = 160;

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
    let on_disk = || relative_to(repository.root(), Root::parse(&os::native(path)).ok()?.as_str().as_ref());
    inside(root, path).or_else(|failure| on_disk().ok_or(failure))
}

/// The paths of a request, each with the scopes above it.
pub(crate) fn targets(view: &View<'_>, shelf: &mut Shelf, paths: &[String]) -> Result<Vec<Target>, Failure> {
    let (root, mut targets) = (&view.site()?.root, Vec::new());
    for given in paths {
        let mut found = match &mut shelf.repository {
            Some(repository) => repository.targets(&inside_on_disk(root, repository, given)?),
            None => vec![Target {
                path: inside(root, given)?,
                is_folder: false,
                exists: false,
                scopes: Vec::new(),
                subject: None,
            }],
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

/// Also gives the token that covers what it holds.
pub(crate) fn rules(
    view: &View<'_>,
    paths: &[String],
    names: &[String],
    have: &Have,
    pending: Option<&str>,
) -> Result<(Content, String), Failure> {
    let only_names = paths.is_empty() && !names.is_empty();
    let (documents, mut targets, everything, started) = view.with_repository(|shelf| {
        view.note_if_unread(shelf);
        let targets = if paths.is_empty() { targets(view, shelf, &[".".into()]) } else { targets(view, shelf, paths) }?;
        let near = || targets.iter().flat_map(|target| &target.scopes).flat_map(|scope| &scope.rules);
        let are_near = names.iter().all(|name| near().any(|rule| is_named(rule, name)));
        let everything = shelf.repository.as_mut().filter(|_| !are_near).map(Repository::all).unwrap_or_default();
        let started = shelf.repository.as_ref().and_then(|repository| host_start(view, repository));
        Ok((view.documents_on(shelf)?, targets, everything, started))
    })?;
    let pending = pending.map(Arc::from);
    targets.iter_mut().flat_map(|target| &mut target.subject).for_each(|subject| subject.pending.clone_from(&pending));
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
    let loaded = started.map(|started| loaded_by_host(view, &started, &chosen, &targets)).unwrap_or_default();
    let all = distinct(near.iter().copied().chain(&everything));
    for name in names {
        let known = || all.iter().flat_map(|scope| scope.rules.iter()).filter(|rule| rule.trigger != Trigger::Off);
        let before = chosen.len();
        chosen.extend(known().filter(|rule| is_named(rule, name)).map(Chosen::by_name));
        if chosen.len() == before {
            let visible = all.iter().flat_map(|scope| scope.visible()).map(|rule| rule.name.as_str());
            return Err(Failure::not_found(format!("There is no rule or skill `{name}`.{}", suggest(name, visible))));
        }
    }
    let is_offered = |rule: &&Rule| !only_names && !names.iter().any(|name| is_named(rule, name));
    let offers = offers(view, &Vec::from_iter(on_request(&near).filter(is_offered)));
    let offers = offers.map(|text| (sha256_u64(text.as_bytes()), text));
    let all = sections(&documents, &chosen);
    let sent = all.iter().map(|section| section.digest).filter(|digest| !loaded.contains(digest));
    let token = have.with(offers.iter().map(|(digest, _)| *digest).chain(sent));
    let (held, new): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|it| have.covers(it.digest) || loaded.contains(&it.digest));
    let held = Vec::from_iter(held.into_iter().map(|section| section.origin));
    let held = (!held.is_empty())
        .then(|| format!("These apply too, and you have them already: {}.\n", some_of(&held, MAX_HELD_NAMED)));
    let offers = offers.filter(|(digest, _)| !have.covers(*digest)).map(|(_, text)| text);
    let (first, last) = if view.fit.is_some() { (None, offers) } else { (offers, None) };
    let pieces = Vec::from_iter(first.into_iter().chain(held).chain(printed(&new)?).chain(last));
    let (text, breaks) = if pieces.is_empty() {
        ("No rule applies to these paths.".into(), Vec::new())
    } else {
        join_pieces(&pieces, "\n")
    };
    Ok((Content { text, breaks, disposition: Some(Disposition::AgentInstruction), ..Content::default() }, token))
}

/// The list of on-request rules. A fitted one is bounded. [HOST-6]
fn offers(view: &View<'_>, rules: &[&Rule]) -> Option<String> {
    let line = |rule: &&Rule| match view.fit {
        Some(_) => format!("- {:.64}: {:.MAX_FITTED_DESCRIPTION_CHARS$}\n", rule.name, rule.description),
        None => format!("- {} ({}): {}\n", rule.name, rule.path, rule.description),
    };
    let (shown, rest) =
        rules.split_at(if view.fit.is_some() { rules.len().min(MAX_FITTED_OFFERS) } else { rules.len() });
    let more = (!rest.is_empty()).then(|| format!("And {} more; search_content finds them.\n", rest.len()));
    let lines = String::from_iter(shown.iter().map(line).chain(more));
    (!lines.is_empty()).then(|| format!("--- On request: pass these in `names` when they fit the task ---\n{lines}"))
}

/// The repository's root, and the folder from its top in which the host was started, if it was there.
fn host_start(view: &View<'_>, repository: &Repository) -> Option<(PathBuf, String)> {
    let (top, folder) = (&repository.tree.top, view.fit?.folder.as_ref()?);
    let is_same_checkout = checkout_of(folder).unwrap_or(folder) == top;
    Some((repository.root().into(), relative_to(top, folder).filter(|_| is_same_checkout)?))
}

/// The texts that the host put in the model's first request, and that have not changed since. [HOST-6]
fn loaded_by_host(
    view: &View<'_>,
    (root, started_in): &(PathBuf, String),
    chosen: &[Chosen<'_>],
    targets: &[Target],
) -> HashSet<u64> {
    let (Some(host), Some(fit)) = (view.host(), view.fit) else { return HashSet::new() };
    let scopes = Vec::from_iter(targets.iter().flat_map(|target| &target.scopes).cloned());
    let is_older = |path: &str| root.join(path).metadata().is_ok_and(|metadata| os::changed(&metadata) < fit.started);
    loaded(chosen, &scopes, started_in, |rule| (host.loads_at_start)(rule) && is_older(&rule.text.path))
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
