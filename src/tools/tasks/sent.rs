//! What every task does with a file that the agent sent.

use serde_json::Value;

use crate::content::source::instruction::Disposition;
use crate::content::view::render::{PartialRole, render_named, variables};
use crate::content::view::select::SelectedContent;
use crate::machine::tasks::Reply;
use crate::project::failure::Failure;
use crate::tools::context::turn::Turn;
use crate::tools::context::view::View;
use crate::tools::envelope::Envelope;

/// A reply's size is bounded because the Session keeps what the agent reports.
pub(crate) const MAX_REPLY_BYTES: usize = 1 << 20;

/// A file that the agent sent.
pub(crate) struct SentFile<'a> {
    pub name: &'a str,
    pub content: &'a str,
    pub request_id: Option<&'a str>,
}

pub(crate) enum Received {
    Unasked,
    Receipt,
    Text(SelectedContent),
}

impl Received {
    pub(crate) fn or_receipt(self, turn: &Turn<'_>, receipt: Value) -> Envelope {
        match self {
            Self::Text(content) => return Envelope { cache: None, ..content.into() },
            Self::Unasked => turn.notes.add("The server was not waiting for this, and kept nothing."),
            Self::Receipt => {}
        }
        Envelope::of(receipt)
    }
}

/// Reports a reply to the core. Returns the parsed content if a task awaited the reply, and `None` if not.
pub(crate) fn awaited<T>(
    turn: &Turn<'_>,
    reply: Reply,
    file: &SentFile<'_>,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Result<Option<T>, Failure> {
    let parsed = match file.content.len() {
        0..=MAX_REPLY_BYTES => parse(file.content.trim_start_matches('\u{feff}')),
        _ => Err(format!("it has more than {MAX_REPLY_BYTES} bytes")),
    };
    if !turn.request.reply(reply, parsed.is_ok())? {
        return Ok(None);
    }
    parsed.map(Some).map_err(|reason| {
        Failure::argument(
            "content",
            format_args!(
                "{} is not valid, and the last good state is kept: {reason}. Mend it and send it again",
                file.name
            ),
        )
    })
}

pub(crate) fn json_object(text: &str) -> Result<Value, String> {
    let value: Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
    if value.is_object() { Ok(value) } else { Err("line 1: it must be a JSON object".into()) }
}

/// The reply's text; a plain receipt where the docroot has no such template.
pub(crate) fn answer(view: &View<'_>, template: &str, call: Value) -> Received {
    let rendered = render_named(&view.scene(), template, PartialRole::Action, &variables(call))
        .inspect_err(|problem| view.notes.left_out(problem));
    rendered.ok().flatten().map_or(Received::Receipt, |rendered| {
        Received::Text(SelectedContent::of(rendered, Disposition::AgentInstruction))
    })
}
