//! A hook's texts, and the facts about them that the briefing machine decides by.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use crate::hosts::facts::Room;
use crate::machine::briefing::{Briefing, Effect};
use crate::machine::offer::{Digest, NAMED_IN_NOTE, Need, Owner};
use crate::root::sha256_u64;
use crate::rules::select::Section;
use crate::text::markdown::{comments, standalone_paragraphs};
use crate::text::wording::{one_line, some_of};

/// Small enough to fit any host's room, even if every character of it is escaped.
const PIECE_BYTES: usize = 1_400;
const MAX_HEADING_CHARS: usize = 300;
const MAX_NAME_BYTES: usize = 120;
/// Comparing texts costs the square of their number. Past this, only equal ones count as one.
const MAX_COMPARED: usize = 256;
/// Of the other texts that have a paragraph too, or that equal a text.
const MAX_HOLDERS: usize = 16;

#[derive(Clone, Default)]
pub(crate) struct Brief {
    /// Empty for a note of our own.
    pub origin: String,
    pub reason: String,
    pub text: String,
    pub digest: Digest,
    pub owner: Owner,
    pub pieces: Vec<Piece>,
    /// Positions of the files that it is for, in order.
    pub files: Vec<usize>,
    /// How much of it the host sends by itself at this event.
    pub hosts_bytes: usize,
    /// The text that the machine chose to stand for this one.
    pub within: Option<Digest>,
    /// The pieces that the machine left out, each with the name of the text that has it.
    pub left_out: BTreeMap<usize, String>,
    /// The machine had no room for it, and had it named.
    pub is_too_large: bool,
}

/// A message holds whole pieces. They depend on the text alone, so the next hook cuts it the same way.
#[derive(Clone)]
pub(crate) struct Piece {
    pub range: Range<usize>,
    /// For a piece of a paragraph that stands alone: a digest of that paragraph's words.
    paragraph: Option<Digest>,
}

/// Whole lines where it can, and whole characters always.
pub(crate) fn pieces(text: &str) -> Vec<Piece> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    let mut cut_to = |end: usize, paragraph| {
        while start < end {
            let most = text.floor_char_boundary(start + PIECE_BYTES).min(end);
            let line_end = text[start..most].rfind('\n').filter(|_| most < end).map(|at| start + at + 1);
            pieces.push(Piece { range: start..line_end.unwrap_or(most), paragraph });
            start = line_end.unwrap_or(most);
        }
    };
    for range in standalone_paragraphs(text) {
        let words = Vec::from_iter(text[range.clone()].split_whitespace()).join(" ");
        let blank = text[range.end..].len() - text[range.end..].trim_start_matches(['\n', '\r']).len();
        cut_to(range.start, None);
        cut_to(range.end + blank, Some(sha256_u64(words.as_bytes())));
    }
    cut_to(text.len(), None);
    pieces
}

impl Brief {
    pub(crate) fn of(section: &Section<'_>) -> Self {
        let Section { origin, reason, text, key, owner, is_personal, .. } = section;
        let whose = match owner {
            Owner::BuiltIn => "; built in to mcp-guide, so the repository's own rules win over it",
            _ if *is_personal => "; from the user's own documents",
            _ => "",
        };
        let (text, reason) = (text.trim_end().to_owned(), format!("{reason:.200}{whose}"));
        Self {
            origin: origin.clone(),
            reason,
            pieces: pieces(&text),
            text,
            digest: *key,
            owner: *owner,
            ..Self::default()
        }
    }

    pub(crate) fn note(text: String) -> Self {
        Self { digest: sha256_u64(text.as_bytes()), pieces: pieces(&text), text, ..Self::default() }
    }

    /// The note that names texts for which there was no room. The machine takes it for one piece.
    fn naming(digest: Digest, left_out: &[&Self]) -> Self {
        let names = some_of(&Vec::from_iter(left_out.iter().map(|brief| brief.name())), NAMED_IN_NOTE);
        let text = format!("These apply too, but are too long to send here. Read them, or call get_rules: {names}");
        Self { digest, pieces: vec![Piece { range: 0..text.len(), paragraph: None }], text, ..Self::default() }
    }

    pub(crate) fn name(&self) -> String {
        let name = one_line(&self.origin);
        name[..name.floor_char_boundary(MAX_NAME_BYTES)].into()
    }

    pub(crate) fn heading(&self) -> String {
        format!("{:.MAX_HEADING_CHARS$}", one_line(&format!("{} ({})", self.origin, self.reason)))
    }

    pub(crate) fn is_whole_in(&self, state: &Briefing) -> bool {
        state.has_whole(self.digest, self.pieces.len())
    }

    fn is_for_all_files_of(&self, other: &Self) -> bool {
        !self.origin.is_empty() && other.files.iter().all(|file| self.files.binary_search(file).is_ok())
    }

    /// Without what generators add or change: comments, indentation and blank lines.
    fn essence(&self) -> String {
        let (mut kept, mut start) = (String::new(), 0);
        for comment in comments(&self.text) {
            kept += &self.text[start..comment.start];
            start = comment.end;
        }
        kept += &self.text[start..];
        kept.lines().map(str::trim).filter(|line| !line.is_empty()).fold("\n".into(), |all, line| all + line + "\n")
    }
}

/// For each text, the others that contain it, whole lines for whole lines. A text that the model
/// has is never folded, so its holders are not looked for.
fn holders(briefs: &[Brief], state: &Briefing) -> Vec<Vec<Digest>> {
    if briefs.iter().all(|brief| brief.is_whole_in(state)) {
        return vec![Vec::new(); briefs.len()];
    }
    let (essences, mut equal) = (Vec::from_iter(briefs.iter().map(Brief::essence)), HashMap::<&str, Vec<usize>>::new());
    for (at, essence) in essences.iter().enumerate().rev() {
        equal.entry(essence).or_default().push(at);
    }
    let of = |(at, brief): (usize, &Brief)| {
        let others = match briefs.len() {
            _ if brief.is_whole_in(state) || essences[at] == "\n" => Vec::new(),
            count if count <= MAX_COMPARED => {
                Vec::from_iter((0..count).filter(|other| essences[*other].contains(&essences[at])))
            }
            _ => Vec::from_iter(equal[essences[at].as_str()].iter().copied().take(MAX_HOLDERS)),
        };
        let others = others.into_iter().filter(|other| *other != at && briefs[*other].is_for_all_files_of(brief));
        others.map(|other| briefs[other].digest).collect()
    };
    briefs.iter().enumerate().map(of).collect()
}

fn weight(text: &str, room: Room) -> usize {
    text.len() + if room.is_escaped { 4 * text.bytes().filter(|byte| b"<>&".contains(byte)).count() } else { 0 }
}

pub(crate) fn needs(briefs: &[Brief], room: Room, state: &Briefing) -> Vec<Need> {
    let mut having = HashMap::<Digest, Vec<&Brief>>::new();
    for brief in briefs.iter().rev() {
        for paragraph in brief.pieces.iter().filter_map(|piece| piece.paragraph) {
            having.entry(paragraph).or_default().push(brief);
        }
    }
    let shared = |brief: &Brief, piece: &Piece| {
        let others = having[&piece.paragraph?].iter().take(MAX_HOLDERS);
        let others = others.filter(|other| other.digest != brief.digest && other.is_for_all_files_of(brief));
        Some(Vec::from_iter(others.map(|other| other.digest))).filter(|others| !others.is_empty())
    };
    let need = |(brief, holders): (&Brief, _)| Need {
        text: brief.digest,
        origin: sha256_u64(brief.origin.as_bytes()),
        owner: brief.owner,
        // With its dashes, and the words that say that it is one part of several.
        heading: weight(&brief.heading(), room) + 64,
        pieces: brief.pieces.iter().map(|piece| weight(&brief.text[piece.range.clone()], room)).collect(),
        name: weight(&brief.name(), room) + ", ".len(),
        is_hosts: brief.hosts_bytes >= brief.text.len(),
        hosts_pieces: brief.pieces.iter().take_while(|piece| piece.range.end <= brief.hosts_bytes).count(),
        shared: brief.pieces.iter().enumerate().filter_map(|(at, piece)| Some((at, shared(brief, piece)?))).collect(),
        holders,
        files: brief.files.clone(),
    };
    briefs.iter().zip(holders(briefs, state)).map(need).collect()
}

pub(crate) fn by_digest(briefs: &[Brief]) -> HashMap<Digest, &Brief> {
    briefs.iter().map(|brief| (brief.digest, brief)).collect()
}

/// Notes what the machine folded or left out, and adds its note.
pub(crate) fn mark_unsent(briefs: &mut Vec<Brief>, effects: &[Effect]) {
    let places: HashMap<Digest, usize> = briefs.iter().enumerate().map(|(at, brief)| (brief.digest, at)).collect();
    for effect in effects {
        match effect {
            Effect::Fold(text, holder) => briefs[places[text]].within = Some(*holder),
            Effect::Shorten(text, pieces) => {
                briefs[places[text]].left_out =
                    pieces.iter().map(|(at, holder)| (*at, briefs[places[holder]].name())).collect();
            }
            Effect::Name(note, texts) => {
                texts.iter().for_each(|text| briefs[places[text]].is_too_large = true);
                let note = Brief::naming(*note, &Vec::from_iter(texts.iter().map(|text| &briefs[places[text]])));
                briefs.push(note);
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_piece_ends_with_a_line_and_a_paragraph_takes_its_blank_lines_along() {
        let lengths = |text: &str| Vec::from_iter(pieces(text).iter().map(|piece| piece.range.len()));
        assert_eq!(lengths("- a\n- b"), [7]);
        assert_eq!(lengths(&format!("- {}\n", "a".repeat(997)).repeat(2)), [1_000, 1_000]);
        let paragraph =
            "Each route has a version in its path, and an old version stays for a year.".repeat(4) + "\n\n\n";
        assert_eq!(lengths(&paragraph.repeat(2)), [paragraph.len(); 2]);
    }

    #[test]
    fn a_character_that_the_host_escapes_weighs_as_its_longest_entity() {
        assert_eq!(weight("a <b> & c", Room { bytes: 0, is_escaped: true }), "a &amp;b&amp; &amp; c".len());
    }

    fn rule(number: u64, text: &str, file: usize) -> Brief {
        Brief { origin: format!("r{number}"), digest: number, files: vec![file], ..Brief::note(text.into()) }
    }

    #[test]
    fn a_text_is_held_only_by_a_rule_that_has_its_lines_and_is_for_its_files() {
        let of_first = |briefs: &[Brief]| holders(briefs, &Briefing::default()).remove(0);
        let others = [rule(1, "a\nb", 0), rule(2, "a", 1), Brief { origin: String::new(), ..rule(3, "a", 0) }];
        assert_eq!(of_first(&[&[rule(0, "a", 0)], &others[..]].concat()), [1]);
        assert_eq!(of_first(&[&[rule(0, "<!-- a -->", 0)], &others[..]].concat()), [0; 0]);
        let many = (0..=MAX_COMPARED as u64).map(|number| rule(number, if number < 2 { "a" } else { "a\nb" }, 0));
        assert_eq!(of_first(&Vec::from_iter(many)), [1]);
    }

    #[test]
    fn a_name_weighs_with_its_comma() {
        let room = Room { bytes: 0, is_escaped: false };
        assert_eq!(needs(&[rule(10, "a", 0)], room, &Briefing::default())[0].name, "r10, ".len());
    }
}
