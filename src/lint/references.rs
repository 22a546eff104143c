//! Finds imports, links and paths in a rule that lead to nothing. A false alarm costs more than a miss, so anything
//! that may be an example, another kind of name, or build output is skipped.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::path::Path;

use super::finding::Finding;
use super::report::Severity::Warning;
use super::report::{Diagnostic, Report};
use super::scripts::{Scripts, commands};
use crate::project::repository::Repository;
use crate::repo::git_dir::GitDir;
use crate::repo::tree::{Barred, Visit};
use crate::rules::formats::is_in_skill;
use crate::rules::imports::at_words;
use crate::text::markdown::{Mention, linked_file, mentions};
use crate::text::paths::{below, climbs, down_to, file_name, has_ending, join, normalise, parent};

const MAX_LOOKED_AT: usize = 4096;
/// They go on one command line.
const MAX_ASKED: usize = 100;
/// Of the packages in which a path may be an ignored one.
const MAX_PLACES: usize = 32;
/// Before a link on its line, these make it an example.
const LINK_HEDGES: [&str; 5] = ["example:", "for example", "e.g", "such as", "like this"];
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
    scripts: OnceCell<Scripts>,
    /// Paths whose first folder is missing too. Each may be another kind of name, unless git once had it.
    doubtful: RefCell<Vec<(Vec<String>, Diagnostic)>>,
}

impl<'a> Known<'a> {
    pub(crate) fn of(repository: &'a Repository) -> Self {
        Self { repository, reversed: OnceCell::new(), scripts: OnceCell::new(), doubtful: RefCell::default() }
    }

    /// Asks git once, since each question is a walk of the whole history.
    pub(crate) fn report_moved(self, report: &mut Report) {
        let doubtful = Vec::from_iter(self.doubtful.take().into_iter().take(MAX_ASKED));
        let Some(git_dir) = GitDir::of(&self.repository.tree.top).filter(|_| !doubtful.is_empty()) else { return };
        let held = git_dir.once_held(&Vec::from_iter(doubtful.iter().flat_map(|(paths, _)| paths).map(String::as_str)));
        let held = BTreeSet::from_iter(held.iter().flat_map(|path| down_to(path)));
        report.0.extend(
            doubtful.into_iter().filter(|(paths, _)| paths.iter().any(|it| held.contains(it.as_str()))).map(|it| it.1),
        );
    }

    /// Whether the path may mean a file of some package: one that is there, or one that git ignores there.
    fn has_one_like(&self, visit: &mut Visit<'_>, path: &str) -> bool {
        let is_ignored_in = |folder: &str| {
            let rest = below(path.trim_end_matches('/'), folder).unwrap_or_default();
            let mut places = self.ending_like(folder).map(|found| join(&found, rest));
            places.any(|place| would_be_ignored(visit, &place))
        };
        self.ending_like(path).next().is_some() || down_to(path).skip(1).any(is_ignored_in)
    }

    /// The files and folders whose paths end like this one. `src/app.js` may be an import of `src/app.ts`.
    fn ending_like(&self, path: &str) -> impl Iterator<Item = String> {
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
        let found =
            self.reversed.get_or_init(all).range(wanted.clone()..).take_while(move |it| it.starts_with(&wanted));
        found.take(MAX_PLACES).map(|it| it.chars().rev().skip(1).collect())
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
    let is_example = |at: usize| {
        let before = text[text.floor_char_boundary(at.saturating_sub(200))..at].rsplit('\n').next().unwrap_or_default();
        LINK_HEDGES.iter().any(|hedge| before.to_lowercase().replace('*', "").contains(hedge))
    };
    // A skill's commands are often for another project.
    for (at, program, name) in commands(text)
        .into_iter()
        .filter(|_| !is_in_skill(&file.to_string_lossy().replace('\\', "/")))
        .take(MAX_LOOKED_AT)
    {
        if !is_hedged(at)
            && !is_placeholder(&name)
            && known.scripts.get_or_init(|| Scripts::of(known.repository)).lack(program, &name)
        {
            let message = format!("`{program} {name}` names nothing that this repository defines");
            report.add(Finding::BrokenReference, Warning, file, line(at) + 1, message, "correct it, or remove it");
        }
    }
    let imports = at_words(text).into_iter().filter(|it| it.is_alone && it.is_surely_a_file());
    let imports = imports.filter_map(|it| {
        Some((it.at, "import", Some(it.path()).filter(|path| has_ending(path) && !path.starts_with(['/', '~']))?))
    });
    let mentioned = mentions(text).into_iter().filter_map(|(at, mention)| match mention {
        Mention::Link(target) => Some((at, "link", linked_file(&target).filter(|_| !is_example(at))?)),
        Mention::Code(code) => Some((at, "path", spanned(&code).filter(|_| !is_hedged(at))?)),
    });
    for (at, kind, path) in imports.chain(mentioned).take(MAX_LOOKED_AT).filter(|(.., path)| !is_placeholder(path)) {
        let whole = Vec::from_iter(starts.iter().map(|start| normalise(&join(start, path.trim_start_matches('/')))));
        // A link that climbs out of the repository from its own folder points to the hosting site,
        // so it is not missing.
        let is_missing = |visit: &mut Visit<'_>, (at, path): (usize, &String)| match visit.resolve(path) {
            Err(Barred::Missing) => !would_be_ignored(visit, path) && !visit.holds_ignored(path),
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
        if whole.iter().enumerate().all(|each| is_missing(visit, each))
            && !(kind == "path" && known.has_one_like(visit, &path))
        {
            let (id, message) = (Finding::BrokenReference.id(), format!("the {kind} {path} leads to nothing"));
            let finding = Diagnostic::new(id, Warning, file, line(at) + 1, message, "correct it, or remove it".into());
            match is_path {
                true => drop(report.0.insert(finding)),
                false => known
                    .doubtful
                    .borrow_mut()
                    .push((BTreeSet::from_iter(whole).into_iter().filter(|it| !climbs(it)).collect(), finding)),
            }
        }
    }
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

/// For a path that is not there, and so may be a file or a folder.
fn would_be_ignored(visit: &mut Visit<'_>, path: &str) -> bool {
    visit.is_ignored(path, false) || visit.is_ignored(path, true)
}
