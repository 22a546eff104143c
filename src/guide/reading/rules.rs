//! A project's rules, as the text of a result.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use crate::content::source::instruction::Disposition;
use crate::content::view::format::join_pieces;
use crate::content::view::select::{Content, MAX_RESULT_BYTES};
use crate::guide::context::shelf::{Catalogue, Shelved};
use crate::guide::context::view::View;
use crate::guide::reply::error_type::ErrorType;
use crate::guide::reply::failure::Failure;
use crate::root::{Form, Root, classify, sha256_u64};
use crate::rules::globs::specificity;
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
    /// Fixed folders, then whether a glob chose it, then that glob's fixed characters.
    rank: (usize, bool, usize),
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

/// What applies to any of the paths, each once, the most specific last. [RULE-4]
pub fn applying<'a>(catalogue: &'a Catalogue, paths: &'a [(String, Vec<Arc<Scope>>)]) -> Vec<Applying<'a>> {
    let mut found: BTreeMap<(bool, &str), Applying<'a>> = BTreeMap::new();
    let mut add = |source: Source<'a>, rank, reason: &dyn Fn() -> String| {
        let key = match source {
            Source::Document(shelved) => (false, &*shelved.path),
            Source::File(rule) => (true, rule.path.as_str()),
        };
        if found.get(&key).is_none_or(|known| known.rank < rank) {
            found.insert(key, Applying { source, reason: reason(), rank });
        }
    };
    for (path, scopes) in paths {
        let documents = catalogue
            .matcher
            .matches(path)
            .into_iter()
            .map(|(at, glob)| (Source::Document(&catalogue.documents[at]), glob));
        let files = scopes.iter().flat_map(|scope| {
            scope.matcher.matches(path).into_iter().map(|(at, glob)| (Source::File(&scope.rules[at]), glob))
        });
        for (source, glob) in documents.chain(files) {
            let (folders, characters) = specificity(glob);
            add(source, (folders, true, characters), &|| format!("{path} matches {glob}"));
        }
        for rule in scopes.iter().flat_map(|scope| &scope.rules).filter(|rule| rule.trigger == Trigger::Folder) {
            let reason = || {
                if rule.folder.is_empty() { "always applies".into() } else { format!("{path} is in {}/", rule.folder) }
            };
            add(Source::File(rule), (rule.folder.split_terminator('/').count(), false, 0), &reason);
        }
    }
    let mut found: Vec<Applying<'a>> = found.into_values().collect();
    found.sort_by_key(|applying| applying.rank);
    found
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

    let mut chosen = if only_names { Vec::new() } else { applying(&catalogue, &paths) };
    for name in names {
        let known =
            || near.iter().chain(&far).flat_map(|scope| &scope.rules).filter(|rule| rule.trigger != Trigger::Off);
        let before = chosen.len();
        chosen.extend(known().filter(|rule| is_named(rule, name)).map(|rule| Applying {
            source: Source::File(rule),
            reason: "asked for by name".into(),
            rank: Default::default(),
        }));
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
    let pieces: Vec<String> = offers.into_iter().chain(sections(view, &chosen)?).collect();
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

/// One section a text. A text that several files hold, link to or import is given once.
fn sections(view: &View<'_>, chosen: &[Applying<'_>]) -> Result<Vec<String>, Failure> {
    let mut texts: Vec<(String, Cow<'_, str>, u64, bool)> = Vec::new();
    for Applying { source, reason, .. } in chosen {
        match source {
            Source::Document(shelved) => texts.extend(shelved.text(view, view).map(|text| {
                let digest = sha256_u64(text.trim().as_bytes());
                (format!("{} (docroot; {reason})", shelved.uri()), text, digest, false)
            })),
            Source::File(rule) => texts.extend(rule.texts.iter().enumerate().map(|(at, text)| {
                let kind = if at == 0 { rule.format.into() } else { format!("imported by {}", rule.path) };
                (format!("{} ({kind}; {reason})", text.path), Cow::from(&text.body), text.digest, at > 0)
            })),
        }
    }
    let own: HashSet<u64> = texts.iter().filter(|(.., imported)| !imported).map(|(_, _, digest, _)| *digest).collect();
    let mut given = HashSet::new();
    // From the end, so that of two copies the more specific stays.
    texts.reverse();
    texts.retain(|(_, text, digest, imported)| {
        !(text.trim().is_empty() || (*imported && own.contains(digest))) && given.insert(*digest)
    });
    if texts.iter().map(|(_, text, ..)| text.len() as u64).sum::<u64>() > MAX_RESULT_BYTES {
        return Err(Failure::of(
            ErrorType::MaxSizeExceeded,
            format!("The rules come to more than {MAX_RESULT_BYTES} bytes; ask for fewer paths."),
        ));
    }
    Ok(texts.iter().rev().map(|(head, text, ..)| format!("--- {head} ---\n{}\n", text.trim_end())).collect())
}

/// The text behind a search hit in a rule file. No other file of the repository can be read so.
pub fn fetch(view: &View<'_>, path: &str) -> Result<Content, Failure> {
    let scopes =
        view.with_shelf(|shelf| Ok(shelf.repository.as_mut().map(|repository| repository.all()).unwrap_or_default()))?;
    let text = scopes.iter().flat_map(|scope| &scope.rules).flat_map(|rule| &rule.texts).find(|text| text.path == path);
    let text = text.ok_or_else(|| Failure::not_found(format!("`{path}` is not one of the project's rule files.")))?;
    Ok(Content { text: text.body.clone(), disposition: Some(Disposition::AgentInstruction), ..Content::default() })
}
