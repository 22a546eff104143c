//! Which files a category's patterns select.

use glob::Pattern;

use super::document::{with_plain_extensions, without_template_suffix};
use super::library::{Entry, Library};
use crate::text::paths::{MAX_FOLDER_DEPTH, normalise};
use crate::text::problem::{Problem, ProblemKind};

pub(crate) const MAX_VISITED_ENTRIES: usize = 500_000;

#[derive(Debug)]
enum Segment {
    /// `**`
    AnyFolders,
    Name {
        literal_start: String,
        glob: Option<Pattern>,
    },
}

impl Segment {
    fn new(text: &str) -> Self {
        if text == "**" {
            return Self::AnyFolders;
        }
        let mut single_stars = text.to_owned();
        while single_stars.contains("**") {
            single_stars = single_stars.replace("**", "*");
        }
        // An unclosed `[` is just a character.
        let special = text.find(['*', '?', '[']);
        match special.zip(special.and_then(|_| Pattern::new(&single_stars).ok())) {
            Some((at, glob)) => Self::Name { literal_start: text[..at].into(), glob: Some(glob) },
            None => Self::Name { literal_start: text.into(), glob: None },
        }
    }

    fn matches(&self, name: &str) -> bool {
        match self {
            Self::AnyFolders => true,
            Self::Name { glob: Some(glob), .. } => glob.matches(name),
            Self::Name { literal_start, glob: None } => literal_start == name,
        }
    }

    /// `a` also stands for `a.*`.
    fn matches_file(&self, name: &str) -> bool {
        self.matches(name) || name.match_indices('.').any(|(dot, _)| self.matches(&name[..dot]))
    }

    fn literal_start(&self) -> &str {
        if let Self::Name { literal_start, .. } = self { literal_start } else { "" }
    }
}

/// One pattern, cut at its slashes.
#[derive(Debug)]
pub(crate) struct PatternMatcher(Vec<Segment>);

impl PatternMatcher {
    pub(crate) fn new(pattern: &str) -> Self {
        let parts: Vec<&str> = pattern.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        let Some((file, folders)) = parts.split_last() else { return Self(Vec::new()) };
        let mut segments: Vec<Segment> =
            folders.iter().copied().chain([with_plain_extensions(file).as_str()]).map(Segment::new).collect();
        segments.dedup_by(|a, b| matches!((a, b), (Segment::AnyFolders, Segment::AnyFolders)));
        if *file == "**" {
            segments.push(Segment::new("*"));
        }
        Self(segments)
    }

    /// The segments that could match the next name, given those that could match this far.
    fn open(&self, positions: &[usize]) -> Vec<usize> {
        let skips = |at: usize| matches!(self.0.get(at), Some(Segment::AnyFolders)).then_some(at + 1);
        let mut open: Vec<usize> =
            positions.iter().flat_map(|at| [Some(*at), skips(*at)]).flatten().filter(|at| *at < self.0.len()).collect();
        open.sort_unstable();
        open.dedup();
        open
    }

    fn enter(&self, open: &[usize], folder: &str) -> Vec<usize> {
        let next = |at: &usize| match &self.0[*at] {
            Segment::AnyFolders => Some(*at),
            segment => segment.matches(folder).then_some(at + 1),
        };
        self.open(&open.iter().filter_map(next).collect::<Vec<_>>())
    }

    fn accepts(&self, open: &[usize], file: &str) -> bool {
        open.last() == self.0.len().checked_sub(1).as_ref() && self.0.last().is_some_and(|last| last.matches_file(file))
    }

    /// Matches a whole path without walking the disk, as a stored document's name needs.
    pub(crate) fn matches(&self, path: &str) -> bool {
        let (folders, file) = path.rsplit_once('/').unwrap_or(("", path));
        let open = folders
            .split('/')
            .filter(|folder| !folder.is_empty())
            .fold(self.open(&[0]), |open, folder| self.enter(&open, folder));
        self.accepts(&open, &with_plain_extensions(file))
    }
}

/// A file below the folder that was searched.
#[derive(Clone, Debug)]
pub(crate) struct Match {
    pub entry: Entry,
    below: usize,
}

impl Match {
    /// Returns the path relative to the searched folder, including any template suffix.
    pub(crate) fn file(&self) -> &str {
        self.entry.path.get(self.below..).unwrap_or_default()
    }

    pub(crate) fn name(&self) -> &str {
        without_template_suffix(self.file())
    }
}

#[derive(Default)]
pub(crate) struct Found {
    /// The files are in path order, with one for each name: `a.md` hides `a.md.mustache`.
    pub files: Vec<Match>,
    pub problems: Vec<Problem>,
}

/// Whether files and folders that start with `_` are found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Underscores {
    Skip,
    Include,
}

pub(crate) fn search(library: &Library, folder: &str, patterns: &[impl AsRef<str>], underscores: Underscores) -> Found {
    let folder = normalise(folder);
    let below = if folder.is_empty() { 0 } else { folder.trim_end_matches('/').len() + 1 };
    let mut walk = Walk { library, underscores, below, visited: 0, found: Found::default() };
    for pattern in patterns {
        let matcher = PatternMatcher::new(pattern.as_ref());
        walk.folder(&matcher, &folder, &matcher.open(&[0]), 0);
    }
    let mut found = walk.found;
    if found.files.len() > 1 {
        found.files.sort_by(|a, b| a.entry.path.cmp(&b.entry.path));
        let mut names = std::collections::HashSet::new();
        found.files.retain(|file| names.insert(file.name().to_owned()));
    }
    found.problems.dedup();
    found
}

/// Every file below a folder.
pub(crate) fn all_files(library: &Library, folder: &str) -> Found {
    search(library, folder, &["**"], Underscores::Include)
}

struct Walk<'a> {
    library: &'a Library,
    underscores: Underscores,
    below: usize,
    visited: usize,
    found: Found,
}

impl Walk<'_> {
    fn folder(&mut self, matcher: &PatternMatcher, folder: &str, open: &[usize], depth: usize) {
        let (prefix, is_name) = match open {
            _ if self.visited > MAX_VISITED_ENTRIES => return,
            [] => return,
            _ if depth > MAX_FOLDER_DEPTH => {
                return self.cut(folder, format!("it is more than {MAX_FOLDER_DEPTH} folders deep, or a symlink loop"));
            }
            [only] => (matcher.0[*only].literal_start(), matches!(matcher.0[*only], Segment::Name { glob: None, .. })),
            _ => ("", false),
        };
        let entries = match self.library.entries_for(folder, prefix, is_name) {
            Ok(entries) => entries,
            Err(problem) => return self.found.problems.push(problem),
        };
        self.visited += entries.len();
        if self.visited > MAX_VISITED_ENTRIES {
            return self.cut(
                folder,
                format!("the search stopped here after {MAX_VISITED_ENTRIES} entries; narrow the pattern"),
            );
        }
        for entry in entries {
            if self.underscores == Underscores::Skip && entry.name().starts_with('_') {
                continue;
            }
            if !entry.is_folder {
                if matcher.accepts(open, entry.name()) {
                    self.found.files.push(Match { entry, below: self.below });
                }
                continue;
            }
            let inner = matcher.enter(open, entry.name());
            if !inner.is_empty() && entry.links_to_an_ancestor() {
                self.cut(&entry.path, "it is a symlink to a folder above it".into());
            } else {
                self.folder(matcher, &entry.path, &inner, depth + 1);
            }
        }
    }

    fn cut(&mut self, folder: &str, reason: String) {
        self.found.problems.push(Problem::new(ProblemKind::TooLarge, folder, reason));
    }
}
