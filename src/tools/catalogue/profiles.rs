//! Profiles.

use super::tool::{Tool, done, tool};
use crate::content::source::profiles::{self, Profile};
use crate::machine::access::Action;
use crate::project::error_type::ErrorType;
use crate::project::failure::Failure;
use crate::root::{MAX_NAME_CHARS, is_name};
use crate::tools::context::arguments::{Arguments, Kind, Parameter, optional, required};
use crate::tools::context::turn::Turn;
use crate::tools::context::view::View;
use crate::tools::envelope::Outcome;

const PROFILE: Parameter = required("profile", Kind::Text, "Such as rust, python or react");

pub(crate) const TOOLS: &[Tool] = &[
    tool(
        "list_profiles",
        Action::Inspect,
        "Ready-made sets of guidelines for languages, frameworks and tools.",
        &[optional("category", Kind::Text, "Only those that add to it")],
        list,
    )
    .without_project(),
    tool("show_profile", Action::Inspect, "What a profile would add.", &[PROFILE], |turn, arguments| {
        done(find(turn, arguments)?.shown)
    })
    .without_project(),
    tool(
        "use_project_profile",
        Action::Write,
        "Add a profile's guidelines to the project.",
        &[PROFILE],
        |turn, arguments| {
            let profile = find(turn, arguments)?;
            turn.save_project(|_, entry| {
                profile.apply(entry);
                Ok(())
            })?;
            done(format!("Applied the profile `{}`.", arguments.word("profile")))
        },
    ),
];

fn find(view: &View<'_>, arguments: &Arguments) -> Result<Profile, Failure> {
    let name = Some(arguments.word("profile")).filter(|name| is_name(name, MAX_NAME_CHARS));
    let name = name.ok_or_else(|| {
        Failure::of(
            ErrorType::InvalidName,
            format!("Bad `profile`: it must be 1 to {MAX_NAME_CHARS} letters, digits, `_` or `-`."),
        )
    })?;
    Ok(profiles::find(&view.library, name)?)
}

fn list(turn: &mut Turn<'_>, arguments: &Arguments) -> Result<Outcome, Failure> {
    let fits = |profile: Profile| {
        arguments
            .text("category")
            .is_none_or(|wanted| profile.categories.iter().any(|category| category.name == wanted))
    };
    let mut files = profiles::files(&turn.library)?;
    files.retain(|entry| {
        !entry.name().starts_with('_')
            && Profile::read(&turn.library, entry).inspect_err(|problem| turn.notes.left_out(problem)).is_ok_and(fits)
    });
    done(Vec::from_iter(std::collections::BTreeSet::from_iter(files.iter().map(|entry| entry.stem()))))
}
