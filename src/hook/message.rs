//! The words that a model is sent.

use super::texts::{Brief, by_digest};
use crate::machine::briefing::{Part, Via};
use crate::machine::offer::Owner;
use crate::text::wording::{one_line, some_of};

/// What a message takes of a host's room besides its rules.
pub(crate) const FRAME_BYTES: usize = 700;
const MAX_PATHS_NAMED: usize = 3;
const MAX_PATH_BYTES: usize = 100;

/// What a message is about.
pub(crate) struct Subjects<'a> {
    pub paths: Vec<&'a str>,
    /// Some of them have been changed already.
    pub have_changed: bool,
    /// A guardrail has spoken above.
    pub is_refused: bool,
}

fn first_line(via: Via, subjects: &Subjects<'_>, sent: &[&Brief]) -> String {
    let short = |path: &&str| {
        let path = one_line(path);
        path[..path.floor_char_boundary(MAX_PATH_BYTES)].to_owned()
    };
    let paths = some_of(&Vec::from_iter(subjects.paths.iter().map(short)), MAX_PATHS_NAMED);
    let is_own = sent.iter().any(|brief| matches!(brief.owner, Owner::Repository | Owner::Pack));
    let (rules, capital) =
        if is_own { ("this repository's rules", "This repository's rules") } else { ("the notes", "Notes") };
    match via {
        Via::Refusal if subjects.is_refused => format!("Also read {rules} for {paths} before you write again:"),
        Via::Refusal if sent.is_empty() => format!(
            "Nothing is wrong: read the rules for {paths} that came with this turn's other results, then repeat the write. Nothing was written yet."
        ),
        Via::Refusal => format!(
            "Nothing is wrong: read {rules} for {paths} below, then repeat the write, following them. Nothing was written yet."
        ),
        Via::Return => format!(
            "Before you finish: {paths} changed while your commands ran, and you have not had these rules. Check those changes against them. Then repeat your final report in full, since only your last message is passed on."
        ),
        Via::Read if subjects.have_changed => {
            format!("{capital} for {paths}. Check what you have just changed against them:")
        }
        Via::Read if !subjects.paths.is_empty() => format!("{capital} for {paths}:"),
        Via::Read | Via::Start | Via::Prompt | Via::HostAtStart | Via::HostAtRead | Via::Author => {
            "From mcp-guide, for all work in this repository:".into()
        }
    }
}

/// The text that a part stands for. One line stands for each run of pieces that are left out.
pub(crate) fn text_of(brief: &Brief, part: &Part) -> String {
    let mut text = String::new();
    for (at, piece) in brief.pieces.iter().enumerate().take(part.to).skip(part.from) {
        match brief.left_out.get(&at) {
            Some(holder) if at > part.from && brief.left_out.get(&(at - 1)) == Some(holder) => {}
            Some(holder) => text += &format!("[Left out: the same text as in {holder}.]\n\n"),
            None => text += &brief.text[piece.range.clone()],
        }
    }
    text
}

/// A `mark` stands at its start and its end, to find it by in a transcript.
pub(crate) fn compose(
    via: Via,
    subjects: &Subjects<'_>,
    briefs: &[Brief],
    parts: &[Part],
    mark: Option<&str>,
) -> String {
    let briefs = by_digest(briefs);
    let (sent, parts): (Vec<&Brief>, Vec<&Part>) =
        parts.iter().filter_map(|part| Some((*briefs.get(&part.text)?, part))).unzip();
    let mut message = first_line(via, subjects, &sent);
    message.extend(mark.map(|mark| format!(" [{mark}")));
    for (brief, part) in sent.into_iter().zip(parts) {
        message += "\n\n";
        if !brief.origin.is_empty() {
            message += &format!("--- {}{} ---\n", brief.heading(), if part.from > 0 { ", continued" } else { "" });
        }
        message += text_of(brief, part).trim_end_matches('\n');
        message += if part.to < brief.pieces.len() { "\n--- The rest comes with your next call. ---" } else { "" };
    }
    message.extend(mark.map(|mark| format!("\n{mark}]")));
    // Codex drops a full stop at the very end.
    message + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hook::texts::Piece;

    #[test]
    fn a_run_of_pieces_that_are_left_out_is_one_line_and_a_part_says_that_more_comes() {
        let mut brief = Brief { text: "abcd".into(), ..Brief::note("a".into()) };
        let piece = brief.pieces.remove(0);
        brief.pieces.extend((0..4).map(|at| {
            let mut next: Piece = piece.clone();
            next.range = at..at + 1;
            next
        }));
        brief.left_out = [(1, "r".into()), (2, "r".into())].into();
        let subjects = Subjects { paths: Vec::new(), have_changed: false, is_refused: false };
        let message = |from, to| {
            let part = Part { text: brief.digest, from, to, is_shortened: true };
            compose(Via::Read, &subjects, std::slice::from_ref(&brief), &[part], None)
        };
        let (start, left_out) =
            ("From mcp-guide, for all work in this repository:\n\n", "[Left out: the same text as in r.]\n\n");
        assert_eq!(message(0, 4), format!("{start}a{left_out}d\n"));
        assert_eq!(message(2, 4), format!("{start}{left_out}d\n"));
        assert_eq!(message(0, 1), format!("{start}a\n--- The rest comes with your next call. ---\n"));
    }
}
