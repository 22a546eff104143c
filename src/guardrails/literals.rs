//! What a text must hold before a pattern can match in it. Searching for that costs far less than
//! compiling the pattern or parsing the file.

use regex_syntax::hir::{Hir, HirKind};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Literals {
    Word(String),
    /// With nothing in it, every text passes.
    All(Vec<Literals>),
    Any(Vec<Literals>),
}

impl Literals {
    pub(crate) fn are_in(&self, text: &str) -> bool {
        match self {
            Self::Word(word) => memchr::memmem::find(text.as_bytes(), word.as_bytes()).is_some(),
            Self::All(parts) => parts.iter().all(|part| part.are_in(text)),
            Self::Any(parts) => parts.iter().any(|part| part.are_in(text)),
        }
    }

    /// The longest word is tried first, since it is the least likely to be there.
    fn all(parts: impl Iterator<Item = Self>) -> Self {
        let mut parts =
            Vec::from_iter(parts.flat_map(|part| if let Self::All(inner) = part { inner } else { vec![part] }));
        parts.sort_by_key(|part| std::cmp::Reverse(if let Self::Word(word) = part { word.len() } else { 0 }));
        Self::All(parts)
    }

    pub(crate) fn of_regex(regex: &Hir) -> Self {
        match regex.kind() {
            HirKind::Literal(literal) => {
                Self::all(str::from_utf8(&literal.0).map(|word| Self::Word(word.into())).into_iter())
            }
            HirKind::Concat(parts) => Self::all(parts.iter().map(Self::of_regex)),
            HirKind::Alternation(parts) => Self::Any(parts.iter().map(Self::of_regex).collect()),
            HirKind::Capture(group) => Self::of_regex(&group.sub),
            HirKind::Repetition(repeated) if repeated.min > 0 => Self::of_regex(&repeated.sub),
            HirKind::Repetition(_) | HirKind::Empty | HirKind::Class(_) | HirKind::Look(_) => Self::All(Vec::new()),
        }
    }

    /// Of an ast-grep rule object. A pattern's context, and a looser strictness, promise no word.
    pub(crate) fn of_rule(rule: &Value) -> Self {
        let part = |(key, value): (&String, &Value)| match (key.as_str(), value) {
            ("pattern", Value::String(code)) => Some(Self::of_code(code)),
            ("regex", Value::String(regex)) => regex_syntax::parse(regex).ok().as_ref().map(Self::of_regex),
            ("all", Value::Array(rules)) => Some(Self::all(rules.iter().map(Self::of_rule))),
            ("any", Value::Array(rules)) => Some(Self::Any(rules.iter().map(Self::of_rule).collect())),
            ("has" | "inside" | "follows" | "precedes", _) => Some(Self::of_rule(value)),
            _ => None,
        };
        Self::all(rule.as_object().into_iter().flatten().filter_map(part))
    }

    /// The words of a pattern that are no metavariables. Some grammars spell `$` as `µ`.
    fn of_code(code: &str) -> Self {
        let has_comment = ["//", "/*", "# "].iter().any(|mark| code.contains(mark));
        let words = code.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$');
        Self::all(
            words
                .filter(|word| !has_comment && !word.is_empty() && !word.contains(['$', 'µ']))
                .map(|word| Self::Word(word.into())),
        )
    }
}
