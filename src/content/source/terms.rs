//! The words of a text, as search sees them.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

const SNIPPET_WORDS: usize = 32;
/// A snippet is also bounded in bytes, because some text has no spaces to count words by.
const SNIPPET_BYTES: usize = 400;

/// Whether `c` is Chinese, Japanese or Korean, where spaces don't separate words, or don't separate their particles.
pub(crate) fn is_cjk(c: char) -> bool {
    matches!(c, '\u{1100}'..='\u{11ff}' | '\u{3005}'..='\u{3007}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

/// Full-width letters, half-width kana and decomposed accents, in their usual form.
pub(crate) fn normalised(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { String::from_iter(text.nfkc()).into() }
}

/// Cuts a text before each character for which `is_start` holds, given the one before and the rest.
fn cut(text: &str, is_start: impl Fn(char, char, &str) -> bool) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let mut pairs = rest.chars().zip(rest.char_indices().skip(1));
        let end = pairs.find(|(before, (at, c))| is_start(*before, *c, &rest[at + c.len_utf8()..]));
        let piece;
        (piece, rest) = rest.split_at(end.map_or(rest.len(), |(_, (at, _))| at));
        Some(piece).filter(|piece| !piece.is_empty())
    })
}

/// Runs of letters and digits, each wholly CJK or not at all.
pub(crate) fn runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).flat_map(|run| cut(run, |before, c, _| is_cjk(before) != is_cjk(c)))
}

/// Splits camel case: `idempotencyKey` gives `idempotency` and `Key`. A plain word gives nothing.
pub(crate) fn parts(run: &str) -> impl Iterator<Item = &str> {
    let is_start = |before: char, c: char, rest: &str| {
        c.is_uppercase() && (!before.is_uppercase() || rest.chars().take(2).filter(|c| c.is_lowercase()).count() == 2)
    };
    cut(run, is_start).filter(move |part| part.len() < run.len())
}

/// Pairs each character with the next, and gives the last alone, so any word of the run is found without a dictionary.
pub(crate) fn pairs(run: &str) -> impl Iterator<Item = &str> {
    run.char_indices().map(|(at, _)| &run[at..at + run[at..].chars().take(2).map(char::len_utf8).sum::<usize>()])
}

/// Rewrites a text as the space-separated terms that are indexed.
pub(crate) fn spelt_out(text: &str) -> String {
    let (text, mut terms) = (normalised(text), String::with_capacity(text.len()));
    let mut push = |term: &str| terms.extend([term, " "]);
    for run in runs(&text) {
        if run.starts_with(is_cjk) {
            pairs(run).for_each(&mut push);
        } else {
            [run].into_iter().chain(parts(run)).for_each(&mut push);
        }
    }
    terms
}

/// The passage with the most of these terms, at a cost that is linear in the text.
pub(crate) fn snippet(text: &str, terms: &[String]) -> String {
    // The index has stems, so a term's ending may differ in the text.
    let stem = |term: &String| {
        String::from_iter(term.to_lowercase().chars().take(term.chars().count().saturating_sub(3).max(4)))
    };
    let stems = Vec::from_iter(terms.iter().take(u64::BITS as usize).map(stem));
    let found_in = |word: &str| {
        let word = word.to_lowercase();
        (0..stems.len()).filter(|at| word.contains(&stems[*at])).fold(0_u64, |found, at| found | 1 << at)
    };
    let words = Vec::from_iter(cut(text, |before, c, _| before.is_whitespace() && !c.is_whitespace()));
    let found = Vec::from_iter(words.iter().map(|word| found_in(word)));
    let score = |at: &usize| found[*at..].iter().take(SNIPPET_WORDS).fold(0, |all, one| all | one).count_ones();
    let best = (0..words.len()).rev().filter(|at| found[*at] != 0).max_by_key(score).unwrap_or(0);
    let first = best.saturating_sub(SNIPPET_WORDS / 8).min(words.len().saturating_sub(SNIPPET_WORDS));
    let offset = |word: usize| words.iter().take(word).map(|word| word.len()).sum::<usize>();
    let (mut start, mut end) = (offset(first), offset(first + SNIPPET_WORDS));
    if end - start > SNIPPET_BYTES {
        let within = words.get(best).and_then(|word| stems.iter().filter_map(|stem| word.find(stem)).min());
        start =
            start.max(text.floor_char_boundary((offset(best) + within.unwrap_or(0)).saturating_sub(SNIPPET_BYTES / 4)));
        end = end.min(text.floor_char_boundary(start + SNIPPET_BYTES));
    }
    let mark = |is_cut| if is_cut { "…" } else { "" };
    let passage = if end < text.len() { text[start..end].trim_end() } else { &text[start..] };
    format!("{}{passage}{}", mark(start > 0), mark(end < text.len()))
}
