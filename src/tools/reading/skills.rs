//! The docroot's skills and the repository's, as one list. Of two with one name, the person's own counts,
//! then the repository's, then the built-in one.

use std::collections::HashSet;
use std::sync::Arc;

use crate::content::actions::commands::Acted;
use crate::content::actions::skills::{self, ENTRY_POINT, Listed, Skill};
use crate::content::error::ContentError;
use crate::content::source::instruction::Disposition;
use crate::content::view::select::SelectedContent;
use crate::project::failure::Failure;
use crate::rules::scope::Scope;
use crate::text::paths::{climbs, is_absolute, join, parent};
use crate::tools::context::view::View;

/// Returns the repository's scopes, or none if the caller has no project.
fn scopes(view: &View<'_>) -> Vec<Arc<Scope>> {
    view.project().map(|project| project.all_scopes()).unwrap_or_default()
}

fn is_replaced(skill: &Skill, scopes: &[Arc<Scope>]) -> bool {
    skill.entry.builtin_bytes().is_some()
        && scopes.iter().flat_map(|scope| scope.skills()).any(|rule| rule.name == skill.name)
}

pub(crate) fn catalogue(view: &View<'_>, verbose: bool, table: bool) -> SelectedContent {
    let (all, scopes) = (skills::all(&view.scene()), scopes(view));
    let mut listed = Vec::from_iter(all.iter().filter(|skill| !is_replaced(skill, &scopes)).map(Skill::listed));
    let mut names = HashSet::<String>::from_iter(listed.iter().map(|skill| skill.name.clone()));
    let found = scopes.iter().flat_map(|scope| scope.skills());
    for rule in found.filter(|rule| !rule.is_hidden && names.insert(rule.name.clone())) {
        let usage = format!("When that fits the task. It is the repository's own, in {}.", rule.path);
        listed.push(Listed { name: rule.name.clone(), description: rule.description.clone(), usage });
    }
    skills::catalogue_of(&listed, verbose, table)
}

/// Runs a skill. The callback `run` handles a docroot's skill; a repository's skill is plain text,
/// and takes no options.
pub(crate) fn run(
    view: &View<'_>,
    name: &str,
    member: Option<&str>,
    run: impl FnOnce(&Skill) -> Result<Acted, Failure>,
) -> Result<Acted, Failure> {
    let scopes = scopes(view);
    let of_repository = scopes.iter().flat_map(|scope| scope.skills()).find(|rule| rule.name == name);
    let rule = match (skills::find(&view.scene(), name), of_repository) {
        (Err(ContentError::NotFound(_)), Some(rule)) => rule,
        (Ok(skill), Some(rule)) if is_replaced(&skill, &scopes) => rule,
        (found, hidden) => {
            if let Some(rule) = hidden {
                view.notes.add(format!("This skill of the docroot hides the repository's {}.", rule.path));
            }
            return run(&found?);
        }
    };
    let folder = parent(&rule.path);
    if let Some(member) = member.filter(|member| *member != ENTRY_POINT) {
        let place = if climbs(member) || is_absolute(member) { folder.into() } else { join(folder, member) };
        return Err(Failure::not_found(format!(
            "The other files of `{name}` are in the repository; read {place} there."
        )));
    }
    view.notes.add(format!("This is the repository's {}. Paths in it start at {folder}/.", rule.path));
    let text = rule.texts[0].body.clone();
    Ok(Acted::Done(SelectedContent {
        text,
        disposition: Some(Disposition::AgentInstruction),
        ..SelectedContent::default()
    }))
}
