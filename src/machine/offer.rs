//! Which of the texts that apply are to be sent: `spec/offer.md`. One that another holds is not,
//! and one that the budget has no room for is only named.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{vec, vec::Vec};
use core::cmp::Reverse;

/// The start of a SHA-256: of a text, a rule's origin, a path, a call or a turn.
pub type Digest = u64;

/// A note names this many of the texts that were not sent, and counts the rest.
pub const NAMED_IN_NOTE: usize = 20;
/// What a note's own words take.
pub const NOTE_FRAME_BYTES: usize = 200;

/// What the line takes that stands for a paragraph which is left out, without the name in it.
pub const LEFT_OUT_BYTES: usize = 50;

/// Whose text it is. Room goes to the first of these first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Owner {
    /// A line of the hook's own.
    #[default]
    Hook,
    Repository,
    Pack,
    BuiltIn,
}

/// A text that the model should have, with the facts that decide whether it is sent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Need {
    pub text: Digest,
    pub origin: Digest,
    pub owner: Owner,
    /// What its heading and each of its pieces take of the room. A piece is never cut.
    pub heading: usize,
    pub pieces: Vec<usize>,
    /// What its name takes in a note.
    pub name: usize,
    /// The host sends it by itself at this event.
    pub is_hosts: bool,
    /// At a start, the host sends only this many of its first pieces.
    pub hosts_pieces: usize,
    /// The pieces that may be left out, each with the other texts for the same files that have it too.
    pub shared: Vec<(usize, Vec<Digest>)>,
    /// The other texts of this event that contain all of it, and are for the same files.
    pub holders: Vec<Digest>,
    /// The files that it is for, by their positions in the event.
    pub files: Vec<usize>,
}

/// All that applies to one event, and the room that there is for it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Offer {
    /// In the order in which they are shown: the most specific is last.
    pub needs: Vec<Need>,
    /// Of one message.
    pub room: usize,
    /// Of all the messages for this event.
    pub budget: usize,
}

#[derive(Default)]
pub struct Choice {
    /// In the order in which they get room. The note is last, if there is one.
    pub sent: Vec<Need>,
    /// Each text that is not sent because another stands for it, with that other.
    pub folded: Vec<(Digest, Digest)>,
    /// For a text, each piece that is left out, with the text that has it.
    pub shortened: BTreeMap<Digest, Vec<(usize, Digest)>>,
    /// The note's digest, and the texts that it names.
    pub named: Option<(Digest, Vec<Digest>)>,
}

impl Need {
    fn weight(&self) -> usize {
        self.pieces.iter().fold(self.heading, |sum, piece| sum.saturating_add(*piece))
    }
}

/// How many different files these texts are for.
pub fn files_of<'a>(needs: impl Iterator<Item = &'a Need>) -> usize {
    BTreeSet::from_iter(needs.flat_map(|need| &need.files)).len()
}

/// Only a text that is itself kept may stand for another, so two equal texts can't cancel out.
/// What the model has, or gets from the host, is preferred; then what has fewest holders, which is
/// the longest; then the most specific. [HOOK-3]
pub fn fold<'a>(needs: &'a [Need], is_had: &dyn Fn(&Need) -> bool) -> (Vec<&'a Need>, Vec<(Digest, Digest)>) {
    let mut order = Vec::from_iter(needs.iter().rev());
    order.sort_by_cached_key(|need| (!is_had(need), !need.is_hosts, need.holders.len()));
    let (mut kept, mut folded) = (BTreeSet::new(), Vec::new());
    for need in order {
        match need.holders.iter().find(|holder| kept.contains(*holder)) {
            Some(holder) if !is_had(need) && !need.is_hosts => folded.push((need.text, *holder)),
            _ => drop(kept.insert(need.text)),
        }
    }
    (needs.iter().filter(|need| kept.contains(&need.text)).collect(), folded)
}

/// Spends the budget by owner, and then on the most specific. What `is_free` takes costs nothing.
/// [HOOK-4]
pub fn select(
    needs: &[Need],
    mut budget: usize,
    is_had: &dyn Fn(&Need) -> bool,
    is_free: &dyn Fn(&Need) -> bool,
) -> Choice {
    let (kept, folded) = fold(needs, is_had);
    let mut order = Vec::from_iter(kept.into_iter().enumerate());
    order.sort_by_key(|(at, need)| (need.owner, Reverse(*at)));
    let (mut sent, mut left_out, mut shortened) = (Vec::new(), Vec::new(), BTreeMap::new());
    // A text in here is whole before any text that is chosen after it, so it can stand for a paragraph.
    let mut sources = BTreeMap::from_iter(needs.iter().filter(|need| is_had(need)).map(|need| (need.text, need.name)));
    for (_, need) in order {
        let (mut short, mut skipped) = (need.clone(), Vec::new());
        for (at, holders) in &need.shared {
            let source = holders.iter().find_map(|holder| sources.get_key_value(holder));
            if let Some(((holder, name), piece)) = source.zip(short.pieces.get_mut(*at)) {
                *piece = LEFT_OUT_BYTES.saturating_add(*name);
                skipped.push((*at, *holder));
            }
        }
        match budget.checked_sub(if is_free(need) || need.owner == Owner::Hook { 0 } else { short.weight() }) {
            Some(left) => {
                budget = left;
                sources.insert(need.text, need.name);
                shortened.extend((!skipped.is_empty() && !is_had(need)).then_some((need.text, skipped)));
                sent.push(short);
            }
            None => left_out.push(need),
        }
    }
    let note = (!left_out.is_empty()).then(|| note_for(&left_out));
    let named = note.as_ref().map(|note| (note.text, left_out.iter().map(|need| need.text).collect()));
    sent.extend(note);
    Choice { sent, folded, shortened, named }
}

/// A note for the same origins is the same text, so it is sent once.
fn note_for(left_out: &[&Need]) -> Need {
    let mix = |digest: Digest, need: &&Need| (digest ^ need.origin).wrapping_mul(0x0100_0000_01b3).rotate_left(29);
    let text = left_out.iter().fold(0xcbf2_9ce4_8422_2325, mix);
    let names = left_out.iter().take(NAMED_IN_NOTE);
    let weight = names.fold(NOTE_FRAME_BYTES, |sum, need| sum.saturating_add(need.name));
    Need { text, origin: text, pieces: vec![weight], ..Need::default() }
}
