//! Search over all of a project's documents and rule files.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use super::documents::{CategoryFile, MAX_DOCUMENTS, globs_of};
use super::error_type::ErrorType;
use super::failure::Failure;
use super::open::{Project, are_same};
use super::repository::Repository;
use super::shelf::{Catalogue, Shelf};
use crate::content::source::corpus::Corpus;
use crate::content::source::document::{Origin, is_template};
use crate::content::source::expression::Search;
use crate::content::source::search::{Hit, SearchIndex, Source};
use crate::content::uri::{RULE_FILES, SCHEME, encode_path};
use crate::content::view::scene::Scene;
use crate::content::view::select::{Selected, select};
use crate::os;
use crate::rules::scope::Scope;
use crate::store::project::ProjectEntry;
use crate::text::problem::{Problem, ProblemKind};

fn failed(error: rusqlite::Error) -> Failure {
    Failure::of(ErrorType::Unknown, format!("The search failed: {error}"))
}

impl Project<'_> {
    /// The best hits, and whether there are more.
    pub(crate) fn search(&self, query: &str, limit: usize) -> Result<(Vec<Hit>, bool), Failure> {
        self.with_shelf(|shelf| self.index_on(shelf)?.search(query, limit).map_err(failed))
    }

    /// The shelf's search index, up to date.
    fn index_on<'s>(&self, shelf: &'s mut Shelf) -> Result<&'s mut SearchIndex, Failure> {
        self.note_if_unread(shelf);
        if !self.is_current(&shelf.catalogue.made_from) {
            let (catalogue, made_from) = self.make(catalogue)?;
            shelf.catalogue = Arc::new(Catalogue { made_from: Some(made_from), ..catalogue });
        }
        let scopes = shelf.repository.as_mut().map(Repository::all).unwrap_or_default();
        for problem in shelf.catalogue.problems.iter().chain(scopes.iter().flat_map(|scope| scope.left_out())) {
            self.notes.left_out(problem);
        }
        let is_current = shelf.index.is_some()
            && Arc::ptr_eq(&shelf.indexed.0, &shelf.catalogue)
            && are_same(&shelf.indexed.1, &scopes)
            && shelf.indexed.2.holds(&self.tenant.shelves.docroot_watcher);
        let mut index = shelf.index.take().map_or_else(|| self.new_index(), Ok).map_err(failed)?;
        if !is_current {
            let (updated, evidence) =
                self.recording(|scene| index.update(sources(scene, &shelf.catalogue, &scopes)))?;
            updated.map_err(failed)?;
            shelf.indexed = (shelf.catalogue.clone(), scopes, evidence);
        }
        Ok(shelf.index.insert(index))
    }

    fn new_index(&self) -> rusqlite::Result<SearchIndex> {
        let mut shared = os::lock(&self.tenant.shelves.corpus);
        let corpus = shared.take().map_or_else(|| Corpus::new().map(|corpus| Arc::new(corpus.into())), Ok)?;
        Ok(SearchIndex::over(shared.insert(corpus).clone()))
    }
}

fn sources<'a>(
    scene: &Scene<'_>,
    catalogue: &'a Catalogue,
    scopes: &'a [Arc<Scope>],
) -> impl Iterator<Item = Source<'a>> {
    let title = |name: &str, description: &str| {
        if description.is_empty() { name.into() } else { format!("{name}: {description}") }
    };
    let documents = catalogue.documents.iter().filter_map(move |(named, document)| {
        let text =
            if is_template(&named.file) { named.text(document, scene)?.into() } else { Cow::from(&document.body) };
        Some(Source { uri: named.uri(), title: title(&named.name(), document.text("description")), text })
    });
    let mut seen = HashSet::new();
    let rules = scopes.iter().flat_map(|scope| &scope.rules).filter(|rule| !rule.is_hidden);
    let texts = rules.flat_map(|rule| rule.texts.iter().map(move |text| (rule, text)));
    documents.chain(texts.filter(move |(_, text)| seen.insert(text.digest)).map(move |(rule, text)| Source {
        uri: format!("{SCHEME}{RULE_FILES}/{}", encode_path(&text.path)),
        title: title(&text.path, &rule.description),
        text: Cow::Borrowed(&text.body),
    }))
}

/// Every document in the categories' folders. Of the built-in library, which covers every
/// language, only what the project's patterns select.
fn catalogue(scene: &Scene<'_>, entry: &ProjectEntry) -> Catalogue {
    let chosen = entry
        .categories
        .values()
        .map(|category| Search { category, patterns: category.patterns.iter().map(String::as_str).collect() });
    let has_builtin =
        |search: &Search<'_>| scene.library.builtin_folder(search.category.dir.trim_end_matches('/')).is_some();
    let chosen = select(scene, &Vec::from_iter(chosen.filter(has_builtin)), MAX_DOCUMENTS).documents;
    let chosen: HashSet<&str> = chosen.iter().map(|selected| &*selected.path).collect();
    let everything =
        Vec::from_iter(entry.categories.values().map(|category| Search { category, patterns: vec!["**"] }));
    let found = select(scene, &everything, MAX_DOCUMENTS);
    let (mut problems, mut documents) = (found.problems, Vec::new());
    problems.extend(found.beyond_limit.first().map(|first| {
        Problem::new(ProblemKind::TooLarge, first, format!("it and all after it are past {MAX_DOCUMENTS} documents"))
    }));
    for Selected { category, file, path, document } in found.documents {
        if document.is_allowed_by(&entry.flags) && (document.origin != Origin::Builtin || chosen.contains(&*path)) {
            globs_of(&document.front, document.line_of("globs"), &path, &mut problems);
            documents.push((CategoryFile { category: category.name.clone(), file, path }, document));
        }
    }
    Catalogue { documents, problems, made_from: None }
}
