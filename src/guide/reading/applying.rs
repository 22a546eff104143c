//! The engine's choice, for a caller that holds a whole catalogue.

use std::borrow::Cow;
use std::sync::Arc;

use crate::guide::context::shelf::{Catalogue, Shelved};
use crate::rules::globs::Matcher;
use crate::rules::select::{Aim, Candidates, Pick, choose};
use crate::rules::{Rule, Scope};

/// A rule file, or a document that has globs.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    File(&'a Rule),
    Document(&'a Shelved),
}

#[non_exhaustive]
pub struct Applying<'a> {
    pub source: Source<'a>,
    pub reason: String,
}

impl Source<'_> {
    pub fn origin(self) -> String {
        match self {
            Self::File(rule) => rule.path.clone(),
            Self::Document(shelved) => shelved.uri(),
        }
    }
}

impl Candidates for Catalogue {
    fn matcher(&self) -> &Matcher {
        &self.matcher
    }

    fn sort_key(&self, at: usize) -> &str {
        &self.documents[at].path
    }

    fn origin(&self, at: usize) -> String {
        self.documents[at].uri()
    }

    /// Rendering needs a view.
    fn text(&self, _: usize) -> Option<Cow<'_, str>> {
        None
    }
}

/// What applies to any of the paths, each once, the most specific last.
pub fn applying<'a>(catalogue: &'a Catalogue, paths: &'a [(String, Vec<Arc<Scope>>)]) -> Vec<Applying<'a>> {
    let source = |pick| match pick {
        Pick::File(rule, _) => Source::File(rule),
        Pick::Candidate(at) => Source::Document(&catalogue.documents[at]),
    };
    let targets = paths.iter().map(|(path, scopes)| Aim { path, is_folder: false, scopes, subject: None });
    let chosen = choose(catalogue, targets).into_iter();
    chosen.map(|chosen| Applying { source: source(chosen.pick), reason: chosen.reason }).collect()
}
