//! Finds imports, links and paths in a rule that lead to nothing. A false alarm costs more than a miss, so anything
//! that may be an example, another kind of name, or build output is skipped.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::Path;

use percent_encoding::percent_decode_str;

use super::finding::Finding;
use super::report::Report;
use super::report::Severity::Warning;
use crate::project::repository::Repository;
use crate::repo::tree::{Barred, Visit};
use crate::rules::imports::at_words;
use crate::text::markdown::{Mention, mentions};
use crate::text::paths::{down_to, file_name, join, normalise, parent};

const MAX_LOOKED_AT: usize = 4096;
const PLACEHOLDERS: [&str; 15] = [
    "foo", "bar", "baz", "xxx", "xyz", "example", "your", "my", "some", "new", "name", "path", "file", "filename",
    "nnn",
];
/// Words by which a sentence says that a path need not exist.
const HEDGES: [&str; 27] = [
    "e.g",
    "example",
    "such as",
    "like ",
    "creat",
    "generat",
    "never ",
    "don't ",
    "do not ",
    "not `",
    "instead of",
    "if present",
    "if it exists",
    "optional",
    "new ",
    "no longer",
    "removed",
    "deleted",
    "add a",
    "output",
    "avoid",
    "would",
    "old ",
    "renamed",
    "copy ",
    "://",
    " a `",
];
/// A path counts as an example if a lead-in that says "example" is within this many lines above it.
const EXAMPLE_LINES: usize = 6;
const MEDIA_TYPES: [&str; 8] = ["application", "audio", "font", "image", "message", "multipart", "text", "video"];

/// The repository's files, which are listed only when a path is first found missing.
pub(crate) struct Known<'a> {
    repository: &'a Repository,
    /// Each path is stored reversed, with script extensions made alike, so that paths with the same
    /// suffix sort together.
    reversed: OnceCell<BTreeSet<String>>,
}

impl<'a> Known<'a> {
    pub(crate) fn of(repository: &'a Repository) -> Self {
        Self { repository, reversed: OnceCell::new() }
    }

    /// Whether some file's path ends like `path`. `src/app.js` may mean a file in any package, or
    /// be an import of `src/app.ts`.
    fn has_one_like(&self, path: &str) -> bool {
        let key = |path: &str| {
            let script =
                [".js", ".jsx", ".mjs", ".ts", ".tsx", ".mts"].iter().find_map(|ending| path.strip_suffix(ending));
            String::from_iter(
                format!("/{}", script.map_or(path.trim_end_matches('/').into(), |stem| format!("{stem}.js")))
                    .chars()
                    .rev(),
            )
        };
        let all = || self.repository.files().flat_map(|file| Vec::from_iter(down_to(&file).skip(1).map(key))).collect();
        let wanted = key(path);
        self.reversed.get_or_init(all).range(wanted.clone()..).next().is_some_and(|found| found.starts_with(&wanted))
    }
}

/// `starts` are the folders, from the top, that a path in this text may start in: the file's own first.
pub(crate) fn check(
    visit: &mut Visit<'_>,
    known: &Known<'_>,
    starts: &[&str],
    text: &str,
    file: &Path,
    report: &mut Report,
) {
    let line_ends = Vec::from_iter(text.match_indices('\n').map(|(at, _)| at));
    let line = |at: usize| line_ends.partition_point(|end| *end < at);
    let is_hedged = |at: usize| {
        let start = line(at)
            .checked_sub(1)
            .map_or(0, |before| line_ends[before] + 1)
            .max(text.floor_char_boundary(at.saturating_sub(200)));
        let end = line_ends.get(line(at)).map_or(text.len(), |end| *end).min(text.floor_char_boundary(at + 200));
        // Code spans are skipped, since a file's name may contain one of the hedging words.
        let words = Vec::from_iter(text[start..end].split('`').step_by(2)).join("`").to_lowercase();
        let mut above =
            text[text.floor_char_boundary(start.saturating_sub(1_000))..start].lines().rev().take(EXAMPLE_LINES);
        HEDGES.iter().any(|hedge| words.contains(hedge))
            || above.any(|line| line.to_lowercase().contains("example") && line.trim_end_matches('*').ends_with(':'))
    };
    let imports = at_words(text).into_iter().filter(|it| it.is_alone && it.is_surely_a_file());
    let imports = imports.filter_map(|it| {
        Some((it.at, "import", Some(it.path()).filter(|path| has_ending(path) && !path.starts_with(['/', '~']))?))
    });
    let mentioned = mentions(text).into_iter().filter_map(|(at, mention)| match mention {
        Mention::Link(target) => Some((at, "link", linked(&target)?)),
        Mention::Code(code) => Some((at, "path", spanned(&code).filter(|_| !is_hedged(at))?)),
    });
    for (at, kind, path) in imports.chain(mentioned).take(MAX_LOOKED_AT).filter(|(.., path)| !is_placeholder(path)) {
        let whole = Vec::from_iter(starts.iter().map(|start| normalise(&join(start, path.trim_start_matches('/')))));
        // A link that climbs out of the repository from its own folder points to the hosting site,
        // so it is not missing.
        let is_missing = |visit: &mut Visit<'_>, (at, path): (usize, &String)| match visit.resolve(path) {
            Err(Barred::Missing) => !visit.is_ignored(path, false) && !visit.is_ignored(path, true),
            Err(Barred::Outside) => at > 0,
            _ => false,
        };
        let is_folder = |visit: &mut Visit<'_>, path: &str| visit.resolve(path).is_ok_and(|place| place.is_folder);
        let first = path.trim_start_matches("./").split('/').next().unwrap_or_default();
        // `internal/db.connect` is a function of a package.
        let is_path = kind != "path"
            || (starts.iter().any(|start| is_folder(visit, &join(start, first)))
                && !whole.iter().any(|it| {
                    is_folder(visit, &join(parent(it), file_name(it).split('.').next().unwrap_or(".")))
                        && !file_name(it).starts_with('.')
                }));
        if is_path
            && whole.iter().enumerate().all(|each| is_missing(visit, each))
            && !(kind == "path" && known.has_one_like(&path))
        {
            report.add(
                Finding::BrokenReference,
                Warning,
                file,
                line(at) + 1,
                format!("the {kind} {path} leads to nothing"),
                "correct it, or remove it",
            );
        }
    }
}

fn has_ending(path: &str) -> bool {
    let is_ending = |it: &str| {
        it.len() <= 10
            && it.starts_with(|c: char| c.is_ascii_lowercase())
            && it.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
    };
    file_name(path).rsplit_once('.').is_some_and(|(_, ending)| is_ending(ending))
}

fn is_placeholder(path: &str) -> bool {
    let is_stand_in = |name: &str| {
        let stem = name.split('.').next().unwrap_or_default();
        let first_word = stem.split(['-', '_']).next().unwrap_or_default();
        let is_prefixed =
            |prefix: &str| stem.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(char::is_uppercase));
        let last_word = stem.rsplit(['-', '_']).next().unwrap_or_default().to_lowercase();
        let has_filler =
            ["NNN", "XX", "YY", "X.Y", "MODULE", "NAME"].iter().any(|it| name.contains(it)) || stem.ends_with("Name");
        has_filler
            || (stem.contains(['-', '_']) && ["name", "title", "description", "module"].contains(&last_word.as_str()))
            || PLACEHOLDERS.contains(&first_word.to_lowercase().as_str())
            || ["My", "Your", "Some", "Example", "New"].into_iter().any(is_prefixed)
    };
    path.contains(['*', '?', '{', '}', '<', '>', '$', '%', '[', '|', '…'])
        || path.contains("...")
        || path.split('/').any(is_stand_in)
}

/// The file that a link names, if it names one of the repository.
fn linked(target: &str) -> Option<String> {
    let (is_cursors, target) = target.strip_prefix("mdc:").map_or((false, target), |rest| (true, rest));
    let path = percent_decode_str(target.split(['#', '?']).next()?).decode_utf8().ok()?.replace('\\', "/");
    let is_site =
        path.contains([':', '@']) || path.starts_with("//") || path.starts_with("www.") || path.starts_with('~');
    let is_domain = [".com", ".org", ".io", ".dev", ".net"]
        .iter()
        .any(|it| path.split('/').next().is_some_and(|first| first.ends_with(it)));
    // `/docs/start` is probably a web page, and a bare word such as `url` is a placeholder.
    let is_file = has_ending(&path) || is_cursors || (path.contains('/') && !path.starts_with('/'));
    (is_file && !is_site && !is_domain && !path.is_empty()).then_some(path)
}

/// Returns the path in a code span. Text with no extension or final slash may be a branch, module
/// or route, and is skipped.
fn spanned(code: &str) -> Option<String> {
    let path = code.split([':', '#']).next()?;
    let first = path.split_once('/')?.0;
    let is_other =
        code.contains(char::is_whitespace) || code.contains("://") || path.contains(['(', '=', '@', ',', '\\']);
    (!is_other
        && !matches!(first, "" | "." | ".." | "~")
        && !MEDIA_TYPES.contains(&first)
        && (has_ending(path) || path.ends_with('/')))
    .then(|| path.into())
}
