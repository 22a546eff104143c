//! The regular expression of `text` and `needs`.

use std::cell::OnceCell;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::literals::Literals;

const MAX_COMPILED_BYTES: usize = 16 << 20;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct TextPattern {
    pub source: String,
    pub literals: Literals,
    #[serde(skip)]
    compiled: OnceCell<Result<Regex, regex::Error>>,
}

impl TextPattern {
    pub(crate) fn new(source: &str) -> Result<Self, String> {
        // YAML takes `"\b"` for a backspace.
        if source.contains(|c: char| c.is_control() && c != '\t' && c != '\n') {
            return Err("YAML does not read it as it is written; put it in 'single quotes'".into());
        }
        let parsed = regex_syntax::ParserBuilder::new().multi_line(true).nest_limit(32).build().parse(source).map_err(|error| {
            let cause = error.to_string().rsplit("error: ").next().unwrap_or_default().replace(';', ",");
            format!("it is not a regular expression ({cause}); put `\\` before a plain bracket, and use no look-around or back-reference")
        })?;
        let pattern = Self { source: source.into(), literals: Literals::of_regex(&parsed), compiled: OnceCell::new() };
        match pattern.regex() {
            Err(reason) => Err(format!("{reason}; repeat less, or write [a-z0-9_] for \\w")),
            Ok(regex) if regex.is_match("") => {
                Err("it matches an empty text, and so every file; make it need a character".into())
            }
            Ok(_) => Ok(pattern),
        }
    }

    /// `^` and `$` go by lines, as in grep.
    pub(crate) fn regex(&self) -> Result<&Regex, String> {
        let compile = || RegexBuilder::new(&self.source).multi_line(true).size_limit(MAX_COMPILED_BYTES).build();
        self.compiled.get_or_init(compile).as_ref().map_err(|_| "the regular expression is too large".into())
    }

    pub(crate) fn is_in(&self, text: &str) -> bool {
        self.literals.are_in(text) && self.regex().is_ok_and(|regex| regex.is_match(text))
    }
}
