//! Exports: content that the agent keeps in a file of its own. The server writes none.

use std::path::Path;

use serde_json::json;

use crate::content::view::render::{PartialRole, render_named, variables};
use crate::content::view::select::{MAX_RESULT_BYTES, SelectedContent};
use crate::hosts::agent::Agent;
use crate::os;
use crate::project::error_type::ErrorType;
use crate::project::failure::Failure;
use crate::repo::tree::{Barred, Tree};
use crate::store::paths;
use crate::store::project::ProjectEntry;
use crate::text::front::split;
use crate::text::paths::{file_name, is_absolute, is_below};
use crate::tools::context::view::View;

pub(crate) fn key(expression: &str, pattern: Option<&str>) -> String {
    format!("{expression}:{}", pattern.unwrap_or_default())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WantedExport {
    Read,
    Create,
    Overwrite,
}

/// How an export's file compares with the content. The agent writes the file, and may not have done so.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileState {
    Holds,
    Differs,
    Missing,
    /// The server can't read the file's folder, so the content is unknown.
    Unseen,
}

pub(crate) fn state_of(view: &View<'_>, path: &str, content: &SelectedContent) -> FileState {
    let root = view.session().ok().filter(|_| view.ledger.may_read_root()).map(|session| session.root.as_str());
    let root = root.filter(|root| Path::new(root).is_absolute() && !is_absolute(path));
    let Some(root) = root.and_then(|root| os::canonical(root).ok()) else { return FileState::Unseen };
    let tree = Tree::new(root.clone(), String::new(), root);
    let mut visit = tree.visit();
    let text = match visit.resolve(path) {
        Ok(place) => visit.read(&place, MAX_RESULT_BYTES).unwrap_or_default(),
        Err(Barred::Missing) => return FileState::Missing,
        Err(_) => return FileState::Unseen,
    };
    // Tools that write a file may change its line ends and blank lines.
    let is_content = |text: &str| text.split_whitespace().eq(content.text.split_whitespace());
    if split(&text).is_some_and(|parts| is_content(parts.body)) { FileState::Holds } else { FileState::Differs }
}

/// What to do with the exported file, from `_system/_export`.
pub(crate) fn directions(
    view: &View<'_>,
    path: &str,
    (expression, pattern): (&str, Option<&str>),
    content: &SelectedContent,
    wanted: WantedExport,
) -> Result<Option<String>, Failure> {
    let call = json!({"export": {
        "path": path,
        "expression": expression,
        "pattern": pattern,
        "type": content.disposition.map(|disposition| disposition.name()),
        "instruction": content.instruction,
        "exists": wanted == WantedExport::Read,
        "force": wanted == WantedExport::Overwrite,
    }});
    let rendered = render_named(&view.scene(), "_system/_export", PartialRole::Content, &variables(call))?;
    Ok(rendered.map(|rendered| rendered.text).filter(|text| !text.trim().is_empty()))
}

pub(crate) fn destination(view: &View<'_>, project: &ProjectEntry, given: &str) -> Result<String, Failure> {
    let refuse = |reason: &str| Failure::of(ErrorType::Save, format!("Can't export to `{given}`: {reason}."));
    paths::check(given).map_err(refuse)?;
    let root = &view.session()?.root;
    let inside = root.join(given).ok().and_then(|whole| Some(root.relative(&whole)?.to_owned()));
    let mut path = inside.as_deref().unwrap_or(given).replace('\\', "/");
    if path.is_empty() || given.ends_with(['/', '\\']) {
        return Err(refuse("it is a folder; add a file name"));
    }
    if !file_name(&path).trim_start_matches('.').contains('.') {
        path.push_str(".md");
    }
    let agent = Agent::named(&view.caller.visitor.client_name);
    let folder = project.flags.get("path-export").as_str().unwrap_or(agent.export_folder());
    if !given.contains(['/', '\\']) {
        Ok(format!("{folder}{path}"))
    } else if is_below(&path, folder) || paths::may_write(&path, &project.write_paths) {
        Ok(path)
    } else {
        Err(refuse(
            "it is outside the allowed write paths; give a bare file name, or allow it with add_permission_path",
        ))
    }
}
