//! The tools by which an agent answers the server.

use serde_json::{Value, json};

use super::tool::{Tool, done, tool};
use crate::content::source::instruction::Disposition;
use crate::machine::access::Action;
use crate::project::error_type::ErrorType;
use crate::project::failure::Failure;
use crate::root::Root;
use crate::session::request::Request;
use crate::text::paths;
use crate::tools::context::arguments::{Arguments, Kind, Parameter, optional, required};
use crate::tools::context::turn::Turn;
use crate::tools::envelope::Outcome;
use crate::tools::tasks::openspec;
use crate::tools::tasks::receive::receive;
use crate::tools::tasks::sent::{Received, SentFile};

const REQUEST_ID: Parameter = optional("request_id", Kind::Text, "If the server gave one");
const MTIME: Parameter = optional("mtime", Kind::Number, "Unix seconds");

pub(crate) const TOOLS: &[Tool] = &[
    tool(
        "send_file_content",
        Action::Essential,
        "Send a file that the server asked for.",
        &[
            required("path", Kind::Text, ""),
            required("content", Kind::Verbatim, ""),
            REQUEST_ID,
            MTIME.writing(),
            optional("encoding", Kind::Text, "").hidden(),
            optional("category", Kind::Text, "Store the content as a document of this category").writing(),
            optional("name", Kind::Text, "The document's name; default: the file's").writing(),
            optional("source", Kind::Text, "Where it came from, such as a URL").writing(),
            optional("type", Kind::Choice(&Disposition::NAMES), "").writing(),
            optional(
                "force",
                Kind::Boolean,
                "Replace a stored document even if this one is not newer, or is another file",
            )
            .writing(),
            optional("metadata", Kind::Object, "").writing(),
            optional("shared", Kind::Boolean, "Store it for all projects, not just this one").writing(),
        ],
        send_file,
    )
    .changing(),
    tool(
        "send_directory_listing",
        Action::Essential,
        "Send a folder listing that the server asked for.",
        &[
            required("path", Kind::Text, ""),
            required("entries", Kind::Objects, "Each has name and type"),
            MTIME,
            REQUEST_ID,
        ],
        send_listing,
    )
    .changing(),
    tool(
        "send_command_location",
        Action::Inspect,
        "Report where a command is installed.",
        &[required("command", Kind::Text, ""), optional("location", Kind::Text, "Omit it if the command is missing")],
        |_, arguments| {
            done(
                json!({"command": arguments.filled("command")?, "path": arguments.text("location"), "found": arguments.text("location").is_some()}),
            )
        },
    ),
    tool(
        "send_working_directory",
        Action::Inspect,
        "Report your working directory. It does not change the project.",
        &[required("path", Kind::Text, "")],
        |_, arguments| done(json!({"working_directory": arguments.filled("path")?})),
    ),
];

fn send_file(turn: &mut Turn<'_>, arguments: &Arguments) -> Result<Outcome, Failure> {
    let (path, content) = (arguments.filled("path")?, arguments.word("content"));
    let receipt = json!({"path": path});
    // The probe's secret must not end up in a stored document. [PROBE-1]
    let received = if Request::is_probe(path) {
        if turn.request.probe_reply(path, content) { Received::Receipt } else { Received::Unasked }
    } else if content.is_empty() {
        return Err(Failure::argument("content", "it is empty"));
    } else if arguments.get("category").is_some() {
        crate::tools::catalogue::documents::store(turn, arguments)?;
        Received::Receipt
    } else {
        receive(turn, &SentFile { name: paths::file_name(path), content, request_id: arguments.text("request_id") })?
    };
    Ok(received.or_receipt(turn, receipt).into())
}

fn send_listing(turn: &mut Turn<'_>, arguments: &Arguments) -> Result<Outcome, Failure> {
    let (sent, root) = (arguments.filled("path")?, &turn.session()?.root);
    let is_allowed = |whole: &Root| {
        turn.entry().is_ok_and(|project| {
            project.read_paths.iter().flat_map(|entry| Root::parse(entry)).any(|entry| entry.relative(whole).is_some())
        })
    };
    let whole = root.join(sent).ok().filter(|_| !paths::climbs(sent));
    let path = match whole.as_ref().map(|whole| (whole, root.relative(whole))) {
        Some((_, Some(""))) => ".".into(),
        Some((_, Some(inside))) => inside.replace('\\', "/"),
        Some((whole, None)) if is_allowed(whole) => whole.as_str().into(),
        _ => {
            return Err(Failure::of(
                ErrorType::Unexpected,
                format!("`{sent}` is outside the project and its read paths; add_permission_path can allow it."),
            ));
        }
    };
    let entries = arguments.get("entries").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    let receipt = json!({"path": path, "files": entries, "pattern": null, "recursive": false, "count": entries.len(), "mtime": arguments.get("mtime")});
    Ok(openspec::listing(turn, &path, arguments.get("mtime"), arguments.text("request_id"))?
        .or_receipt(turn, receipt)
        .into())
}
