//! Making, listing and forgetting exports.

use serde_json::{Value, json};

use super::content::{EXPRESSION, PATTERN};
use super::tool::{Tool, done, tool};
use crate::content::actions::options;
use crate::content::source::expression::with_pattern;
use crate::content::view::render::{PartialRole, render_named};
use crate::content::view::select;
use crate::machine::access::Action;
use crate::project::error_type::ErrorType;
use crate::project::failure::Failure;
use crate::store::paths;
use crate::text::yaml;
use crate::tools::context::arguments::{Arguments, Kind, optional, required};
use crate::tools::context::turn::{Turn, remove};
use crate::tools::envelope::{Envelope, Outcome};
use crate::tools::reading::exports::{FileState, WantedExport, destination, directions, key, state_of};

pub(crate) const TOOLS: &[Tool] = &[
    tool(
        "export_content",
        Action::Write,
        "Get content for you to write to a file. While it is unchanged, get_content then points to that file.",
        &[
            EXPRESSION,
            required("path", Kind::Text, "A file name, or a path within the allowed write paths"),
            PATTERN,
            optional("force", Kind::Boolean, "Overwrite the file"),
        ],
        export,
    ),
    tool(
        "list_exports",
        Action::Inspect,
        "The exports, and whether each is stale.",
        &[
            optional("glob", Kind::Text, "On expression, pattern or path"),
            optional("options", Kind::Texts, "Any, such as \"table\", gives text"),
        ],
        list,
    ),
    tool(
        "remove_export",
        Action::Write,
        "Forget an export. Its file stays.",
        &[EXPRESSION, PATTERN],
        |turn, arguments| {
            let key = key(arguments.word("expression"), arguments.text("pattern"));
            turn.save_project(|_, entry| {
                remove(&mut entry["exports"], &key).ok_or_else(|| {
                    Failure::not_found(
                        "There is no export of exactly that expression and pattern; list_exports shows them.",
                    )
                })
            })?;
            done("Removed the export.")
        },
    ),
];

fn export(turn: &mut Turn<'_>, arguments: &Arguments) -> Result<Outcome, Failure> {
    let (expression, pattern, project) = (arguments.word("expression"), arguments.text("pattern"), turn.entry()?);
    let path = destination(turn, project, arguments.filled("path")?)?;
    let content = select::content(&turn.scene(), project, &with_pattern(expression, pattern), true)?;
    let content = content
        .ok_or_else(|| Failure::not_found(format!("No document matches `{expression}`, so nothing was exported.")))?;
    let key = key(expression, pattern);
    // If the agent were only told to create the file, it would keep an existing one, and the record
    // would point to old text.
    let is_taken = match state_of(turn, &path, &content) {
        FileState::Holds | FileState::Missing => false,
        FileState::Differs => true,
        FileState::Unseen => project
            .exports
            .iter()
            .any(|(other, old)| old.path == path && (*other != key || old.metadata_hash != content.fingerprint)),
    };
    if is_taken && !arguments.is_on("force") {
        return Err(Failure::of(
            ErrorType::SafeguardPrevented,
            format!(
                "{path} holds other text, so nothing was exported. Give another path, or pass force to overwrite it."
            ),
        ));
    }
    let wanted = if arguments.is_on("force") { WantedExport::Overwrite } else { WantedExport::Create };
    let instruction = directions(turn, &path, (expression, pattern), &content, wanted)?;
    turn.save_project(|project, entry| {
        // One file holds one export.
        project.exports.iter().filter(|(other, old)| old.path == path && **other != key).for_each(|(other, _)| drop(remove(&mut entry["exports"], other)));
        entry["exports"][&key] = json!({"exported_at": crate::os::unix_seconds(std::time::SystemTime::now()), "metadata_hash": content.fingerprint, "path": path});
        if !paths::may_write(&path, &project.write_paths) {
            entry["allowed_write_paths"] = project.write_paths.iter().chain([&path]).cloned().collect();
        }
        Ok(())
    })?;
    let front = [
        ("type", content.disposition.map(|disposition| disposition.name().to_owned())),
        ("instruction", content.instruction),
    ];
    let front = Value::from_iter(front.into_iter().filter_map(|(key, value)| Some((key, value?))));
    let text = format!("---\n{}\n---\n{}", yaml::to_block(&front).trim_end(), content.text);
    Ok(Envelope { instruction: instruction.or_else(|| Some(format!("Write this to `{path}`."))), ..Envelope::of(text) }
        .into())
}

fn list(turn: &mut Turn<'_>, arguments: &Arguments) -> Result<Outcome, Failure> {
    let (project, scene) = (turn.entry()?, turn.scene());
    let glob =
        arguments.text("glob").map(|glob| crate::tools::catalogue::tool::caseless_glob(glob, "glob")).transpose()?;
    let mut rows = Vec::new();
    for (key, export) in &project.exports {
        let (expression, pattern) = key.split_once(':').unwrap_or((key, ""));
        if glob.as_ref().is_none_or(|glob| [expression, pattern, &export.path].iter().any(|text| glob.is_match(text))) {
            let pattern = Some(pattern).filter(|pattern| !pattern.is_empty());
            let state = match select::content(&scene, project, &with_pattern(expression, pattern), true) {
                Ok(Some(content)) if content.fingerprint == export.metadata_hash => "ok",
                Ok(Some(_)) if !export.metadata_hash.is_empty() => "stale",
                _ => "unknown",
            };
            let (folder, file) = export.path.rsplit_once('/').unwrap_or((".", &export.path));
            rows.push(json!({"expression": expression, "pattern": pattern, "file": file, "path": folder, "dest": export.path, "exported_at": export.exported_at, "stale_state": state}));
        }
    }
    let Some(words) = arguments.texts("options").filter(|words| !words.is_empty()) else { return done(rows) };
    let words =
        options::parse(&words, &[]).map_err(|reason| Failure::argument("options", reason.trim_end_matches('.')))?;
    let mut call = words.options;
    call.extend(words.positional.into_iter().map(|word| (word, true.into())));
    call.insert("exports".into(), rows.clone().into());
    done(
        render_named(&scene, "_system/_exports-format", PartialRole::Content, &call)?
            .map_or(Value::from(rows), |rendered| rendered.text.into()),
    )
}
