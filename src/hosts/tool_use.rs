//! What one call of a tool reads and writes, as far as its arguments show.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::machine::offer::Digest;
use crate::os;
use crate::repo::change::{Edit, Replacement};
use crate::root::sha256_u64;
use crate::text::patch::{FilePatch, file_patches};
use crate::text::shell::{MAX_FILES, ShellDialect, touched};

/// The arguments in which hosts name a file.
const PATH_KEYS: [&str; 6] = ["file_path", "filePath", "path", "notebook_path", "absolute_path", "target_file"];
const OLD_KEYS: [&str; 3] = ["old_string", "oldString", "old_str"];
const NEW_KEYS: [&str; 3] = ["new_string", "newString", "new_str"];
/// Each of these leaves a command running when its tool returns.
const BACKGROUND_KEYS: [&str; 5] = ["run_in_background", "is_background", "isBackground", "background", "detach"];

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum ToolKind {
    Read,
    Write,
    Delete,
    Patch,
    Shell,
    PowerShell,
    /// A command that always goes on after its tool has returned.
    Watch,
    /// It may change any file, and its arguments don't say which: another server's tool, or a subagent.
    Opaque,
    #[default]
    Other,
}

/// For a host that runs commands in PowerShell on Windows.
pub(crate) const NATIVE_SHELL: ToolKind = if cfg!(windows) { ToolKind::PowerShell } else { ToolKind::Shell };

impl ToolKind {
    /// For a tool that the host does not bring itself. `server_first` is its name from the server's name on.
    pub(crate) fn of_server(server_first: Option<&str>) -> Self {
        let is_ours = |name: &str| name.strip_prefix("guide").is_some_and(|rest| rest.starts_with(['_', '-']));
        if server_first.is_some_and(|name| !is_ours(name)) { Self::Opaque } else { Self::Other }
    }
}

pub(crate) struct FileWrite {
    pub path: PathBuf,
    pub edit: Edit,
    /// For a copy: the name that the file gets if `path` is a folder.
    pub name_in_folder: Option<String>,
    /// False where a program's output is sent to the file.
    pub is_by_hand: bool,
}

#[derive(Default)]
pub(crate) struct ToolUse {
    pub kind: ToolKind,
    /// The same before and after one call.
    pub id: Digest,
    pub reads: Vec<PathBuf>,
    pub writes: Vec<FileWrite>,
    /// Each diff that it applies, and the folder that the paths in it start from.
    pub diffs: Vec<(PathBuf, PathBuf)>,
    /// It may change files that it does not name.
    pub may_write_others: bool,
    /// It leaves a program running.
    pub goes_on: bool,
    /// The whole command goes on after its tool has returned.
    pub is_left_running: bool,
    /// The host says that it failed. Not every host tells.
    pub has_failed: bool,
    pub command: String,
    /// What the model is sent of its result, where the host tells.
    pub result: String,
    /// The host will drop any context that is added to this result.
    pub takes_no_context: bool,
}

/// Every text in a value, under the keys that `is_wanted` takes.
fn texts_under<'a>(value: &'a Value, key: &str, is_wanted: fn(&str) -> bool, found: &mut Vec<&'a str>) {
    match value {
        Value::String(text) if is_wanted(key) => found.push(text),
        Value::Array(items) => items.iter().for_each(|item| texts_under(item, key, is_wanted, found)),
        Value::Object(map) => map.iter().for_each(|(key, item)| texts_under(item, key, is_wanted, found)),
        _ => {}
    }
}

fn texts(value: &Value, is_wanted: fn(&str) -> bool) -> Vec<&str> {
    let mut found = Vec::new();
    texts_under(value, "", is_wanted, &mut found);
    found
}

fn first_text<'a>(arguments: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| arguments[key].as_str())
}

fn paths(arguments: &Value) -> Vec<&str> {
    texts(arguments, |key| PATH_KEYS.contains(&key) || key == "files")
}

fn replacement(arguments: &Value) -> Option<Replacement> {
    Some(Replacement {
        old: first_text(arguments, &OLD_KEYS)?.into(),
        new: first_text(arguments, &NEW_KEYS).unwrap_or_default().into(),
        is_for_all: ["replace_all", "replaceAll", "allow_multiple"].iter().any(|key| arguments[key] == true),
        is_lines: false,
    })
}

fn edit_of(arguments: &Value) -> Edit {
    let steps = arguments["edits"].as_array().map_or(std::slice::from_ref(arguments), Vec::as_slice);
    if let Some(text) = first_text(arguments, &["content", "contents", "file_text"]) {
        Edit::Whole(text.into())
    } else if let Some(replacements) = steps.iter().map(replacement).collect::<Option<_>>() {
        Edit::Replace(replacements)
    } else {
        let is_new_text = |key: &str| {
            !PATH_KEYS.contains(&key) && !OLD_KEYS.contains(&key) && !matches!(key, "instruction" | "explanation")
        };
        Edit::Insert(texts(arguments, is_new_text).join("\n").into())
    }
}

fn edit_of_patch(patch: FilePatch) -> Edit {
    match patch {
        FilePatch::Add(text) => Edit::Whole(text.into()),
        FilePatch::Update(hunks) => Edit::Replace(
            hunks.into_iter().map(|(old, new)| Replacement { old, new, is_for_all: false, is_lines: true }).collect(),
        ),
        FilePatch::Arrive(added) => Edit::Insert(added.into()),
        FilePatch::Delete => Edit::Delete,
    }
}

impl ToolUse {
    pub(crate) fn new(kind: ToolKind, arguments: &Value, folder: &Path) -> Self {
        // Some hosts give the arguments as JSON in a text.
        let unpacked = arguments.as_str().and_then(|text| serde_json::from_str(text).ok()).filter(Value::is_object);
        let arguments = unpacked.as_ref().unwrap_or(arguments);
        let own_folder = first_text(arguments, &["workdir", "dir_path", "cwd"]).unwrap_or_default();
        let folder = folder.join(&*os::native(own_folder));
        let whole = |path: &str| folder.join(&*os::native(path));
        let write = |path: &str, edit| FileWrite { path: whole(path), edit, name_in_folder: None, is_by_hand: true };
        let mut tool = Self { kind, ..Self::default() };
        match kind {
            ToolKind::Read => tool.reads = paths(arguments).into_iter().take(MAX_FILES).map(whole).collect(),
            ToolKind::Write | ToolKind::Delete => {
                let parts = arguments["replacements"].as_array().map_or(std::slice::from_ref(arguments), Vec::as_slice);
                for part in parts.iter().take(MAX_FILES) {
                    let edit = if kind == ToolKind::Delete { Edit::Delete } else { edit_of(part) };
                    tool.writes.extend(paths(part).into_iter().take(MAX_FILES).map(|path| write(path, edit.clone())));
                }
            }
            ToolKind::Patch => {
                let patch = texts(arguments, |key| !PATH_KEYS.contains(&key) && key != "explanation").join("\n");
                let files = file_patches(&patch).into_iter().take(MAX_FILES);
                tool.writes = files.map(|(path, patch)| write(path, edit_of_patch(patch))).collect();
            }
            ToolKind::Shell | ToolKind::PowerShell | ToolKind::Watch => {
                tool.command = texts(arguments, |key| key == "command").join(" ");
                let found = touched(&tool.command, tool.dialect());
                // The command holds what it writes, but with several files nothing says which gets what.
                let edit =
                    if found.writes.len() == 1 { Edit::Insert(tool.command.as_str().into()) } else { Edit::None };
                tool.reads = found.reads.iter().map(|path| whole(path)).collect();
                for path in &found.writes {
                    let is_once = found.writes.iter().filter(|other| *other == path).count() == 1;
                    let document = found.documents.iter().find(|(written, ..)| written == path && is_once);
                    let edit = document.map_or(edit.clone(), |(_, text, is_added)| match is_added {
                        true => Edit::Replace(
                            [Replacement { old: String::new(), new: text.clone(), is_for_all: false, is_lines: true }]
                                .into(),
                        ),
                        false => Edit::Whole(text.as_str().into()),
                    });
                    tool.writes.push(FileWrite { is_by_hand: !found.outputs.contains(path), ..write(path, edit) });
                }
                tool.writes.extend(found.removes.iter().map(|path| write(path, Edit::Delete)));
                let copy = |(target, name): (String, _)| FileWrite {
                    name_in_folder: Some(name),
                    ..write(&target, Edit::None)
                };
                tool.writes.extend(found.copies.into_iter().map(copy));
                tool.diffs = found.diffs.iter().map(|(diff, start)| (whole(diff), whole(start))).collect();
                tool.may_write_others = found.may_write;
                tool.is_left_running = kind == ToolKind::Watch
                    || arguments["mode"] == "async"
                    || BACKGROUND_KEYS.iter().any(|key| arguments[key] == true);
                tool.goes_on = found.has_background || tool.is_left_running;
                tool.id = sha256_u64(tool.command.as_bytes());
            }
            ToolKind::Opaque => (tool.may_write_others, tool.id) = (true, sha256_u64(arguments.to_string().as_bytes())),
            ToolKind::Other => {}
        }
        tool.writes.truncate(MAX_FILES);
        tool
    }

    pub(crate) fn is_command(&self) -> bool {
        matches!(self.kind, ToolKind::Shell | ToolKind::PowerShell | ToolKind::Watch)
    }

    pub(crate) fn dialect(&self) -> ShellDialect {
        if self.kind == ToolKind::PowerShell { ShellDialect::PowerShell } else { ShellDialect::Posix }
    }

    /// With what the host says of how it ended.
    pub(crate) fn ended(self, has_failed: bool, goes_on: bool) -> Self {
        Self { has_failed, goes_on: self.goes_on || goes_on, is_left_running: self.is_left_running || goes_on, ..self }
    }

    /// Whether one of the result's last lines has these words before a number other than 0.
    pub(crate) fn result_has_status(&self, words: &str) -> bool {
        let status = self
            .result
            .lines()
            .rev()
            .take(4)
            .find_map(|line| line.rsplit_once(words))
            .map(|(_, rest)| rest.trim_start());
        status.is_some_and(|rest| rest.starts_with(|c: char| matches!(c, '1'..='9' | '-')))
    }

    pub(crate) fn with_result(self, result: &Value) -> Self {
        Self { result: texts(result, |_| true).join("\n"), ..self }
    }
}
