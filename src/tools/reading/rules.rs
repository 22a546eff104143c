//! A project's rules, as the text of a result.

use std::collections::HashSet;
use std::path::PathBuf;

use super::have::Have;
use crate::content::source::instruction::Disposition;
use crate::content::view::format::join_pieces;
use crate::content::view::select::{MAX_RESULT_BYTES, SelectedContent};
use crate::hosts::loading::loadings;
use crate::os;
use crate::project::error_type::ErrorType;
use crate::project::failure::Failure;
use crate::project::repository::Repository;
use crate::project::rules::distinct;
use crate::repo::change::{Change, Edit};
use crate::repo::checkout::relative_to;
use crate::repo::git_dir::checkout_of;
use crate::root::sha256_u64;
use crate::rules::formats::Trigger;
use crate::rules::rule::Rule;
use crate::rules::select::{Chosen, Section, Target, on_request, undecided};
use crate::text::wording::{some_of, suggest};
use crate::tools::context::view::View;

/// The most names that one note lists.
const MAX_NAMED: usize = 20;
const MAX_HELD_NAMED: usize = 50;
const MAX_FITTED_OFFERS: usize = 15;
const MAX_FITTED_DESCRIPTION_CHARS: usize = 160;

/// Returns the rules for these paths and names, and the `have` token that covers their texts.
pub(crate) fn rules(
    view: &View<'_>,
    paths: &[String],
    names: &[String],
    have: &Have,
    pending: Option<&str>,
) -> Result<(SelectedContent, String), Failure> {
    let only_names = paths.is_empty() && !names.is_empty();
    let (project, pending, mut changes) =
        (view.project()?, pending.map_or(Edit::None, |text| Edit::Insert(text.into())), Vec::new());
    for given in paths.iter().map(String::as_str).chain(paths.is_empty().then_some(".")) {
        changes.push(Change { edit: pending.clone(), ..project.change_at(given)? });
        if given.contains(", ") || given.contains(" /") {
            view.notes.add(format!("`{given}` was taken for one path; give several as a list."));
        }
    }
    let rules = project.rules_for(&changes);
    let (targets, near) = (&rules.targets, rules.scopes());
    let are_near = names.iter().all(|name| near.iter().flat_map(|scope| &scope.rules).any(|rule| is_named(rule, name)));
    let everything = if are_near { Vec::new() } else { project.all_scopes() };
    let started = view.fit.and_then(|_| project.with_repository(|repository| host_start(view, repository))?);
    rules.left_out().for_each(|problem| view.notes.left_out(problem));

    let mut chosen = if only_names { Vec::new() } else { rules.chosen() };
    let undecided = Vec::from_iter(undecided(&rules.documents.candidates, targets, &chosen));
    if !undecided.is_empty() {
        view.notes.add(format!(
            "These rules go by a file's name, so give the files of that folder to get them: {}.",
            some_of(&undecided, MAX_NAMED)
        ));
    }
    let loaded = started.map(|started| loaded_by_host(view, &started, &chosen, targets)).unwrap_or_default();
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
    let all = project.sections(&rules, &chosen, view);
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
    Ok((
        SelectedContent {
            text,
            breaks,
            disposition: Some(Disposition::AgentInstruction),
            ..SelectedContent::default()
        },
        token,
    ))
}

/// Lists the on-request rules. For a known host the list is bounded. [HOST-6]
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

/// Returns the repository's root, and the host's starting folder relative to the top, if the host
/// started in this checkout.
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
    let texts = loadings(chosen, &scopes, root, started_in);
    texts.filter(|rule| (host.loads_at_start)(rule) && is_older(&rule.text.path)).map(|rule| rule.text.digest).collect()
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

/// Returns the text of a rule file that a search found. No other file of the repository can be read this way.
pub(crate) fn fetch(view: &View<'_>, path: &str) -> Result<SelectedContent, Failure> {
    let project = view.project()?;
    project.with_shelf(|shelf| project.note_if_unread(shelf));
    let scopes = project.all_scopes();
    let text = scopes.iter().flat_map(|scope| &scope.rules).flat_map(|rule| &rule.texts).find(|text| text.path == path);
    let text = text.ok_or_else(|| Failure::not_found(format!("`{path}` is not one of the project's rule files.")))?;
    Ok(SelectedContent {
        text: text.body.clone(),
        disposition: Some(Disposition::AgentInstruction),
        ..SelectedContent::default()
    })
}
