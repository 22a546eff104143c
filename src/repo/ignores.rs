//! One ignore file.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::os::composed;

pub(crate) const MAX_BYTES: u64 = 1 << 20;
/// Compiling a whole file takes longer than a hook may, so the first few paths are each held against
/// only the lines that could match them.
const QUESTIONS_BEFORE_COMPILING: usize = 16;
/// As git does there, which gives both spellings of a name to one file.
const COMPOSES: bool = cfg!(target_os = "macos");

#[derive(Debug)]
pub(crate) struct IgnoreFile {
    /// The error says why it can't be used.
    pub text: Result<String, String>,
    questions: AtomicUsize,
    /// Compiled to heed case, and to ignore it.
    whole: [OnceLock<Option<Gitignore>>; 2],
}

impl IgnoreFile {
    pub(crate) fn new(text: Result<String, String>) -> Self {
        // NULs are UTF-16 without its mark, in which no line would match.
        let is_text =
            |text: String| if text.contains('\0') { Err("it is not text; save it as UTF-8".into()) } else { Ok(text) };
        let text = text.and_then(is_text).map(|text| if COMPOSES { composed(&text).into() } else { text });
        Self { text, questions: AtomicUsize::new(0), whole: Default::default() }
    }

    /// Whether a line spells out a path in this folder.
    pub(crate) fn names_within(&self, folder: &str) -> bool {
        let start = format!("{folder}/");
        self.text.iter().flat_map(|text| text.lines()).any(|line| line.trim_start_matches('/').starts_with(&start))
    }

    /// Whether it ignores a path from its own folder, if it says. One that can't be used ignores
    /// everything, so that it never widens what is read.
    pub(crate) fn verdict(&self, path: &str, is_folder: bool, is_case_blind: bool) -> Option<bool> {
        let Ok(text) = &self.text else { return Some(true) };
        let path = &*if COMPOSES { composed(path) } else { path.into() };
        let judge = |rules: &Option<Gitignore>| match rules.as_ref().map(|rules| rules.matched(path, is_folder)) {
            Some(verdict) => (!verdict.is_none()).then(|| verdict.is_ignore()),
            None => Some(true),
        };
        if self.questions.fetch_add(1, Relaxed) < QUESTIONS_BEFORE_COMPILING {
            judge(&compile(text.lines().filter(|line| could_match(line, path)), is_case_blind))
        } else {
            judge(self.whole[usize::from(is_case_blind)].get_or_init(|| compile(text.lines(), is_case_blind)))
        }
    }
}

/// A match holds whatever the line has before its first class or escape, and after its last.
fn could_match(line: &str, path: &str) -> bool {
    let (line, path) = (line.trim_end().trim_start_matches('!').to_lowercase(), path.to_lowercase());
    let start = line.split(['[', '\\']).next().unwrap_or_default();
    let end = line.rsplit([']', '\\']).next().unwrap_or_default();
    [start, end].iter().flat_map(|part| part.split(['*', '?', '/'])).all(|fixed| path.contains(fixed))
}

fn compile<'a>(lines: impl Iterator<Item = &'a str>, is_case_blind: bool) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(".");
    builder.case_insensitive(is_case_blind).ok()?;
    for line in lines {
        // To git a brace is a character, and a malformed line matches nothing.
        let line = line.replace("\\{", "{").replace("\\}", "}").replace('{', "\\{").replace('}', "\\}");
        let _ = builder.add_line(None, &line);
    }
    builder.build().ok()
}

#[cfg(test)]
#[test]
fn a_file_is_compiled_only_for_many_questions_and_until_then_only_its_likely_lines() {
    let file = IgnoreFile::new(Ok("*.log".into()));
    for asked in 0..=QUESTIONS_BEFORE_COMPILING {
        assert_eq!(file.verdict("a.log", false, false), Some(true));
        assert_eq!(file.whole[0].get().is_some(), asked == QUESTIONS_BEFORE_COMPILING);
    }
    assert!(!could_match("*.log", "a.rs"));
}
