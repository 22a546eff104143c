//! The files that a rule's text pulls in: `@path`, and Kiro's `#[[file:PATH]]`.

use crate::root::MAX_PATH_BYTES;
use crate::text::markdown::prose;
use crate::text::paths::file_name;

pub(crate) struct Reference<'a> {
    pub written: &'a str,
    /// Where it starts in the text.
    pub at: usize,
    /// Nothing but list marks shares its line, so it is surely meant as a file.
    pub is_alone: bool,
    /// Only white space touches it.
    pub is_plain: bool,
}

impl Reference<'_> {
    /// Without escapes, and without a heading's anchor.
    pub(crate) fn path(&self) -> String {
        let path = self.written.replace("\\ ", " ").replace("\\_", "_").replace('\\', "/");
        path.rsplit_once('#').filter(|(file, _)| file_name(file).contains('.')).map_or(path.clone(), |it| it.0.into())
    }

    /// `@/components` and `@~/utils/date.ts` are how web projects name their own modules.
    pub(crate) fn is_surely_a_file(&self) -> bool {
        let path = self.path().to_lowercase();
        [".md", ".mdc", ".markdown", ".txt"].iter().any(|ending| path.ends_with(ending))
            || (self.is_alone && !path.starts_with(['/', '~']) && file_name(&path).contains('.'))
            || path.starts_with("../")
            || path.starts_with("~/.")
    }
}

/// The `@path` words outside code and comments.
pub(crate) fn at_words(body: &str) -> Vec<Reference<'_>> {
    find(body, "@", |before, rest| {
        // A letter before it makes it part of an address; a backslash escapes it.
        before.is_none_or(|c| c.is_whitespace() || "*_~([\"'>".contains(c)).then_some(())?;
        if let Some((quoted, _)) = rest.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
            return Some(quoted);
        }
        let mut ends = rest.match_indices(|c: char| c.is_whitespace() || "<]".contains(c)).map(|(at, _)| at);
        let is_end =
            |at: &usize| !rest[..*at].ends_with('\\') && (!rest[*at..].starts_with(']') || before == Some('['));
        Some(rest[..ends.find(is_end).unwrap_or(rest.len())].trim_end_matches(|c| ".,;:!?)*_~\"'".contains(c)))
    })
}

pub(crate) fn kiro_files(body: &str) -> Vec<Reference<'_>> {
    find(body, "#[[file:", |_, rest| Some(rest.split_once("]]")?.0.trim()))
}

/// `read` gets the character before the mark, and the rest of the line after it.
fn find<'a>(body: &'a str, mark: &str, read: impl Fn(Option<char>, &'a str) -> Option<&'a str>) -> Vec<Reference<'a>> {
    let mut found = Vec::new();
    for range in if body.contains(mark) { prose(body) } else { Vec::new() } {
        let mut taken_to = 0;
        for at in body[range.clone()].match_indices(mark).map(|(at, _)| range.start + at) {
            let start = at + mark.len();
            let near = &body[start..body.floor_char_boundary(start + MAX_PATH_BYTES).min(range.end)];
            let rest = || near.lines().next().unwrap_or_default();
            let written = (at >= taken_to).then(|| read(body[..at].chars().next_back(), rest())).flatten();
            let Some(written) = written.filter(|written| !written.is_empty()) else { continue };
            taken_to = start + written.len();
            let is_mark = |c: &char| " \t-*_+>\"]".contains(*c);
            let is_alone = body[..at].chars().rev().find(|c| !is_mark(c)).is_none_or(|c| c == '\n')
                && body[body.ceil_char_boundary(taken_to)..].chars().find(|c| !is_mark(c)).is_none_or(|c| c == '\n');
            let is_plain = body[..at].chars().next_back().is_none_or(char::is_whitespace)
                && rest().split(char::is_whitespace).next() == Some(written);
            found.push(Reference { written, at, is_alone, is_plain });
        }
    }
    found
}
