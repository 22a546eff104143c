//! Matches a path against many globs. Compiling a glob costs as much as thousands of comparisons, so
//! each is compiled only once a path has its fixed start and end.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use globset::{Glob, GlobBuilder, GlobSet};

use super::pieces::PieceIndex;
use crate::os::composed;
use crate::text::paths::{MAX_PATTERN_BYTES, below, down_to, file_name, parent};

/// Once each glob has been tried so often beyond the first few on a path, an index pays.
const TRIES_PER_GLOB: usize = 16;
const FEW_GLOBS: usize = 8;
const SPECIAL: [char; 7] = ['*', '?', '[', ']', '{', '}', '\\'];

/// A leading `!` is the caller's to mind: such a glob excludes.
pub(crate) fn compile(glob: &str) -> Result<Glob, String> {
    if glob.len() > MAX_PATTERN_BYTES {
        return Err(format!("a glob has at most {MAX_PATTERN_BYTES} bytes"));
    }
    let mut builder = GlobBuilder::new(glob.strip_prefix('!').unwrap_or(glob));
    builder.literal_separator(true).backslash_escape(true).empty_alternates(true);
    builder.build().map_err(|error| format!("the glob `{glob}` is malformed: {}", error.kind()))
}

/// Whether the glob has a reading.
pub(crate) fn check(glob: &str) -> Result<(), String> {
    if glob.len() <= MAX_PATTERN_BYTES && glob.contains(char::is_control) {
        Err(format!("the glob `{}` holds a control character; write `/` between folders", glob.escape_debug()))
    } else if glob.len() <= MAX_PATTERN_BYTES && ["!(", "+(", "?(", "|"].iter().any(|it| glob.contains(it)) {
        Err(format!("the glob `{glob}` is an extended one; write choices as {{a,b}}, and put `!` before a whole glob"))
    } else {
        compile(glob).or_else(|fault| compile(&with_plain_brackets(glob)).or(Err(fault))).map(drop)
    }
}

/// Web frameworks name folders `[id]` and `[[...slug]]`. `[*]` and its like are escapes, and stay.
fn with_plain_brackets(glob: &str) -> String {
    let part = |part: &str| {
        let is_escaped = SPECIAL.iter().any(|c| part.contains(&format!("[{c}]"))) || part.contains('\\');
        match part.find('[') < part.rfind(']') && !is_escaped {
            true => part.replace('[', "\\[").replace(']', "\\]"),
            false => part.into(),
        }
    };
    Vec::from_iter(glob.split('/').map(part)).join("/")
}

#[derive(Debug)]
struct Owned {
    owner: usize,
    written: String,
    readings: OnceLock<GlobSet>,
}

impl Owned {
    fn excludes(&self) -> bool {
        self.written.starts_with('!')
    }

    fn glob(&self) -> &str {
        self.written.strip_prefix('!').unwrap_or(&self.written)
    }

    /// What every match starts with.
    fn start(&self) -> &str {
        self.glob().split(SPECIAL).next().unwrap_or_default()
    }

    /// A last part without a wildcard may name a folder, and then stands for all that is in it.
    fn may_name_a_folder(&self) -> bool {
        !self.glob().rsplit('/').next().unwrap_or_default().contains(['*', '?'])
    }

    /// The fixed text after its last wildcard and slash.
    fn last(&self) -> &str {
        self.glob().rsplit(|c| c == '/' || SPECIAL.contains(&c)).next().unwrap_or_default()
    }

    fn matches(&self, path: &str) -> bool {
        let (start, last) = (self.start(), self.last());
        let has_last = if self.may_name_a_folder() { path.contains(last) } else { path.ends_with(last) };
        if !(has_last && path.starts_with(start)) {
            return false;
        }
        let between = self.glob().get(start.len()..self.glob().len() - last.len());
        let is_whole_tree = (start.is_empty() || start.ends_with('/'))
            && (between == Some("**/*") || (between == Some("**") && last.is_empty()));
        is_whole_tree || (self.has_fixed_pieces(path) && self.readings.get_or_init(|| self.read()).is_match(path))
    }

    /// Whether the path holds each piece of text that stands outside braces and brackets.
    fn has_fixed_pieces(&self, path: &str) -> bool {
        // Escapes and classes hide what a brace means, so the pieces end at the first.
        let plain = self.glob().split(['[', '\\']).next().unwrap_or_default();
        let mut depth = 0_usize;
        plain.split_inclusive(['*', '?', '/', '{', '}']).all(|piece| {
            let holds = depth > 0 || path.contains(piece.trim_end_matches(['*', '?', '/', '{', '}']));
            depth = (depth + usize::from(piece.ends_with('{'))).saturating_sub(usize::from(piece.ends_with('}')));
            holds
        })
    }

    fn read(&self) -> GlobSet {
        let mut readings = vec![self.glob().to_owned(), with_plain_brackets(self.glob())];
        readings.dedup();
        if self.may_name_a_folder() {
            readings.extend(readings.clone().into_iter().map(|glob| glob + "/**"));
        }
        GlobSet::new(readings.iter().flat_map(|glob| compile(glob))).unwrap_or_default()
    }
}

/// Many owners' globs.
#[derive(Debug, Default)]
pub struct Matcher {
    globs: Vec<Owned>,
    /// Positions in `globs`: by fixed folder, then by fixed extension. Either may be empty.
    shelved: HashMap<String, HashMap<String, Vec<usize>>>,
    /// How many globs have been tried by their shelves.
    tried: AtomicUsize,
    /// Globs that start with `**/` share a shelf. Making this costs more than a hook's few paths would save.
    by_piece: OnceLock<Option<PieceIndex>>,
}

fn extension(name: &str) -> &str {
    name.rfind('.').map_or("", |dot| &name[dot..])
}

impl Matcher {
    pub fn new<'a>(owners: impl Iterator<Item = (usize, &'a Vec<String>)>) -> Result<Self, String> {
        let owners = Vec::from_iter(owners);
        owners.iter().flat_map(|(_, globs)| *globs).try_for_each(|glob| check(glob))?;
        Ok(Self::of_sound(owners))
    }

    /// For globs that `globs::sound` gave.
    pub(crate) fn of_sound<'a>(owners: impl IntoIterator<Item = (usize, &'a Vec<String>)>) -> Self {
        let mut matcher = Self::default();
        for (owner, globs) in owners {
            for written in globs {
                let glob = Owned { owner, written: composed(written).into(), readings: OnceLock::new() };
                let ending = if glob.may_name_a_folder() { "" } else { extension(glob.last()) };
                let by_ending = matcher.shelved.entry(parent(glob.start()).into()).or_default();
                by_ending.entry(ending.into()).or_default().push(matcher.globs.len());
                matcher.globs.push(glob);
            }
        }
        matcher
    }

    /// The folders and extensions under which a path's globs are shelved.
    fn shelves(path: &str) -> impl Iterator<Item = (&str, &str)> {
        let ending = Some(extension(file_name(path))).filter(|ending| !ending.is_empty());
        let folders = down_to(parent(path)).take_while(|folder| folder.len() <= MAX_PATTERN_BYTES);
        folders.flat_map(move |folder| [""].into_iter().chain(ending).map(move |ending| (folder, ending)))
    }

    fn hits(&self, path: &str) -> Vec<&Owned> {
        self.positions(path, |_| true).into_iter().map(|at| &self.globs[at]).collect()
    }

    fn positions(&self, path: &str, is_wanted: impl Fn(usize) -> bool) -> Vec<usize> {
        let path = &*composed(path);
        let index = (self.tried.load(Relaxed) > TRIES_PER_GLOB * self.globs.len())
            .then(|| self.by_piece.get_or_init(|| PieceIndex::new(self.globs.iter().map(Owned::glob))).as_ref());
        let mut found = index.flatten().map(|index| index.candidates(path)).unwrap_or_else(|| {
            let shelves = Self::shelves(path).filter_map(|(folder, ending)| self.shelved.get(folder)?.get(ending));
            let shelved = Vec::from_iter(shelves.flatten().copied());
            self.tried.fetch_add(shelved.len().saturating_sub(FEW_GLOBS), Relaxed);
            shelved
        });
        found.sort_unstable();
        found.dedup();
        found.retain(|at| is_wanted(*at) && self.globs[*at].matches(path));
        found
    }

    /// Each owner that the path matches, with its matching globs.
    pub fn matches(&self, path: &str) -> Vec<(usize, &str)> {
        let hits = self.hits(path);
        let excluded = HashSet::<usize>::from_iter(hits.iter().filter(|glob| glob.excludes()).map(|glob| glob.owner));
        let kept = hits.into_iter().filter(|glob| !excluded.contains(&glob.owner));
        kept.map(|glob| (glob.owner, glob.written.as_str())).collect()
    }

    /// Whether any glob matches a file, or is about a folder.
    pub(crate) fn takes(&self, path: &str, is_folder: bool) -> bool {
        !self.matches(path).is_empty() || (is_folder && !self.matches_folder(path).is_empty())
    }

    /// The glob by which this owner excludes the path.
    pub(crate) fn exclusion(&self, owner: usize, path: &str) -> Option<&str> {
        Some(&self.hits(path).into_iter().find(|glob| glob.owner == owner && glob.excludes())?.written)
    }

    /// For a folder: the globs that take all of its files, or that are about it alone.
    pub(crate) fn matches_folder(&self, folder: &str) -> Vec<(usize, &str)> {
        let folder = &*composed(folder);
        let within = self.globs.iter().filter(|glob| !glob.excludes() && below(parent(glob.start()), folder).is_some());
        // No glob can hold this name, so only a wildcard matches it.
        let mut found = self.matches(&format!("{folder}/\u{1}"));
        found.extend(within.map(|glob| (glob.owner, glob.written.as_str())));
        found
    }

    /// The owners that may take some of a folder's files, depending on their names.
    pub(crate) fn may_match_in(&self, folder: &str) -> impl Iterator<Item = usize> {
        let folder = composed(folder);
        let reaches = move |glob: &&Owned| !glob.excludes() && below(&folder, parent(glob.start())).is_some();
        self.globs.iter().filter(reaches).map(|glob| glob.owner)
    }

    /// The globs that none of the paths matches. A glob is tried only until one does.
    pub(crate) fn unmatched(self, paths: impl Iterator<Item = String>) -> Vec<(usize, String)> {
        let mut is_left = vec![true; self.globs.len()];
        for path in paths {
            self.positions(&path, |at| is_left[at]).into_iter().for_each(|at| is_left[at] = false);
        }
        let left = self.globs.iter().zip(is_left).filter_map(|(glob, is_left)| is_left.then_some(glob));
        left.filter(|glob| !glob.excludes()).map(|glob| (glob.owner, glob.written.clone())).collect()
    }
}

/// The shelves and the shortcuts must never change an answer.
#[cfg(test)]
#[test]
fn it_agrees_with_every_reading_compiled() {
    let parts = ["**", "*", "a", "*.rs", "a*", "{a,b.rs}", "[a]", "b.rs", "?"];
    let names = ["a", "b.rs", "[a]", ".rs", "ab"];
    let up_to_three = |parts: &[&str]| {
        let longer = |paths: &[String]| {
            Vec::from_iter(paths.iter().flat_map(|it| parts.iter().map(move |part| format!("{it}/{part}"))))
        };
        let one = Vec::from_iter(parts.iter().map(|part| part.to_string()));
        [longer(&longer(&one)), longer(&one), one].concat()
    };
    for glob in up_to_three(&parts) {
        let matcher = Matcher::of_sound([(0, &vec![glob.clone()])]);
        let (compiled, index) = (matcher.globs[0].read(), PieceIndex::new([glob.as_str()].into_iter()).unwrap());
        for path in up_to_three(&names) {
            assert_eq!(!matcher.matches(&path).is_empty(), compiled.is_match(&path), "{glob} on {path}");
            assert!(!compiled.is_match(&path) || index.candidates(&path).contains(&0), "{glob} on {path}");
        }
    }
}

#[cfg(test)]
#[test]
fn the_index_gives_only_the_globs_whose_piece_a_path_has() {
    let index = PieceIndex::new(["**/*.rs", "**/*.{ts,tsx}", "**/*.py"].into_iter()).unwrap();
    assert_eq!(["a.py", "a.ts", "a.md"].map(|path| index.candidates(path)), [vec![2], vec![1], vec![]]);
}

#[cfg(test)]
#[test]
fn an_accent_matches_whether_or_not_it_is_a_character_of_its_own() {
    let spellings = ["caf\u{e9}", "cafe\u{301}"];
    for (glob, folder) in spellings.iter().flat_map(|glob| spellings.map(|folder| (glob, folder))) {
        let matcher = Matcher::of_sound([(0, &vec![format!("{glob}/*.rs")])]);
        assert!(matcher.matches(&format!("{folder}/a.rs")).len() == 1 && matcher.may_match_in(folder).count() == 1);
        assert_eq!(matcher.unmatched([format!("{folder}/a.rs")].into_iter()), []);
    }
}
