//! The rules for particular files, and search.

use serde_json::json;

use super::tool::{Tool, done, tool};
use crate::content::source::search::{MAX_QUERY_WORDS, words};
use crate::machine::access::Action;
use crate::project::failure::Failure;
use crate::tools::context::arguments::{Arguments, Kind, optional, required};
use crate::tools::context::turn::Turn;
use crate::tools::envelope::Outcome;
use crate::tools::reading::have::Have;
use crate::tools::reading::paging::{CURSOR, MAX_BYTES, page};
use crate::tools::reading::rules::rules;

const DEFAULT_HITS: u64 = 10;
const MAX_HITS: u64 = 100;

pub(crate) const TOOLS: &[Tool] = &[
    tool(
        "get_rules",
        Action::Essential,
        "Call before you create or edit files: the rules for those paths, from AGENTS.md, Cursor, Copilot and similar files. The most specific comes last. Absolute paths need no set_project.",
        &[
            optional("paths", Kind::Texts, "Absolute, or from the project's root; they need not exist"),
            optional("names", Kind::Texts, "On-request rules and skills to fetch"),
            optional("have", Kind::Text, "The last result's `have`, or \"none\"; rules that you hold are then only named"),
            optional("text", Kind::Verbatim, "What you will write, for rules that go by content"),
            MAX_BYTES,
            CURSOR,
        ],
        get_rules,
    )
    .finding_project()
    .slow(),
tool(
        "search_content",
        Action::Essential,
        "Search the project's documents and rule files. Read a hit's uri with read_resource.",
        &[required("query", Kind::Verbatim, ""), optional("limit", Kind::Integer, "Default 10")],
        search,
    )
    .slow(),
];

fn get_rules(turn: &mut Turn<'_>, arguments: &Arguments) -> Result<Outcome, Failure> {
    let [paths, names] = ["paths", "names"].map(|name| arguments.texts(name).unwrap_or_default());
    if turn.session.is_none() {
        turn.visit(&paths)?;
    }
    let (content, token) = rules(turn, &paths, &names, &Have::parse(arguments.word("have")), arguments.text("text"))?;
    let envelope = page(turn, content, arguments)?;
    let is_wanted = turn.fit.is_some() || turn.session.is_none() || arguments.get("have").is_some();
    // The token comes only with the last page, since until then the model lacks some of the texts that it covers.
    if is_wanted && envelope.next_cursor.is_none() {
        turn.notes.add(format!("In your next get_rules, pass have=\"{token}\"."));
    }
    Ok(envelope.into())
}

fn search(turn: &mut Turn<'_>, arguments: &Arguments) -> Result<Outcome, Failure> {
    let (query, limit) =
        (arguments.word("query"), arguments.get("limit").and_then(|limit| limit.as_u64()).unwrap_or(DEFAULT_HITS));
    if !(1..=MAX_HITS).contains(&limit) {
        return Err(Failure::argument("limit", format_args!("it must be from 1 to {MAX_HITS}")));
    }
    if words(query).nth(MAX_QUERY_WORDS).is_some() {
        turn.notes.add(format!("Only the first {MAX_QUERY_WORDS} words of the query were used."));
    }
    let (hits, more) = turn.project()?.search(query, limit as usize)?;
    if more {
        turn.notes.add(format!("These are the best {limit} hits; raise `limit` for more."));
    }
    done(json!(hits))
}
