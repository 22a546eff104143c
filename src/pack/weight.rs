//! Says when a pack takes a file's rules past the budget, and what would help.

use crate::project::open::Project;
use crate::project::repository::Repository;
use crate::project::team::folder::PACKS;
use crate::text::paths::{below, join};
use crate::text::wording::one_line;

const MAX_GLOBS_NAMED: usize = 4;

pub(crate) fn warning(project: &Project<'_>, name: &str) -> Option<String> {
    let team = project.with_repository(Repository::team)??;
    let (budget, folder) = (usize::try_from(team.file.budget()).ok()?, team.shown(&join(PACKS, name)));
    let weights = project.weights(budget);
    let (weight, own) = weights.iter().find_map(|weight| {
        let own =
            Vec::from_iter(weight.texts.iter().filter_map(|(origin, bytes)| Some((below(origin, &folder)?, *bytes))));
        (!own.is_empty()).then_some((weight, own))
    })?;
    // The heaviest come first. Either a few of them go, or only a few stay.
    let left_without = |count: usize| weight.bytes - own.iter().take(count).map(|(_, bytes)| bytes).sum::<usize>();
    let dropped = (1..own.len()).find(|count| left_without(*count) <= budget).unwrap_or(own.len().saturating_sub(1));
    let globs = match dropped {
        0 => Vec::new(),
        1..=MAX_GLOBS_NAMED => Vec::from_iter(own[..dropped].iter().map(|(path, _)| format!("!{path}"))),
        _ => own[dropped..].iter().take(MAX_GLOBS_NAMED).map(|(path, _)| path.to_string()).collect(),
    };
    let options = String::from_iter(globs.iter().map(|glob| format!(" --include '{}'", glob.replace('\'', r"'\''"))));
    let fewer = if options.is_empty() {
        String::new()
    } else {
        format!("To take less, remove the pack and add it again with{options}. ")
    };
    let without = left_without(own.len());
    let advice = match without > budget {
        true => "They did so without it too.".into(),
        false => format!("{fewer}--scope confines a pack to part of the repository."),
    };
    Some(one_line(&format!(
        "warning: this pack adds {} bytes to the rules of {}. They come to {}, which exceeds the budget of {budget}. {advice}",
        weight.bytes - without,
        weight.path,
        weight.bytes
    )))
}
