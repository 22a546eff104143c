//! Keeps a project's shelf up to date, for the tools that look at all of its documents.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::content::source::corpus::Corpus;
use crate::content::source::document::{Origin, is_template, without_template_suffix};
use crate::content::source::expression::Search;
use crate::content::source::search::{Hit, Index, Source};
use crate::content::uri::{RULE_FILES, SCHEME, encode_path};
use crate::content::view::render::Variables;
use crate::content::view::scene::{Reader, Scene};
use crate::content::view::select::{Selected, render_selected, select};
use crate::guide::context::shelf::{Catalogue, MadeFrom, Shelf, Shelved};
use crate::guide::context::view::View;
use crate::guide::reply::error_type::ErrorType;
use crate::guide::reply::failure::Failure;
use crate::machine::tasks::Task;
use crate::os::{self, Evidence};
use crate::rules::{Misnamed, Repository, Scope, globs};
use crate::store::documents::Stored;
use crate::store::project::Project;
use crate::text::problem::{Problem, ProblemKind};

pub const MAX_SHELVED_DOCUMENTS: usize = 50_000;

fn are_same<T: ?Sized>(a: &[Arc<T>], b: &[Arc<T>]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| Arc::ptr_eq(a, b))
}

impl Shelved {
    pub fn name(&self) -> String {
        name_of(&self.category, &self.file)
    }

    pub fn uri(&self) -> String {
        uri_of(&self.category, &self.file)
    }

    /// `None` if it is broken, which is noted.
    pub fn text<'a>(&'a self, view: &View<'_>, reader: &dyn Reader) -> Option<Cow<'a, str>> {
        self.text_in(&view.scene_for(reader))
    }

    pub(crate) fn text_in(&self, scene: &Scene<'_>) -> Option<Cow<'_, str>> {
        if !is_template(&self.file) {
            return Some(Cow::Borrowed(&self.document.body));
        }
        let category = scene.project?.categories.get(&self.category)?;
        let selected =
            Selected { category, file: self.file.clone(), path: self.path.clone(), document: self.document.clone() };
        let rendered = render_selected(scene, &selected, &mut Variables::new());
        Some(rendered.inspect_err(|problem| scene.notes.left_out(problem)).ok()??.text.into())
    }
}

fn name_of(category: &str, file: &str) -> String {
    format!("{category}/{}", without_template_suffix(file))
}

pub(crate) fn uri_of(category: &str, file: &str) -> String {
    format!("{SCHEME}{}", encode_path(&name_of(category, file)))
}

impl View<'_> {
    /// Lends the project's shelf, up to date. It has no repository where none may be read.
    pub fn with_shelf<T>(&self, work: impl FnOnce(&mut Shelf) -> Result<T, Failure>) -> Result<T, Failure> {
        self.with_repository(|shelf| {
            self.note_if_unread(shelf);
            if !self.is_current(&shelf.catalogue.made_from) {
                let (catalogue, made_from) = self.make(Catalogue::read)?;
                shelf.catalogue = Arc::new(Catalogue { made_from: Some(made_from), ..catalogue });
            }
            work(shelf)
        })
    }

    /// Lends the shelf with only its repository up to date.
    pub(crate) fn with_repository<T>(&self, work: impl FnOnce(&mut Shelf) -> Result<T, Failure>) -> Result<T, Failure> {
        let (session, shelves) = (self.site()?, &self.caller.tenant.shelves);
        let (root, shelf) = (session.root.as_str(), shelves.of(&session.identity));
        let shelf = &mut *os::lock(&shelf);
        let open = || Repository::around(root, shelves.repository_watcher.clone(), Misnamed::Name);
        // [RULE-2]
        shelf.repository = match self.ledger.may_read_root() {
            true => shelf.repository.take().filter(|known| known.is_still_at(root)).or_else(open),
            false => None,
        };
        shelf.repository.iter_mut().for_each(Repository::refresh);
        shelves.docroot_watcher.catch_up();
        work(shelf)
    }

    pub(crate) fn note_if_unread(&self, shelf: &Shelf) {
        if shelf.repository.is_none() {
            self.notes.add("Only the docroot was used: this server can't read the project's own folder.");
        }
    }

    fn stored(&self, project: &Project) -> Vec<Arc<[Stored]>> {
        let scene = self.scene();
        project.categories.keys().flat_map(|name| scene.stored(name).unwrap_or_default().0).collect()
    }

    pub(crate) fn is_current(&self, made_from: &Option<MadeFrom>) -> bool {
        made_from.as_ref().zip(self.project.as_ref()).is_some_and(|(old, project)| {
            let is_same_project = Arc::ptr_eq(&old.project, project)
                || (old.project.categories == project.categories && old.project.flags == project.flags);
            is_same_project
                && Arc::ptr_eq(&old.library, &self.library)
                && are_same(&old.stored, &self.stored(project))
                && old.evidence.holds(&self.caller.tenant.shelves.docroot_watcher)
        })
    }

    /// Makes something of the project's documents, and tells what from.
    pub(crate) fn make<T>(&self, make: impl FnOnce(&Scene<'_>, &Project) -> T) -> Result<(T, MadeFrom), Failure> {
        let (project, library) = (self.project()?.clone(), self.library.clone());
        let stored = self.stored(&project);
        let (made, evidence) = self.recording(|scene| make(scene, &project));
        Ok((made, MadeFrom { project, library, stored, evidence }))
    }

    /// What is made here is shared, so it is rendered for no one reader.
    fn recording<T>(&self, make: impl FnOnce(&Scene<'_>) -> T) -> (T, Evidence) {
        let reader = IndexReader(self);
        let (made, evidence) = self.library.recording(|library| make(&Scene { library, ..self.scene_for(&reader) }));
        (made, evidence.watched(&self.caller.tenant.shelves.docroot_watcher))
    }

    fn new_index(&self) -> rusqlite::Result<Index> {
        let mut shared = os::lock(&self.caller.tenant.shelves.corpus);
        let corpus = shared.take().map_or_else(|| Corpus::new().map(|corpus| Arc::new(corpus.into())), Ok)?;
        Ok(Index::over(shared.insert(corpus).clone()))
    }
}

impl Shelf {
    pub fn search(&mut self, view: &View<'_>, query: &str, limit: usize) -> Result<(Vec<Hit>, bool), Failure> {
        let failed = |error: rusqlite::Error| Failure::of(ErrorType::Unknown, format!("The search failed: {error}"));
        let scopes = self.repository.as_mut().map(Repository::all).unwrap_or_default();
        self.catalogue
            .problems
            .iter()
            .chain(scopes.iter().flat_map(|scope| scope.left_out()))
            .for_each(|problem| view.notes.left_out(problem));
        let is_current = self.index.is_some()
            && Arc::ptr_eq(&self.indexed.0, &self.catalogue)
            && are_same(&self.indexed.1, &scopes)
            && self.indexed.2.holds(&view.caller.tenant.shelves.docroot_watcher);
        let mut index = self.index.take().map_or_else(|| view.new_index(), Ok).map_err(failed)?;
        if !is_current {
            let (updated, evidence) = view.recording(|scene| index.update(sources(scene, &self.catalogue, &scopes)));
            updated.map_err(failed)?;
            self.indexed = (self.catalogue.clone(), scopes, evidence);
        }
        self.index.insert(index).search(query, limit).map_err(failed)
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
    let documents = catalogue.documents.iter().filter_map(move |shelved| {
        let title = title(&shelved.name(), shelved.document.text("description"));
        Some(Source { uri: shelved.uri(), title, text: shelved.text_in(scene)? })
    });
    let mut seen = HashSet::new();
    let rules = scopes.iter().flat_map(|scope| scope.rules.iter()).filter(|rule| !rule.is_hidden);
    let texts = rules.flat_map(|rule| rule.texts.iter().map(move |text| (rule, text)));
    documents.chain(texts.filter(move |(_, text)| seen.insert(text.digest)).map(move |(rule, text)| Source {
        uri: format!("{SCHEME}{RULE_FILES}/{}", encode_path(&text.path)),
        title: title(&text.path, &rule.description),
        text: Cow::Borrowed(&text.body),
    }))
}

impl Catalogue {
    /// Every document in the categories' folders. Of the built-in library, which covers every
    /// language, only what the project's patterns select.
    fn read(scene: &Scene<'_>, project: &Project) -> Self {
        let chosen = project
            .categories
            .values()
            .map(|category| Search { category, patterns: category.patterns.iter().map(String::as_str).collect() });
        let has_builtin =
            |search: &Search<'_>| scene.library.builtin_folder(search.category.dir.trim_end_matches('/')).is_some();
        let chosen = select(scene, &Vec::from_iter(chosen.filter(has_builtin)), MAX_SHELVED_DOCUMENTS).documents;
        let chosen: HashSet<&str> = chosen.iter().map(|selected| &*selected.path).collect();
        let everything =
            Vec::from_iter(project.categories.values().map(|category| Search { category, patterns: vec!["**"] }));
        let found = select(scene, &everything, MAX_SHELVED_DOCUMENTS);
        let (mut problems, mut documents) = (found.problems, Vec::new());
        problems.extend(found.beyond_limit.first().map(|first| {
            Problem::new(
                ProblemKind::TooLarge,
                first,
                format!("it and all after it are past {MAX_SHELVED_DOCUMENTS} documents"),
            )
        }));
        for Selected { category, file, path, document } in found.documents {
            if document.is_allowed_by(&project.flags) && (document.origin != Origin::Builtin || chosen.contains(&*path))
            {
                let globs = globs_of(&document.front, document.line_of("globs"), &path, &mut problems);
                documents.push(Shelved { category: category.name.clone(), file, path, document, globs });
            }
        }
        let matcher = globs::Matcher::of_sound(documents.iter().map(|shelved| &shelved.globs).enumerate());
        Self { documents, matcher, problems, made_from: None }
    }
}

/// A document's globs. What is wrong with them goes to `problems`.
pub(crate) fn globs_of(
    front: &Map<String, Value>,
    line: usize,
    path: &str,
    problems: &mut Vec<Problem>,
) -> Vec<String> {
    let mut faults = Vec::new();
    let globs = globs::sound(front.get("globs").unwrap_or(&Value::Null), "", &mut faults);
    faults.extend(globs.clone().err());
    let problem = |reason| Problem { line: Some(line), ..Problem::new(ProblemKind::Unreadable, path, reason) };
    problems.extend(faults.into_iter().map(problem));
    globs.unwrap_or_default()
}

/// Renders for the index, which no one reader owns.
struct IndexReader<'a>(&'a View<'a>);

impl Reader for IndexReader<'_> {
    fn client(&self) -> (&str, &str) {
        ("", "")
    }

    fn protocol(&self) -> &'static str {
        ""
    }

    fn root(&self) -> Option<&str> {
        self.0.root()
    }

    fn prompt_name(&self) -> &str {
        self.0.prompt_name()
    }

    fn tool_prefix(&self) -> &str {
        self.0.tool_prefix()
    }

    fn has_tool(&self, name: &str) -> bool {
        self.0.has_tool(name)
    }

    fn task_data(&self, _: Task) -> Value {
        Value::Null
    }

    fn running_tasks(&self) -> Vec<Task> {
        Vec::new()
    }
}
