//! A hook's texts: which of them others already hold, which are too large, and their pieces.

use std::collections::HashMap;

use crate::hosts::facts::Room;
use crate::machine::briefing::{Briefing, Digest, Need, Via};
use crate::root::sha256_u64;
use crate::rules::select::Section;
use crate::text::markdown::comments;
use crate::text::wording::{one_line, some_of};

/// Small enough to fit any host's room, even if every character of it is escaped.
const PIECE_BYTES: usize = 1_500;
const MAX_HEADING_CHARS: usize = 300;
const MAX_NAMED: usize = 20;
/// Comparing texts costs the square of their number. Past this, only equal ones count as one.
const MAX_COMPARED: usize = 256;

#[derive(Clone, Default)]
pub(super) struct Brief {
    /// Empty for a note of our own.
    pub origin: String,
    pub reason: String,
    pub text: String,
    pub digest: Digest,
    /// Positions of the files that it is for.
    pub files: Vec<usize>,
    pub is_hosts: bool,
    /// The text that holds this one, and stands for it.
    pub within: Option<Digest>,
    /// It is past the total, and is only named.
    pub is_too_large: bool,
    is_stub: bool,
}

/// Whole lines where it can, and whole characters always.
pub(super) fn pieces(text: &str) -> Vec<&str> {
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
    pub fn of(section: &Section<'_>) -> Self {
        let Section { origin, reason, text, digest, .. } = section;
        Self {
            origin: origin.clone(),
            reason: reason.clone(),
            text: text.trim_end().into(),
            digest: *digest,
            ..Self::default()
        }
    }

    pub fn note(text: String) -> Self {
        Self { digest: sha256_u64(text.as_bytes()), text, ..Self::default() }
    }

    pub fn heading(&self) -> String {
        format!("{:.MAX_HEADING_CHARS$}", one_line(&format!("{} ({})", self.origin, self.reason)))
    }

    pub fn is_whole_in(&self, state: &Briefing) -> bool {
        state.has_whole(self.digest, pieces(&self.text).len())
    }

    fn is_sent(&self) -> bool {
        self.within.is_none() && !self.is_too_large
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

/// Marks each text that another one holds, whole lines for whole lines. What the model has or gets
/// anyway is preferred, and then the longest. [HOOK-3]
pub(super) fn fold(briefs: &mut [Brief], state: &Briefing) {
    let is_had = Vec::from_iter(briefs.iter().map(|brief| brief.is_whole_in(state)));
    if briefs.len() > MAX_COMPARED || is_had.iter().all(|is_had| *is_had) {
        return;
    }
    let essences = Vec::from_iter(briefs.iter().map(Brief::essence));
    let mut order = Vec::from_iter(0..briefs.len());
    order.sort_by_key(|at| std::cmp::Reverse((is_had[*at], briefs[*at].is_hosts, essences[*at].len())));
    let mut kept: Vec<usize> = Vec::new();
    for at in order {
        let is_free = is_had[at] || briefs[at].is_hosts || essences[at] == "\n";
        match kept.iter().find(|other| !is_free && essences[**other].contains(&essences[at])) {
            Some(other) => briefs[at].within = Some(briefs[*other].digest),
            None => kept.push(at),
        }
    }
}

/// Keeps the most specific texts that fit in `total`, and adds a note that names the others. What
/// `is_free` takes costs nothing. [HOOK-4]
pub(super) fn bound(briefs: &mut Vec<Brief>, mut total: usize, room: Room, is_free: impl Fn(&Brief) -> bool) {
    for brief in briefs.iter_mut().rev().filter(|brief| brief.within.is_none() && !is_free(brief)) {
        match total.checked_sub(weight(&brief.text, room) + heading_weight(brief, room)) {
            Some(left) => total = left,
            None => brief.is_too_large = true,
        }
    }
    let names =
        Vec::from_iter(briefs.iter().filter(|it| it.is_too_large).map(|it| format!("{:.60}", one_line(&it.origin))));
    if !names.is_empty() {
        let text = format!(
            "These apply too, but are too long to send here. Read them, or call get_rules: {}",
            some_of(&names, MAX_NAMED)
        );
        briefs.push(Brief { is_stub: true, ..Brief::note(text) });
    }
}

pub(super) fn is_loaded_by_host(brief: &Brief, state: &Briefing) -> bool {
    brief.is_hosts
        || state.given.get(&brief.digest).is_some_and(|it| matches!(it.via, Via::HostAtStart | Via::HostAtRead))
}

fn weight(text: &str, room: Room) -> usize {
    text.len() + if room.is_escaped { 4 * text.bytes().filter(|byte| b"<>&".contains(byte)).count() } else { 0 }
}

/// With its dashes, and the words that say that it is one part of several.
fn heading_weight(brief: &Brief, room: Room) -> usize {
    weight(&brief.heading(), room) + 64
}

pub(super) fn needs(briefs: &[Brief], room: Room) -> Vec<Need> {
    let need = |brief: &Brief| Need {
        text: brief.digest,
        origin: sha256_u64(brief.origin.as_bytes()),
        heading: heading_weight(brief, room),
        pieces: pieces(&brief.text).iter().map(|piece| weight(piece, room)).collect(),
        is_hosts: brief.is_hosts,
        is_stub: brief.is_stub,
    };
    briefs.iter().filter(|brief| brief.is_sent()).map(need).collect()
}

pub(super) fn by_digest(briefs: &[Brief]) -> HashMap<Digest, &Brief> {
    briefs.iter().map(|brief| (brief.digest, brief)).collect()
}
