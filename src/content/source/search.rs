//! Ranked search over one project's share of a corpus.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use serde::Serialize;

use super::corpus::{Corpus, CorpusRow};
use super::terms::{is_cjk, normalised, pairs, parts, runs, snippet};
use crate::os;

pub(crate) const MAX_QUERY_WORDS: usize = 64;
/// A longer query word is cut to this length.
const MAX_WORD_BYTES: usize = 256;
/// The most terms in a query, counted after its words are cut into parts and pairs.
const MAX_TERMS: usize = 256;
const MAX_KEPT_ANSWERS: usize = 32;
/// Shorter words would match too many others as a prefix or a near miss.
const MIN_PREFIX_CHARS: usize = 4;
const MIN_NEAR_MISS_CHARS: usize = 5;
const MAX_NEAR_MISSES: usize = 8;
/// The weight of a match on a part, a prefix or a near miss, where the exact word has 1.
const INEXACT: f64 = 0.6;

pub(crate) struct Source<'a> {
    pub uri: String,
    pub title: String,
    pub text: Cow<'a, str>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Hit {
    pub uri: String,
    pub title: String,
    pub snippet: String,
}

pub(crate) struct SearchIndex {
    corpus: Arc<Mutex<Corpus>>,
    /// Maps each row's id to its URI, its rank among equally good hits, and the row itself.
    rows: HashMap<i64, (String, usize, Arc<CorpusRow>)>,
    /// Recent answers are kept by query and limit until a row changes.
    answers: HashMap<(String, usize), (Vec<Hit>, bool)>,
}

type Scores = HashMap<i64, f64>;

/// A query's words. Everything else in it is dropped, so no text is ever query syntax. [DOC-5]
pub(crate) fn words(query: &str) -> impl Iterator<Item = &str> {
    query
        .split(|c: char| c.is_whitespace() || c.is_control() || c == '"')
        .filter(|word| word.contains(char::is_alphanumeric))
        .map(|word| &word[..word.floor_char_boundary(MAX_WORD_BYTES)])
}

/// Returns the terms to look up for a query, each with its weight.
fn terms(query: &str) -> Vec<(String, f64)> {
    let (mut terms, mut seen) = (Vec::new(), HashSet::new());
    for run in runs(&normalised(query)) {
        if run.starts_with(is_cjk) {
            let is_searched = |pair: &&str| pair.len() == run.len() || pair.chars().count() == 2;
            terms.extend(pairs(run).filter(is_searched).map(|pair| (pair.to_owned(), 1.0)));
        } else {
            terms.push((run.to_lowercase(), 1.0));
            terms.extend(parts(run).map(|part| (part.to_lowercase(), INEXACT)));
        }
    }
    terms.into_iter().filter(|(term, _)| seen.insert(term.clone())).take(MAX_TERMS).collect()
}

/// Counts the typos between a word and an indexed term. A term is a stem, so it may lack the word's ending.
fn slips(word: &str, term: &str) -> Option<usize> {
    let (letters, stem) = (word.chars().count(), term.chars().count());
    let allowed = if letters < 8 { 1 } else { 2 };
    let whole =
        (letters.abs_diff(stem) <= allowed).then(|| strsim::osa_distance(word, term)).filter(|it| *it <= allowed);
    let start = |length| strsim::osa_distance(&String::from_iter(word.chars().take(length)), term);
    let is_stem = stem >= MIN_NEAR_MISS_CHARS && (1..=6).contains(&letters.saturating_sub(stem));
    let by_start = is_stem.then(|| (stem - 1..=stem + 1).map(start).min()).flatten().filter(|it| *it <= 1);
    whole.into_iter().chain(by_start.map(|slips| slips + 1)).min()
}

impl SearchIndex {
    pub(crate) fn over(corpus: Arc<Mutex<Corpus>>) -> Self {
        Self { corpus, rows: HashMap::new(), answers: HashMap::new() }
    }

    /// Makes the index hold exactly these sources. Only texts that the corpus lacks are indexed.
    pub(crate) fn update<'a>(&mut self, sources: impl Iterator<Item = Source<'a>>) -> rusqlite::Result<()> {
        let mut uris = HashSet::new();
        let sources = Vec::from_iter(sources.filter(|source| uris.insert(source.uri.clone())));
        let mut corpus = os::lock(&self.corpus);
        let rows = corpus.add(sources.iter().map(|source| (source.title.as_str(), &*source.text)))?;
        let held = sources.into_iter().zip(rows).enumerate().map(|(at, (source, row))| (row.id, (source.uri, at, row)));
        self.rows = held.collect();
        self.answers.clear();
        corpus.sweep()
    }

    /// The best hits for any of the words, best first, and whether there are more.
    pub(crate) fn search(&mut self, query: &str, limit: usize) -> rusqlite::Result<(Vec<Hit>, bool)> {
        let key = (Vec::from_iter(words(query).take(MAX_QUERY_WORDS)).join(" "), limit);
        if let Some(answer) = self.answers.get(&key) {
            return Ok(answer.clone());
        }
        if self.answers.len() == MAX_KEPT_ANSWERS {
            self.answers.clear();
        }
        let answer = self.ask(&key.0, limit)?;
        Ok(self.answers.entry(key).or_insert(answer).clone())
    }

    fn ask(&self, query: &str, limit: usize) -> rusqlite::Result<(Vec<Hit>, bool)> {
        let (mut total, mut found) = (Scores::new(), Vec::new());
        for (term, weight) in terms(query) {
            for (row, score) in self.scores(&term, &mut found)? {
                *total.entry(row).or_default() += weight * score;
            }
        }
        let mut ranked =
            Vec::from_iter(total.into_iter().filter_map(|(row, score)| Some((score, self.rows.get(&row)?))));
        ranked.sort_by(|(a, (_, a_place, _)), (b, (_, b_place, _))| b.total_cmp(a).then(a_place.cmp(b_place)));
        let hit = |(_, (uri, _, row)): &(f64, &(String, usize, Arc<CorpusRow>))| Hit {
            uri: uri.clone(),
            title: row.title.clone(),
            snippet: snippet(&row.text, &found),
        };
        Ok((ranked.iter().take(limit).map(hit).collect(), ranked.len() > limit))
    }

    /// Scores one term in each of this project's rows, and adds the terms that matched to `found`.
    fn scores(&self, term: &str, found: &mut Vec<String>) -> rusqlite::Result<Scores> {
        let (corpus, mut scores, letters) = (os::lock(&self.corpus), Scores::new(), term.chars().count());
        let mut look = |term: &str, is_prefix, weight: f64| {
            for (row, score) in corpus.scores(term, is_prefix)?.into_iter().filter(|it| self.rows.contains_key(&it.0)) {
                let best = scores.entry(row).or_default();
                *best = best.max(weight * score);
                found.extend(found.last().is_none_or(|last| last != term).then(|| term.into()));
            }
            Ok::<_, rusqlite::Error>(scores.is_empty())
        };
        let is_lone_character = letters == 1 && term.starts_with(is_cjk);
        let mut is_missing = look(term, is_lone_character, 1.0)?;
        // `note1` is not short for `note10`.
        let is_word = term.chars().all(|c| c.is_alphabetic() && !is_cjk(c));
        if is_word && (letters >= MIN_PREFIX_CHARS || (is_missing && letters > 1)) {
            is_missing = look(term, true, INEXACT)?;
        }
        if let Some(first) = term.chars().next().filter(|_| is_missing && is_word && letters >= MIN_NEAR_MISS_CHARS) {
            let mut near =
                Vec::from_iter(corpus.terms_from(first)?.into_iter().filter_map(|it| Some((slips(term, &it)?, it))));
            near.sort();
            for (slips, other) in near.into_iter().take(MAX_NEAR_MISSES) {
                look(&other, false, INEXACT.powi(slips as i32))?;
            }
        }
        Ok(scores)
    }
}
