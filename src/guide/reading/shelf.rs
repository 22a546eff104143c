//! Keeps a project's shelf up to date, for the tools that look at all of its documents.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use crate::content::source::document::{Origin, is_template};
use crate::content::source::expression::Search;
use crate::content::source::library::Library;
use crate::content::source::search::{Hit, Index, Source};
use crate::content::uri::{RULE_FILES, SCHEME, encode_path};
use crate::content::view::render::Variables;
use crate::content::view::scene::Reader;
use crate::content::view::select::{Selected, render_selected, select};
use crate::guide::context::shelf::{Catalogue, MadeFrom, Shelf, Shelved};
use crate::guide::context::view::View;
use crate::guide::reply::error_type::ErrorType;
use crate::guide::reply::failure::Failure;
use crate::machine::tasks::Task;
use crate::os::{self, Watch};
use crate::rules::{Repository, globs};
use crate::store::project::Project;
use crate::text::paths::MAX_FOLDER_DEPTH;
use crate::text::problem::{Problem, ProblemKind};

pub const MAX_SHELVED_DOCUMENTS: usize = 50_000;
/// Past this many projects, a tenant's shelves are dropped and built again as needed.
const MAX_SHELVES: usize = 32;

fn are_same<T: ?Sized>(a: &[Arc<T>], b: &[Arc<T>]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| Arc::ptr_eq(a, b))
}

impl Shelved {
    pub fn name(&self) -> String {
        format!("{}/{}", self.category, crate::content::source::document::without_template_suffix(&self.file))
    }

    pub fn uri(&self) -> String {
        format!("{SCHEME}{}", encode_path(&self.name()))
    }

    /// `None` if it is broken, which is noted.
    pub fn text<'a>(&'a self, view: &View<'_>, reader: &dyn Reader) -> Option<Cow<'a, str>> {
        if !is_template(&self.file) {
            return Some(Cow::Borrowed(&self.document.body));
        }
        let category = view.project.as_ref()?.categories.get(&self.category)?;
        let selected =
            Selected { category, file: self.file.clone(), path: self.path.clone(), document: self.document.clone() };
        let rendered = render_selected(&view.scene_for(reader), &selected, &mut Variables::new());
        Some(rendered.inspect_err(|problem| view.notes.left_out(problem)).ok()??.text.into())
    }
}

impl View<'_> {
    /// Lends the project's shelf, up to date. It has no repository where none may be read.
    pub fn with_shelf<T>(&self, work: impl FnOnce(&mut Shelf) -> Result<T, Failure>) -> Result<T, Failure> {
        let (session, project) = (self.session()?, self.project()?);
        let key = format!("{}-{}", session.identity.name, session.identity.hash);
        let shelf = {
            let mut shelves = os::lock(&self.caller.tenant.shelves.0);
            if shelves.len() >= MAX_SHELVES && !shelves.contains_key(&key) {
                shelves.clear();
            }
            shelves.entry(key).or_default().clone()
        };
        let shelf = &mut *os::lock(&shelf);
        shelf.refresh(self, project)?;
        // [RULE-2]
        shelf.repository = self
            .ledger
            .may_read_root()
            .then(|| {
                shelf
                    .repository
                    .take()
                    .filter(|open| open.root().is_dir())
                    .or_else(|| Repository::open(session.root.as_str()))
            })
            .flatten();
        match &mut shelf.repository {
            Some(repository) => repository.refresh(),
            None => self.notes.add("Only the docroot was used: this server can't read the project's own folder."),
        }
        work(shelf)
    }
}

impl Shelf {
    fn refresh(&mut self, view: &View<'_>, project: &Arc<Project>) -> Result<(), Failure> {
        let stored =
            project.categories.keys().map(|name| view.caller.tenant.documents.list(name).unwrap_or_default()).collect();
        let inputs = MadeFrom { project: project.clone(), library: view.library.clone(), stored };
        let is_current = |old: &MadeFrom| {
            let same_project = Arc::ptr_eq(&old.project, project)
                || (old.project.categories == project.categories && old.project.flags == project.flags);
            same_project && Arc::ptr_eq(&old.library, &inputs.library) && are_same(&old.stored, &inputs.stored)
        };
        if self.watch.is_quiet() && self.catalogue.made_from.as_ref().is_some_and(is_current) {
            return Ok(());
        }
        project.categories.values().for_each(|category| watch_below(&mut self.watch, &view.library, &category.dir, 0));
        self.catalogue = Arc::new(Catalogue { made_from: Some(inputs), ..Catalogue::read(view, project)? });
        Ok(())
    }

    pub fn search(&mut self, view: &View<'_>, query: &str, limit: usize) -> Result<(Vec<Hit>, bool), Failure> {
        let failed = |error: rusqlite::Error| Failure::of(ErrorType::Unknown, format!("The search failed: {error}"));
        let scopes = self.repository.as_mut().map(Repository::all).unwrap_or_default();
        self.catalogue
            .problems
            .iter()
            .chain(scopes.iter().flat_map(|scope| &scope.problems))
            .for_each(|problem| view.notes.left_out(problem));
        let is_current =
            self.index.is_some() && Arc::ptr_eq(&self.indexed.0, &self.catalogue) && are_same(&self.indexed.1, &scopes);
        let mut index = self.index.take().map_or_else(Index::new, Ok).map_err(failed)?;
        if !is_current {
            let title = |name: &str, description: &str| {
                if description.is_empty() { name.into() } else { format!("{name}: {description}") }
            };
            let nobody = IndexReader(view);
            let documents = self.catalogue.documents.iter().filter_map(|shelved| {
                Some(Source {
                    uri: shelved.uri(),
                    title: title(&shelved.name(), shelved.document.text("description")),
                    text: shelved.text(view, &nobody)?,
                })
            });
            let mut seen = HashSet::new();
            let texts = scopes
                .iter()
                .flat_map(|scope| &scope.rules)
                .flat_map(|rule| rule.texts.iter().map(move |text| (rule, text)));
            let rules = texts.filter(|(_, text)| seen.insert(text.digest)).map(|(rule, text)| Source {
                uri: format!("{SCHEME}{RULE_FILES}/{}", encode_path(&text.path)),
                title: title(&text.path, &rule.description),
                text: Cow::Borrowed(&text.body),
            });
            index.update(documents.chain(rules)).map_err(failed)?;
            self.indexed = (self.catalogue.clone(), scopes);
        }
        self.index.insert(index).search(query, limit).map_err(failed)
    }
}

fn watch_below(watch: &mut Watch, library: &Library, folder: &str, depth: usize) {
    library.layers().iter().for_each(|layer| watch.add(&layer.join(folder)));
    let below =
        library.folders(folder).into_iter().filter(|entry| depth < MAX_FOLDER_DEPTH && !entry.links_to_an_ancestor());
    below.for_each(|entry| watch_below(watch, library, &entry.path, depth + 1));
}

impl Catalogue {
    /// Every document in the categories' folders. Of the built-in library, which covers every
    /// language, only what the project's patterns select.
    fn read(view: &View<'_>, project: &Project) -> Result<Self, Failure> {
        let scene = view.scene();
        let chosen = project
            .categories
            .values()
            .map(|category| Search { category, patterns: category.patterns.iter().map(String::as_str).collect() });
        let has_builtin =
            |search: &Search<'_>| view.library.builtin_folder(search.category.dir.trim_end_matches('/')).is_some();
        let chosen = select(&scene, &Vec::from_iter(chosen.filter(has_builtin)), MAX_SHELVED_DOCUMENTS).documents;
        let chosen: HashSet<&str> = chosen.iter().map(|selected| &*selected.path).collect();
        let everything =
            Vec::from_iter(project.categories.values().map(|category| Search { category, patterns: vec!["**"] }));
        let found = select(&scene, &everything, MAX_SHELVED_DOCUMENTS);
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
                let wrong = |reason| {
                    problems.push(Problem {
                        line: Some(document.line_of("globs")),
                        ..Problem::new(ProblemKind::Unreadable, &path, reason)
                    })
                };
                let globs = globs::of(document.get("globs"), "").map_err(wrong).unwrap_or_default();
                documents.push(Shelved { category: category.name.clone(), file, path, document, globs });
            }
        }
        let matcher = globs::Matcher::new(documents.iter().map(|shelved| &shelved.globs).enumerate())
            .map_err(|reason| Failure::of(ErrorType::MaxSizeExceeded, reason))?;
        Ok(Self { documents, matcher, problems, made_from: None })
    }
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
