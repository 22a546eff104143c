//! Finds the globs that may match a path, by a fixed piece of text that each needs.

use std::collections::HashMap;

use aho_corasick::AhoCorasick;

/// Of one glob's choices in braces.
const MAX_SPELLINGS: usize = 32;

#[derive(Debug)]
pub(super) struct PieceIndex {
    pieces: AhoCorasick,
    /// For each piece, the positions of the globs that are found by it.
    globs: Vec<Vec<usize>>,
    /// Those that need no piece.
    always: Vec<usize>,
}

/// The glob with each choice made. Escapes and classes hide what a brace means, so it ends at the first.
fn spellings(glob: &str) -> Vec<String> {
    let (mut open, mut done) = (vec![glob.split(['[', '\\']).next().unwrap_or_default().to_owned()], Vec::new());
    while let Some(glob) = open.pop() {
        let choice = glob.split_once('}').and_then(|(before, after)| Some((before.rsplit_once('{')?, after)));
        match choice {
            Some(((before, choices), after)) if open.len() + done.len() < MAX_SPELLINGS => {
                open.extend(choices.split(',').map(|choice| format!("{before}{choice}{after}")));
            }
            _ => done.push(glob.split('{').next().unwrap_or_default().to_owned()),
        }
    }
    done
}

/// A slash beside `**` may stand for nothing.
fn pieces(spelling: &str) -> impl Iterator<Item = &str> {
    spelling.split(['*', '?']).map(|piece| piece.trim_matches('/')).filter(|piece| !piece.is_empty())
}

impl PieceIndex {
    /// Each glob is found by the piece that the fewest others have.
    pub(super) fn new<'a>(globs: impl Iterator<Item = &'a str>) -> Option<Self> {
        let (spelt, mut uses) = (Vec::from_iter(globs.map(spellings)), HashMap::<&str, usize>::new());
        spelt.iter().flatten().flat_map(|it| pieces(it)).for_each(|piece| *uses.entry(piece).or_default() += 1);
        let (mut by_piece, mut always) = (HashMap::<&str, Vec<usize>>::new(), Vec::new());
        for (at, spelling) in spelt.iter().enumerate().flat_map(|(at, all)| all.iter().map(move |it| (at, it))) {
            match pieces(spelling).min_by_key(|piece| (uses[piece], std::cmp::Reverse(piece.len()))) {
                Some(piece) => by_piece.entry(piece).or_default().push(at),
                None => always.push(at),
            }
        }
        let (pieces, globs): (Vec<_>, Vec<_>) = by_piece.into_iter().unzip();
        Some(Self { pieces: AhoCorasick::new(pieces).ok()?, globs, always })
    }

    /// In no order, and perhaps repeated.
    pub(super) fn candidates(&self, path: &str) -> Vec<usize> {
        let found = self.pieces.find_overlapping_iter(path).flat_map(|found| &self.globs[found.pattern().as_usize()]);
        found.chain(&self.always).copied().collect()
    }
}
