//! `contains` and `exists`: what a rule's globs can't say. [RULE-7]

use std::cell::OnceCell;
use std::sync::{Arc, OnceLock};

use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::matcher::Matcher;
use crate::os;
use crate::repo::change::Edit;
use crate::repo::tree::{Barred, Tree};
use crate::text::paths::{MAX_PATTERN_BYTES, climbs, is_absolute, join};
use crate::text::scalar::texts;

pub(crate) const KEYS: [&str; 2] = ["contains", "exists"];
const MAX_EXISTS: usize = 16;
const MAX_COMPILED_BYTES: usize = 4 << 20;
/// A larger file can't be looked at, so its rule is sent.
const MAX_FILE_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Conditions {
    contains: Option<String>,
    exists: Vec<String>,
    /// Its pack's `scope`, from the top.
    #[serde(default)]
    within: Vec<String>,
    #[serde(skip)]
    scope: OnceLock<Arc<Matcher>>,
    /// Compiled on first use: most runs of a hook never reach it.
    #[serde(skip)]
    compiled: OnceLock<Result<Regex, String>>,
}

/// What conditions are held against: one path of a repository.
pub(crate) struct Subject {
    tree: Arc<Tree>,
    /// From the top.
    path: String,
    edit: Edit,
    on_disk: OnceCell<Option<String>>,
    /// The file's text after the edit, where that can be worked out.
    edited: OnceCell<Option<String>>,
}

/// Why conditions hold, or why they don't.
pub(crate) enum Verdict {
    Met(String),
    Unmet(String),
}

/// `^` and `$` go by lines, as in grep.
fn dialect() -> syntax::Config {
    syntax::Config::new().multi_line(true).crlf(true)
}

impl Conditions {
    pub(crate) fn are_in(keys: &Map<String, Value>) -> bool {
        KEYS.iter().any(|key| keys.contains_key(*key))
    }

    /// The error has the key that is wrong.
    pub(crate) fn of(keys: &Map<String, Value>) -> Result<Self, (&'static str, String)> {
        let list = |key: &'static str| {
            let items = texts(keys.get(key).unwrap_or(&Value::Null));
            let fits = |items: &Vec<String>| items.iter().all(|it| (1..=MAX_PATTERN_BYTES).contains(&it.len()));
            items.filter(|items| items.len() <= MAX_EXISTS && fits(items)).ok_or((
                key,
                format!("its `{key}` can't be used; give up to {MAX_EXISTS} texts of 1 to {MAX_PATTERN_BYTES} bytes"),
            ))
        };
        let (patterns, exists) = (list("contains")?, list("exists")?);
        // YAML takes `#[test]` for a comment, and `"\b"` for a backspace.
        if keys.get("contains") == Some(&Value::Null)
            || patterns.iter().any(|it| it.contains(|c: char| c.is_control() && c != '\t' && c != '\n'))
        {
            return Err((
                "contains",
                "YAML does not read its `contains` as it is written; put it in 'single quotes'".into(),
            ));
        }
        let is_range = |item: &String| matches!(item.as_bytes(), [_, b'-', _, ..] if item.len().is_multiple_of(3));
        let patterns =
            if keys.get("contains").is_some_and(Value::is_array) && patterns.len() == 1 && is_range(&patterns[0]) {
                vec![format!("[{}]", patterns[0])]
            } else {
                patterns
            };
        let exists = Vec::from_iter(exists.iter().flat_map(|paths| paths.split(", ")).map(String::from));
        if patterns.iter().any(|pattern| syntax::parse_with(pattern, &dialect()).is_err()) {
            let fix = "put `\\` before a plain bracket, and use no look-around or back-reference";
            return Err(("contains", format!("its `contains` is not a regular expression; {fix}")));
        }
        if let Some(path) = exists.iter().find(|path| is_absolute(path) || climbs(path) || path.contains('*')) {
            return Err((
                "exists",
                format!("its `exists` is `{path}`; give a plain path from the root, without `..` or `*`"),
            ));
        }
        let exists = exists.iter().map(|path| path.replace('\\', "/")).collect();
        let apart = |pattern: &String| {
            if patterns.len() > 1 && pattern.contains("(?") { format!("(?:{pattern})") } else { pattern.clone() }
        };
        Ok(Self {
            contains: (!patterns.is_empty()).then(|| Vec::from_iter(patterns.iter().map(apart)).join("|")),
            exists,
            ..Self::default()
        })
    }

    pub(crate) fn confine(&mut self, globs: &[String]) {
        self.within = globs.into();
    }

    /// Matching is linear in the text: the engine has no backtracking without a bound.
    pub(crate) fn compile(&self) -> Option<&Result<Regex, String>> {
        let build = |pattern: &str| {
            let limits = Regex::config().nfa_size_limit(Some(MAX_COMPILED_BYTES));
            let built = Regex::builder().configure(limits).syntax(dialect()).build(pattern);
            built.map_err(|_| "its `contains` is too large, and so always holds; use smaller repetitions".into())
        };
        self.contains.as_deref().map(|pattern| self.compiled.get_or_init(|| build(pattern)))
    }

    /// `exists` looks in a rule file's own package, `start`, and at the top; for a document, in the root. What can't be
    /// looked at counts as met, since a rule too many does less harm than one too few.
    pub(crate) fn judge(&self, subject: Option<&Subject>, start: Option<&str>) -> Verdict {
        if let Some(Subject { path, tree, .. }) = subject.filter(|_| !self.within.is_empty()) {
            let scope = self.scope.get_or_init(|| Matcher::of_sound([(0, &self.within)]).into());
            if !scope.takes(path, !path.is_empty() && tree.top.join(path).is_dir()) {
                return Verdict::Unmet(format!("its pack's scope is {}", self.within.join(", ")));
            }
        }
        let Some(subject) = subject.filter(|_| self.contains.is_some() || !self.exists.is_empty()) else {
            return Verdict::Met(String::new());
        };
        let (mut reasons, starts) =
            (String::new(), start.map_or(vec![subject.tree.base.as_str()], |start| vec![start, ""]));
        for path in &self.exists {
            match starts.iter().any(|start| subject.tree.visit().resolve(&join(start, path)).is_ok()) {
                true => reasons += &format!(", and {path} exists"),
                false => return Verdict::Unmet(format!("{path} does not exist")),
            }
        }
        if let Some((pattern, Ok(regex))) = self.contains.as_ref().zip(self.compile()) {
            if subject.edit.written().iter().any(|text| !text.is_empty() && regex.is_match(*text)) {
                reasons += &format!(", and the new text contains /{pattern}/");
            } else {
                match subject.new_text() {
                    None => reasons += ", and the file is too large to search, or git ignores it",
                    Some(text) if !text.is_empty() && regex.is_match(text) => {
                        reasons += &format!(", and the file contains /{pattern}/")
                    }
                    Some(_) => return Verdict::Unmet(format!("the file does not contain /{pattern}/")),
                }
            }
        }
        Verdict::Met(reasons)
    }
}

impl Subject {
    pub(crate) fn new(tree: Arc<Tree>, path: String, edit: Edit) -> Self {
        Self { tree, path, edit, on_disk: OnceCell::new(), edited: OnceCell::new() }
    }

    /// The file as it will be, or else as it is.
    fn new_text(&self) -> Option<&str> {
        self.edited.get_or_init(|| self.edit.apply(|| self.text()).map(String::from)).as_deref().or_else(|| self.text())
    }

    /// Empty for a folder or a new file. `None` for one that is too large, or that git ignores.
    fn text(&self) -> Option<&str> {
        let read = || {
            let place = match self.tree.visit().admit(&self.path) {
                Ok(place) => place,
                Err(Barred::Ignored) => return None,
                Err(_) => return Some(String::new()),
            };
            match os::read_lossy(&self.tree.top.join(place.real), MAX_FILE_BYTES) {
                Err(error) if error.kind() == std::io::ErrorKind::FileTooLarge => None,
                read => Some(read.unwrap_or_default()),
            }
        };
        self.on_disk.get_or_init(read).as_deref()
    }
}
