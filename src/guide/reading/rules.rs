//! A project's rules, as the text of a result.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use crate::content::source::instruction::Disposition;
use crate::content::view::format::join_pieces;
use crate::content::view::select::{Content, MAX_RESULT_BYTES};
use crate::guide::context::shelf::{Catalogue, Shelved};
use crate::guide::context::view::View;
use crate::guide::reply::error_type::ErrorType;
use crate::guide::reply::failure::Failure;
use crate::root::{Form, Root, classify};
use crate::rules::select::{Candidates, Chosen, Pick, Section, choose, sections};
use crate::rules::{Rule, Scope, Trigger};
use crate::text::wording::suggest;

/// A rule file, or a document that has globs.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    File(&'a Rule),
    Document(&'a Shelved),
}

pub struct Applying<'a> {
    pub source: Source<'a>,
    pub reason: String,
    _private: (),
}

impl Source<'_> {
    pub fn origin(self) -> String {
        match self {
            Self::File(rule) => rule.path.clone(),
            Self::Document(shelved) => shelved.uri(),
        }
    }
}

/// A path as seen from the root, with `/`. [RULE-1]
pub fn inside(root: &Root, path: &str) -> Result<String, Failure> {
    let refuse = |reason: &dyn std::fmt::Display| {
        Failure::argument("paths", format_args!("`{path}`: {reason}; give a path inside the project's root"))
    };
    let form = classify(path).map_err(|error| refuse(&error))?;
    if form == Form::Shorthand && (path == "~" || path.starts_with("~/")) {
        return Err(refuse(&"it starts from a home folder"));
    }
    let joined = root
        .join(&if form == Form::Absolute { path.into() } else { path.replace('\\', "/") })
        .map_err(|error| refuse(&error))?;
    Ok(root.relative(&joined).ok_or_else(|| refuse(&"it is outside"))?.replace('\\', "/"))
}

/// A catalogue's documents, as the engine takes them. Without a view they have no text.
struct Documents<'a>(&'a Catalogue, Option<&'a View<'a>>);

impl Candidates for Documents<'_> {
    fn matches(&self, path: &str) -> Vec<(usize, &str)> {
        self.0.matcher.matches(path)
    }

    fn sort_key(&self, at: usize) -> &str {
        &self.0.documents[at].path
    }

    fn origin(&self, at: usize) -> String {
        self.0.documents[at].uri()
    }

    fn text(&self, at: usize) -> Option<Cow<'_, str>> {
        self.0.documents[at].text(self.1?, self.1?)
    }
}

/// What applies to any of the paths, each once, the most specific last.
pub fn applying<'a>(catalogue: &'a Catalogue, paths: &'a [(String, Vec<Arc<Scope>>)]) -> Vec<Applying<'a>> {
    let source = |pick| match pick {
        Pick::File(rule) => Source::File(rule),
        Pick::Candidate(at) => Source::Document(&catalogue.documents[at]),
    };
    let chosen = choose(&Documents(catalogue, None), paths).into_iter();
    chosen.map(|chosen| Applying { source: source(chosen.pick), reason: chosen.reason, _private: () }).collect()
}

pub fn rules(view: &View<'_>, paths: &[String], names: &[String]) -> Result<Content, Failure> {
    let root = &view.session()?.root;
    let mut paths = paths.iter().map(|path| inside(root, path)).collect::<Result<Vec<_>, _>>()?;
    let only_names = paths.is_empty() && !names.is_empty();
    paths.extend(paths.is_empty().then(String::new));
    let (catalogue, paths, everything) = view.with_shelf(|shelf| {
        let mut above = |path: String| {
            (shelf.repository.as_mut().map(|repository| repository.above(&path)).unwrap_or_default(), path)
        };
        let paths: Vec<_> = paths.into_iter().map(&mut above).map(|(scopes, path)| (path, scopes)).collect();
        let is_near = |name: &String| {
            paths.iter().flat_map(|(_, scopes)| scopes).flat_map(|scope| &scope.rules).any(|rule| is_named(rule, name))
        };
        let everything = shelf
            .repository
            .as_mut()
            .filter(|_| !names.iter().all(is_near))
            .map(|repository| repository.all())
            .unwrap_or_default();
        Ok((shelf.catalogue.clone(), paths, everything))
    })?;
    let mut seen = HashSet::new();
    let mut distinct = |scope: &&Arc<Scope>| seen.insert(Arc::as_ptr(scope));
    let near: Vec<&Arc<Scope>> = paths.iter().flat_map(|(_, scopes)| scopes).filter(&mut distinct).collect();
    let far: Vec<&Arc<Scope>> = everything.iter().filter(&mut distinct).collect();
    catalogue
        .problems
        .iter()
        .chain(near.iter().flat_map(|scope| &scope.problems))
        .for_each(|problem| view.notes.left_out(problem));

    let documents = Documents(&catalogue, Some(view));
    let mut chosen = if only_names { Vec::new() } else { choose(&documents, &paths) };
    for name in names {
        let known =
            || near.iter().chain(&far).flat_map(|scope| &scope.rules).filter(|rule| rule.trigger != Trigger::Off);
        let before = chosen.len();
        chosen.extend(known().filter(|rule| is_named(rule, name)).map(Chosen::by_name));
        if chosen.len() == before {
            return Err(Failure::not_found(format!(
                "There is no rule or skill `{name}`.{}",
                suggest(name, known().map(|rule| rule.name.as_str()))
            )));
        }
    }
    let offered = near.iter().flat_map(|scope| &scope.rules).filter(|rule| {
        rule.trigger == Trigger::OnRequest && !only_names && !names.iter().any(|name| is_named(rule, name))
    });
    let offers: String =
        offered.map(|rule| format!("- {} ({}): {}\n", rule.name, rule.path, rule.description)).collect();
    let offers = (!offers.is_empty())
        .then(|| format!("--- On request: pass these in `names` when they fit the task ---\n{offers}"));
    let pieces: Vec<String> = offers.into_iter().chain(printed(&sections(&documents, &chosen))?).collect();
    let (text, breaks) = if pieces.is_empty() {
        ("No rule applies to these paths.".into(), Vec::new())
    } else {
        join_pieces(&pieces, "\n")
    };
    Ok(Content { text, breaks, disposition: Some(Disposition::AgentInstruction), ..Content::default() })
}

fn is_named(rule: &Rule, name: &str) -> bool {
    rule.name == name || rule.path == name
}

fn printed(sections: &[Section<'_>]) -> Result<Vec<String>, Failure> {
    if sections.iter().map(|section| section.text.len() as u64).sum::<u64>() > MAX_RESULT_BYTES {
        return Err(Failure::of(
            ErrorType::MaxSizeExceeded,
            format!("The rules come to more than {MAX_RESULT_BYTES} bytes; ask for fewer paths."),
        ));
    }
    Ok(sections.iter().map(ToString::to_string).collect())
}

/// The text behind a search hit in a rule file. No other file of the repository can be read so.
pub fn fetch(view: &View<'_>, path: &str) -> Result<Content, Failure> {
    let scopes =
        view.with_shelf(|shelf| Ok(shelf.repository.as_mut().map(|repository| repository.all()).unwrap_or_default()))?;
    let text = scopes.iter().flat_map(|scope| &scope.rules).flat_map(|rule| &rule.texts).find(|text| text.path == path);
    let text = text.ok_or_else(|| Failure::not_found(format!("`{path}` is not one of the project's rule files.")))?;
    Ok(Content { text: text.body.clone(), disposition: Some(Disposition::AgentInstruction), ..Content::default() })
}
