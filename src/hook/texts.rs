//! A hook's texts, and the facts about them that the briefing machine decides by.

use std::collections::HashMap;

use crate::hosts::facts::Room;
use crate::machine::briefing::{Briefing, Effect};
use crate::machine::offer::{Digest, NAMED_IN_NOTE, Need, Owner};
use crate::root::sha256_u64;
use crate::rules::select::Section;
use crate::text::markdown::comments;
use crate::text::wording::{one_line, some_of};

/// Small enough to fit any host's room, even if every character of it is escaped.
const PIECE_BYTES: usize = 1_500;
const MAX_HEADING_CHARS: usize = 300;
const MAX_NAME_CHARS: usize = 60;
/// Comparing texts costs the square of their number. Past this, only equal ones count as one.
const MAX_COMPARED: usize = 256;

#[derive(Clone, Default)]
pub(crate) struct Brief {
    /// Empty for a note of our own.
    pub origin: String,
    pub reason: String,
    pub text: String,
    pub digest: Digest,
    pub owner: Owner,
    /// Positions of the files that it is for.
    pub files: Vec<usize>,
    pub is_hosts: bool,
    /// The text that the machine chose to stand for this one.
    pub within: Option<Digest>,
    /// The machine had no room for it, and had it named.
    pub is_too_large: bool,
    is_one_piece: bool,
}

/// Whole lines where it can, and whole characters always.
pub(crate) fn pieces(text: &str) -> Vec<&str> {
    let (mut pieces, mut rest) = (Vec::new(), text);
    while rest.len() > PIECE_BYTES {
        let most = &rest[..rest.floor_char_boundary(PIECE_BYTES)];
        let piece;
        (piece, rest) = rest.split_at(most.rfind('\n').map_or(most.len(), |at| at + 1));
        pieces.push(piece);
    }
    pieces.push(rest);
    pieces
}

impl Brief {
    pub(crate) fn of(section: &Section<'_>) -> Self {
        let Section { origin, reason, text, digest, owner, .. } = section;
        Self {
            origin: origin.clone(),
            reason: reason.clone(),
            text: text.trim_end().into(),
            digest: *digest,
            owner: *owner,
            ..Self::default()
        }
    }

    pub(crate) fn note(text: String) -> Self {
        Self { digest: sha256_u64(text.as_bytes()), text, ..Self::default() }
    }

    pub(crate) fn heading(&self) -> String {
        format!("{:.MAX_HEADING_CHARS$}", one_line(&format!("{} ({})", self.origin, self.reason)))
    }

    /// The note that names texts for which there was no room.
    pub(crate) fn naming(digest: Digest, left_out: &[&Self]) -> Self {
        let names = some_of(&Vec::from_iter(left_out.iter().map(|brief| brief.name())), NAMED_IN_NOTE);
        let text = format!("These apply too, but are too long to send here. Read them, or call get_rules: {names}");
        Self { digest, text, is_one_piece: true, ..Self::default() }
    }

    fn name(&self) -> String {
        format!("{:.MAX_NAME_CHARS$}", one_line(&self.origin))
    }

    pub(crate) fn pieces(&self) -> Vec<&str> {
        if self.is_one_piece { vec![&self.text] } else { pieces(&self.text) }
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
    let is_had = Vec::from_iter(briefs.iter().map(|brief| state.has_whole(brief.digest, brief.pieces().len())));
    if briefs.len() > MAX_COMPARED || is_had.iter().all(|is_had| *is_had) {
        return vec![Vec::new(); briefs.len()];
    }
    let essences = Vec::from_iter(briefs.iter().map(Brief::essence));
    let holds = |holder: usize, at: usize| {
        holder != at && !is_had[at] && essences[at] != "\n" && essences[holder].contains(&essences[at])
    };
    let of = |at| (0..briefs.len()).filter(|holder| holds(*holder, at)).map(|holder| briefs[holder].digest).collect();
    (0..briefs.len()).map(of).collect()
}

fn weight(text: &str, room: Room) -> usize {
    text.len() + if room.is_escaped { 4 * text.bytes().filter(|byte| b"<>&".contains(byte)).count() } else { 0 }
}

/// With its dashes, and the words that say that it is one part of several.
fn heading_weight(brief: &Brief, room: Room) -> usize {
    weight(&brief.heading(), room) + 64
}

pub(crate) fn needs(briefs: &[Brief], room: Room, state: &Briefing) -> Vec<Need> {
    let need = |(brief, holders): (&Brief, _)| Need {
        text: brief.digest,
        origin: sha256_u64(brief.origin.as_bytes()),
        owner: brief.owner,
        heading: heading_weight(brief, room),
        pieces: brief.pieces().iter().map(|piece| weight(piece, room)).collect(),
        name: weight(&brief.name(), room) + ", ".len(),
        is_hosts: brief.is_hosts,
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
            Effect::Name(note, texts) => {
                texts.iter().for_each(|text| briefs[places[text]].is_too_large = true);
                let note = Brief::naming(*note, &Vec::from_iter(texts.iter().map(|text| &briefs[places[text]])));
                briefs.push(note);
            }
            _ => {}
        }
    }
}
