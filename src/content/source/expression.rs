//! Expressions: `name`, `name/pattern+pattern`, and lists of those with commas.

use std::collections::HashSet;

use crate::content::error::ContentError;
use crate::store::project::{Category, ProjectEntry};
use crate::text::paths::{self, MAX_PATTERN_BYTES};
use crate::text::wording::suggest;

pub(crate) const MAX_EXPRESSION_BYTES: usize = 8192;
/// The most patterns that an expression may have once its collections are expanded.
pub(crate) const MAX_PATTERNS: usize = 2048;
const MAX_COLLECTION_DEPTH: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Term<'a> {
    pub name: &'a str,
    pub patterns: Vec<&'a str>,
}

fn parts(text: &str, separator: char) -> impl Iterator<Item = &str> {
    text.split(separator).map(str::trim).filter(|part| !part.is_empty())
}

pub fn parse(expression: &str) -> Vec<Term<'_>> {
    let term = |text| {
        let (name, patterns) = str::split_once(text, '/').unwrap_or((text, ""));
        Term { name: name.trim(), patterns: parts(patterns, '+').collect() }
    };
    parts(expression, ',').map(term).collect()
}

/// The expression with `/pattern` appended to every term.
pub(crate) fn with_pattern(expression: &str, pattern: Option<&str>) -> String {
    match pattern {
        Some(pattern) => parts(expression, ',')
            .take(MAX_PATTERNS)
            .map(|term| format!("{term}/{pattern}"))
            .collect::<Vec<_>>()
            .join(","),
        None => expression.into(),
    }
}

/// Checks that a pattern, or a category's folder, is safe to look up in the docroot. [DOC-3]
pub(crate) fn check_pattern(pattern: &str) -> Result<(), String> {
    let reason = if pattern.len() > MAX_PATTERN_BYTES || pattern.contains(char::is_control) {
        format!("a pattern or folder has at most {MAX_PATTERN_BYTES} bytes, and no control character")
    } else if paths::is_absolute(pattern) || paths::climbs(pattern) {
        format!(
            "`{pattern}` must be relative and without `..`; to serve another folder, link it into the docroot and start the server with --allow-docs"
        )
    } else if pattern.split(['/', '\\']).any(|part| part.starts_with("__") || part.ends_with("__")) {
        format!("no part of `{pattern}` may start or end with `__`")
    } else {
        return Ok(());
    };
    Err(reason)
}

/// One search: a category, and the patterns to look for in it.
#[derive(Debug, PartialEq)]
pub struct Search<'a> {
    pub category: &'a Category,
    pub patterns: Vec<&'a str>,
}

pub fn resolve<'a>(project: &'a ProjectEntry, expression: &'a str) -> Result<Vec<Search<'a>>, ContentError> {
    Ok(resolve_marking(project, expression, &|_| false)?.into_iter().map(|(search, _)| search).collect())
}

/// Resolves an expression, and says for each search whether a collection that `is_marked` led to it.
pub(crate) fn resolve_marking<'a>(
    project: &'a ProjectEntry,
    expression: &'a str,
    is_marked: &dyn Fn(&str) -> bool,
) -> Result<Vec<(Search<'a>, bool)>, ContentError> {
    if expression.len() > MAX_EXPRESSION_BYTES {
        return Err(ContentError::Invalid(format!(
            "An expression has at most {MAX_EXPRESSION_BYTES} bytes; ask for less at once."
        )));
    }
    let terms = parse(expression);
    if terms.is_empty() {
        return Err(ContentError::NotFound(format!("The expression is empty.{}", suggest("", names(project)))));
    }
    let mut resolver =
        Resolver { project, searches: Vec::new(), expanded: HashSet::new(), inside: Vec::new(), patterns: 0 };
    terms.into_iter().try_for_each(|term| resolver.term(term))?;
    Ok(resolver.searches.into_iter().map(|(search, inside)| (search, inside.into_iter().any(is_marked))).collect())
}

pub(crate) fn names(project: &ProjectEntry) -> impl Iterator<Item = &str> {
    project.collections.keys().chain(project.categories.keys()).map(String::as_str)
}

struct Resolver<'a> {
    project: &'a ProjectEntry,
    /// Each search is paired with the collections that led to it.
    searches: Vec<(Search<'a>, Vec<&'a str>)>,
    expanded: HashSet<Term<'a>>,
    /// The collections being expanded, outermost first.
    inside: Vec<&'a str>,
    patterns: usize,
}

impl<'a> Resolver<'a> {
    fn term(&mut self, term: Term<'a>) -> Result<(), ContentError> {
        // A collection may have a member of its own name, which then means the category.
        let is_open = self.inside.contains(&term.name);
        match (self.project.collections.get(term.name).filter(|_| !is_open), self.project.categories.get(term.name)) {
            (Some(_), _) if self.inside.len() == MAX_COLLECTION_DEPTH => Err(ContentError::Invalid(format!(
                "Collections are nested more than {MAX_COLLECTION_DEPTH} deep at `{}`.",
                term.name
            ))),
            (Some(collection), _) => {
                if self.expanded.insert(term.clone()) {
                    self.inside.push(term.name);
                    for member in collection.categories.iter().flat_map(|member| parse(member)) {
                        let patterns = if member.patterns.is_empty() { term.patterns.clone() } else { member.patterns };
                        self.term(Term { name: member.name, patterns })?;
                    }
                    self.inside.pop();
                }
                Ok(())
            }
            (None, Some(category)) => self.category(category, term.patterns),
            (None, None) if is_open => Ok(()),
            (None, None) => {
                let within = self.inside.last().map(|outer| format!(", a member of `{outer}`")).unwrap_or_default();
                Err(ContentError::NotFound(format!(
                    "There is no category or collection `{}`{within}.{}",
                    term.name,
                    suggest(term.name, names(self.project))
                )))
            }
        }
    }

    fn category(&mut self, category: &'a Category, given: Vec<&'a str>) -> Result<(), ContentError> {
        let configured = category.patterns.iter().map(String::as_str);
        given.iter().copied().try_for_each(check_pattern).map_err(ContentError::Invalid)?;
        let patterns: Vec<&str> = match given[..] {
            [] => configured.collect(),
            [topic] if topic.ends_with('/') => configured.filter(|pattern| pattern.starts_with(topic)).collect(),
            _ => given,
        };
        self.patterns += patterns.len();
        if self.patterns > MAX_PATTERNS {
            return Err(ContentError::Invalid(format!(
                "The expression comes to more than {MAX_PATTERNS} patterns; ask for less at once."
            )));
        }
        self.searches.push((Search { category, patterns }, self.inside.clone()));
        Ok(())
    }
}
