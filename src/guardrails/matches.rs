//! The matches and waivers in one text, and which of them another text lacks. [GUARD-2]

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use ast_grep_language::SupportLang;

use super::guardrail::{Exemption, Guardrail, GuardrailKind};
use super::language::{Deadline, ParsedCode, TOO_SLOW, language_of};
use super::syntax::find_all;
use super::text::TextPattern;
use crate::machine::offer::Digest;
use crate::root::sha256_u64;

pub(super) const WAIVER: &str = "guide-allow ";
const MAX_COMPARED_LINES: usize = 10_000;

/// A match, or a comment that waives one.
#[derive(Clone, Debug)]
pub(crate) struct Occurrence {
    pub range: Range<usize>,
    /// From 0.
    pub line: usize,
    /// Of its line's text, spacing aside.
    pub key: Digest,

    pub is_waiver: bool,
    pub is_waived: bool,
}

pub(crate) fn line_key(line: &str) -> Digest {
    sha256_u64(String::from_iter(line.split_whitespace()).as_bytes())
}

/// One version of a file. It is parsed at most once, and only if that is needed.
pub(crate) struct Scanned<'a> {
    pub text: &'a str,
    language: Option<SupportLang>,
    is_late: Deadline<'a>,
    code: OnceCell<Result<ParsedCode, String>>,
    comments: OnceCell<Result<Vec<Range<usize>>, String>>,
    /// Where each line starts, and its key once that is known.
    lines: OnceCell<Vec<(usize, OnceCell<Digest>)>>,
    waiver_lines: OnceCell<HashSet<usize>>,
}

impl<'a> Scanned<'a> {
    pub(crate) fn new(path: &str, text: &'a str, is_late: Deadline<'a>) -> Self {
        let (code, comments, lines, waiver_lines) = Default::default();
        Self { text, language: language_of(path), is_late, code, comments, lines, waiver_lines }
    }

    fn code(&self, language: SupportLang) -> Result<&ParsedCode, String> {
        self.code.get_or_init(|| ParsedCode::new(self.text, language, self.is_late)).as_ref().map_err(String::clone)
    }

    /// `None` in a language that can't be parsed.
    fn comments(&self) -> Result<Option<&[Range<usize>]>, String> {
        let Some(language) = self.language else { return Ok(None) };
        self.comments.get_or_init(|| self.code(language)?.comments()).as_deref().map(Some).map_err(String::clone)
    }

    fn lines(&self) -> &[(usize, OnceCell<Digest>)] {
        let starts = || [0].into_iter().chain(memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|at| at + 1));
        self.lines.get_or_init(|| starts().map(|start| (start, OnceCell::new())).collect())
    }

    pub(crate) fn line_range(&self, line: usize) -> Range<usize> {
        self.lines()[line].0..self.lines().get(line + 1).map_or(self.text.len(), |(next, _)| next - 1)
    }

    fn key(&self, line: usize) -> Digest {
        *self.lines()[line].1.get_or_init(|| line_key(&self.text[self.line_range(line)]))
    }

    fn line_at(&self, offset: usize) -> usize {
        self.lines().partition_point(|(start, _)| *start <= offset) - 1
    }

    /// The lines that a diff finds unchanged. That only tells a copy from its original, so a long file goes without.
    pub(crate) fn lines_kept_from(&self, old: &Self) -> HashSet<usize> {
        let keys = |text: &Self| Vec::from_iter((0..text.lines().len()).map(|line| text.key(line)));
        if self.lines().len().max(old.lines().len()) > MAX_COMPARED_LINES {
            return HashSet::new();
        }
        let changes = similar::capture_diff_slices(similar::Algorithm::Myers, &keys(old), &keys(self));
        changes.iter().filter(|it| it.tag() == similar::DiffTag::Equal).flat_map(|it| it.new_range()).collect()
    }

    fn is_exempt(&self, guardrail: &Guardrail, found: &Range<usize>) -> bool {
        let Some(Exemption::Line(pattern)) = &guardrail.unless else { return false };
        let [first, last] =
            [found.start, found.end.saturating_sub(1).max(found.start)].map(|at| self.line_range(self.line_at(at)));
        pattern.is_in(&self.text[first.start..last.end])
    }

    /// A match that starts with blank lines stands at its first character.
    fn occurrence(&self, range: Range<usize>, is_waiver: bool) -> Occurrence {
        let first =
            self.text.get(range.clone()).and_then(|found| found.find(|c: char| !c.is_whitespace())).unwrap_or(0);
        let line = self.line_at(range.start + first);

        Occurrence { range, line, key: self.key(line), is_waiver, is_waived: false }
    }

    /// Each `guide-allow ID: REASON` for this guardrail. In code it must stand in a comment.
    pub(crate) fn waivers(&self, id: &str) -> Result<Vec<Occurrence>, String> {
        let mut found = Vec::new();
        for start in memchr::memmem::find_iter(self.text.as_bytes(), WAIVER) {
            let rest = self.text[start + WAIVER.len()..].trim_start_matches(' ').strip_prefix(id);
            let Some(reason) = rest.and_then(|rest| rest.strip_prefix(':')) else { continue };
            let has_reason = reason.chars().take_while(|c| *c != '\n').any(char::is_alphanumeric);
            let holds_it = |all: &[Range<usize>]| {
                all.get(all.partition_point(|it| it.end <= start)).is_some_and(|it| it.start <= start)
            };
            if has_reason && self.comments()?.is_none_or(holds_it) {
                found.push(self.occurrence(start..self.text.len() - reason.len(), true));
            }
        }
        Ok(found)
    }

    fn text_matches(&self, pattern: &TextPattern, in_comments: bool) -> Result<Vec<Range<usize>>, String> {
        let regex = pattern.regex()?;
        let search = |text: &str| -> Result<Vec<Range<usize>>, String> {
            regex
                .find_iter(text)
                .map(|found| if (self.is_late)() { Err(TOO_SLOW.into()) } else { Ok(found.range()) })
                .collect()
        };
        let found = search(self.text)?;
        let comments = if in_comments || found.is_empty() { None } else { self.comments()? };
        let Some(comments) = comments else { return Ok(found) };
        let mut bare = self.text.as_bytes().to_vec();
        for comment in comments {
            bare[comment.clone()].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
        // A match must be there with the comments and without them, since the blanks could match too.
        let mut kept = search(&String::from_utf8_lossy(&bare))?;
        kept.retain(|it| {
            let is_blanked =
                bare[it.clone()].trim_ascii().is_empty() && bare[it.clone()] != self.text.as_bytes()[it.clone()];
            !is_blanked
                && found
                    .get(found.partition_point(|other| other.end <= it.start))
                    .is_some_and(|other| other.start < it.end)
        });
        Ok(kept)
    }

    /// Whether a search that needs no parser finds anything for this guardrail.
    pub(crate) fn may_have(&self, guardrail: &Guardrail) -> bool {
        match &guardrail.kind {
            GuardrailKind::Syntax(pattern) => self
                .language
                .is_some_and(|language| pattern.literals.are_in(self.text) && pattern.compile(language).is_ok()),
            GuardrailKind::Text { pattern, .. } => pattern.literals.are_in(self.text),
            _ => false,
        }
    }

    pub(crate) fn has_waivers(&self) -> bool {
        memchr::memmem::find(self.text.as_bytes(), WAIVER.as_bytes()).is_some()
    }

    /// Whether the word that starts a waiver stands on this line or the one above.
    pub(crate) fn mentions_waiver_for(&self, line: usize) -> bool {
        let find = || memchr::memmem::find_iter(self.text.as_bytes(), WAIVER).map(|at| self.line_at(at)).collect();
        let lines = self.waiver_lines.get_or_init(find);
        lines.contains(&line) || lines.contains(&line.wrapping_sub(1))
    }

    /// For each of these `syntax` and `text` guardrails, its matches and then its waivers.
    pub(crate) fn occurrences(&self, guardrails: &[&Guardrail]) -> Result<Vec<Vec<Occurrence>>, String> {
        let (mut ranges, mut rules) = (vec![Vec::new(); guardrails.len()], Vec::new());
        for (at, guardrail) in guardrails.iter().enumerate().filter(|(_, it)| self.may_have(it)) {
            match &guardrail.kind {
                GuardrailKind::Syntax(pattern) => {
                    rules.extend(self.language.and_then(|it| pattern.compile(it).ok()).map(|rule| (at, rule)))
                }
                GuardrailKind::Text { pattern, in_comments } => {
                    ranges[at] = self.text_matches(pattern, *in_comments)?
                }
                _ => {}
            }
        }
        if let Some(language) = self.language.filter(|_| !rules.is_empty()) {
            let (positions, rules): (Vec<_>, Vec<_>) = rules.into_iter().unzip();
            for (at, found) in positions.into_iter().zip(find_all(self.code(language)?, &rules, self.is_late)?) {
                ranges[at] = found;
            }
        }
        let has_waivers = self.has_waivers();
        let with_waivers = |(guardrail, ranges): (&&Guardrail, Vec<Range<usize>>)| {
            let waivers = if has_waivers { self.waivers(&guardrail.id)? } else { Vec::new() };
            let has_waiver = |line: usize| waivers.binary_search_by_key(&line, |waiver| waiver.line).is_ok();
            let matches = ranges
                .into_iter()
                .filter(|range| !self.is_exempt(guardrail, range))
                .map(|range| self.occurrence(range, false));
            let matches = matches
                .map(|it| Occurrence { is_waived: has_waiver(it.line) || has_waiver(it.line.wrapping_sub(1)), ..it });
            Ok(matches.chain(waivers.iter().cloned()).collect())
        };
        guardrails.iter().zip(ranges).map(with_waivers).collect()
    }
}

/// The occurrences of an old text that no occurrence of the new one has been paired with yet.
#[derive(Default)]
pub(crate) struct Unpaired(HashMap<(Digest, bool, bool), usize>);

impl Unpaired {
    pub(crate) fn add(&mut self, old: Vec<Occurrence>) {
        old.into_iter().for_each(|it| *self.0.entry((it.key, it.is_waiver, it.is_waived)).or_default() += 1);
    }

    /// Gives those that are left over, and so are new. A waived match is paired with a waived one if it can be.
    pub(crate) fn pair(&mut self, mut new: Vec<Occurrence>) -> Vec<Occurrence> {
        for is_alike in [true, false] {
            new.retain(|it| {
                let left = self.0.get_mut(&(it.key, it.is_waiver, it.is_waived == is_alike)).filter(|left| **left > 0);
                left.map(|left| *left -= 1).is_none()
            });
        }
        new
    }
}
