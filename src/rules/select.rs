//! The engine: paths in, sections out. It knows no Session and no template.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::globs::specificity;
use super::repository::Scope;
use super::rule::{Rule, Trigger};
use crate::root::sha256_u64;

/// Rules that are not the repository's files, such as a docroot's documents. Each has a position.
pub(crate) trait Candidates {
    /// Those that a path selects, each with the glob that does.
    fn matches(&self, path: &str) -> Vec<(usize, &str)>;

    /// Orders candidates that are equally specific.
    fn sort_key(&self, at: usize) -> &str;

    fn origin(&self, at: usize) -> String;

    /// `None` if it has nothing to say to this reader.
    fn text(&self, at: usize) -> Option<Cow<'_, str>>;
}

#[derive(Clone, Copy)]
pub(crate) enum Pick<'a> {
    File(&'a Rule),
    Candidate(usize),
}

pub(crate) struct Chosen<'a> {
    pub pick: Pick<'a>,
    pub reason: String,
    /// Fixed folders, then whether a glob chose it, then that glob's fixed characters.
    rank: (usize, bool, usize),
}

impl<'a> Chosen<'a> {
    pub fn by_name(rule: &'a Rule) -> Self {
        Self { pick: Pick::File(rule), reason: "asked for by name".into(), rank: Default::default() }
    }
}

/// One text, as a model is to read it.
pub(crate) struct Section<'a> {
    /// A path from the root, or a URI.
    pub origin: String,
    /// Its format, or the file that imports it.
    pub kind: String,
    pub reason: String,
    pub text: Cow<'a, str>,
    pub digest: u64,
    is_import: bool,
}

/// What applies to any of the paths, each once, the most specific last. [RULE-4]
pub(crate) fn choose<'a>(candidates: &dyn Candidates, paths: &'a [(String, Vec<Arc<Scope>>)]) -> Vec<Chosen<'a>> {
    let mut found: BTreeMap<(bool, &str), Chosen<'a>> = BTreeMap::new();
    let mut add = |pick: Pick<'a>, rank, reason: &dyn Fn() -> String| {
        let key = match pick {
            Pick::Candidate(at) => (false, candidates.sort_key(at)),
            Pick::File(rule) => (true, rule.path.as_str()),
        };
        if found.get(&key).is_none_or(|known| known.rank < rank) {
            found.insert(key, Chosen { pick, reason: reason(), rank });
        }
    };
    for (path, scopes) in paths {
        let others = candidates.matches(path).into_iter().map(|(at, glob)| (Pick::Candidate(at), glob));
        let files = scopes.iter().flat_map(|scope| {
            scope.matcher.matches(path).into_iter().map(|(at, glob)| (Pick::File(&scope.rules[at]), glob))
        });
        for (pick, glob) in others.chain(files) {
            let (folders, characters) = specificity(glob);
            add(pick, (folders, true, characters), &|| format!("{path} matches {glob}"));
        }
        for rule in scopes.iter().flat_map(|scope| &scope.rules).filter(|rule| rule.trigger == Trigger::Folder) {
            let reason = || {
                if rule.folder.is_empty() { "always applies".into() } else { format!("{path} is in {}/", rule.folder) }
            };
            add(Pick::File(rule), (rule.folder.split_terminator('/').count(), false, 0), &reason);
        }
    }
    let mut found: Vec<Chosen<'a>> = found.into_values().collect();
    found.sort_by_key(|chosen| chosen.rank);
    found
}

/// One section a text. A text that several files hold, link to or import is given once.
pub(crate) fn sections<'a>(candidates: &'a dyn Candidates, chosen: &[Chosen<'a>]) -> Vec<Section<'a>> {
    let mut all = Vec::new();
    for Chosen { pick, reason, .. } in chosen {
        match *pick {
            Pick::Candidate(at) => all.extend(candidates.text(at).map(|text| Section {
                origin: candidates.origin(at),
                kind: "docroot".into(),
                reason: reason.clone(),
                digest: sha256_u64(text.trim().as_bytes()),
                text,
                is_import: false,
            })),
            Pick::File(rule) => all.extend(rule.texts.iter().enumerate().map(|(at, text)| Section {
                origin: text.path.clone(),
                kind: if at == 0 { rule.format.into() } else { format!("imported by {}", rule.path) },
                reason: reason.clone(),
                text: Cow::from(&text.body),
                digest: text.digest,
                is_import: at > 0,
            })),
        }
    }
    let own: HashSet<u64> = all.iter().filter(|section| !section.is_import).map(|section| section.digest).collect();
    let mut given = HashSet::new();
    // From the end, so that of two copies the more specific stays.
    all.reverse();
    all.retain(|section| {
        !(section.text.trim().is_empty() || (section.is_import && own.contains(&section.digest)))
            && given.insert(section.digest)
    });
    all.reverse();
    all
}

impl std::fmt::Display for Section<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        writeln!(f, "--- {} ({}; {}) ---\n{}", self.origin, self.kind, self.reason, self.text.trim_end())
    }
}
