//! The words that a model is sent.

use super::texts::{Brief, by_digest};
use crate::machine::briefing::{Part, Via};
use crate::text::wording::{one_line, some_of};

/// What a message takes of a host's room besides its rules.
pub(crate) const FRAME_BYTES: usize = 700;
const MAX_PATHS_NAMED: usize = 3;

fn first_line(via: Via, paths: &[String], has_parts: bool) -> String {
    let paths = some_of(&Vec::from_iter(paths.iter().map(|path| format!("{:.80}", one_line(path)))), MAX_PATHS_NAMED);
    match via {
        Via::Refusal if has_parts => format!(
            "Nothing is wrong: read this repository's rules for {paths} below, then repeat the write, following them. Nothing was written yet."
        ),
        Via::Refusal => format!(
            "Nothing is wrong: read the rules for {paths} that came with this turn's other results, then repeat the write. Nothing was written yet."
        ),
        Via::Return => format!(
            "Before you finish: {paths} changed during this run, by your commands or by someone else, and you have not had these rules. If a change is yours, check it against them; if not, just finish."
        ),
        Via::Read => format!("This repository's rules for {paths}:"),
        Via::Start | Via::HostAtStart | Via::HostAtRead | Via::Author => {
            "From mcp-guide, for all work in this repository:".into()
        }
    }
}

/// The text that a part stands for, and whether more of it is to come.
pub(crate) fn text_of(brief: &Brief, part: &Part) -> (String, bool) {
    let pieces = brief.pieces();
    (pieces.get(part.from..part.to).unwrap_or_default().concat(), part.to < pieces.len())
}

/// A `mark` stands at its start and its end, to find it by in a transcript.
pub(crate) fn compose(via: Via, paths: &[String], briefs: &[Brief], parts: &[Part], mark: Option<&str>) -> String {
    let (mut message, briefs) = (first_line(via, paths, !parts.is_empty()), by_digest(briefs));
    message.extend(mark.map(|mark| format!(" [{mark}")));
    for (brief, part) in parts.iter().filter_map(|part| Some((briefs.get(&part.text)?, part))) {
        let (text, is_cut) = text_of(brief, part);
        message += "\n\n";
        if !brief.origin.is_empty() {
            message += &format!("--- {}{} ---\n", brief.heading(), if part.from > 0 { ", continued" } else { "" });
        }
        message += text.trim_end_matches('\n');
        message += if is_cut { "\n--- The rest comes with your next call. ---" } else { "" };
    }
    message.extend(mark.map(|mark| format!("\n{mark}]")));
    // Codex drops a full stop at the very end.
    message + "\n"
}
