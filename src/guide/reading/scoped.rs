//! The docroot's documents that have globs, as candidates for the engine.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use super::shelf::{MAX_SHELVED_DOCUMENTS, globs_of, uri_of};
use crate::content::source::document::{Document, with_plain_extensions};
use crate::content::source::fronts::{Front, Fronts, front_of};
use crate::content::source::matching::{Underscores, search};
use crate::content::view::scene::Scene;
use crate::content::view::select::is_served;
use crate::guide::context::shelf::{Held, Scoped, ScopedDocument, Shelf, Shelved};
use crate::guide::context::view::View;
use crate::guide::reply::failure::Failure;
use crate::os;
use crate::rules::conditions::Conditions;
use crate::rules::globs::Matcher;
use crate::rules::select::Candidates;
use crate::store::project::{Category, Project};
use crate::text::paths::{join, normalise};
use crate::text::problem::{Problem, ProblemKind};

impl View<'_> {
    /// The shelf's documents with globs, up to date.
    pub(crate) fn documents_on(&self, shelf: &mut Shelf) -> Result<Documents<'_>, Failure> {
        if !self.is_current(&shelf.scoped.made_from) {
            let mut fronts = os::lock(&self.caller.tenant.shelves.fronts);
            let (scoped, made_from) = self.make(|scene, project| Scoped::find(scene, project, &mut fronts))?;
            fronts.save();
            shelf.scoped = Arc::new(Scoped { made_from: Some(made_from), ..scoped });
        }
        Ok(Documents { scoped: shelf.scoped.clone(), view: self })
    }
}

impl Scoped {
    /// In every category's folder, whatever its patterns. No built-in document has globs.
    fn find(scene: &Scene<'_>, project: &Project, fronts: &mut Fronts) -> Self {
        let (mut scoped, mut seen) = (Self::default(), HashSet::new());
        for category in project.categories.values() {
            scene.of_category(&category.name, |scene| scoped.find_in(scene, project, category, fronts, &mut seen));
        }
        Self { matcher: Matcher::of_sound(scoped.documents.iter().map(|it| &it.globs).enumerate()), ..scoped }
    }

    fn find_in(
        &mut self,
        scene: &Scene<'_>,
        project: &Project,
        category: &Category,
        fronts: &mut Fronts,
        seen: &mut HashSet<Arc<str>>,
    ) {
        let found = search(scene.library, &category.dir, &["**"], Underscores::Skip);
        self.problems.extend(found.problems);
        for file in found.files.iter().filter(|file| file.entry.disk_path().is_some()) {
            let path = &file.entry.path;
            if seen.len() == MAX_SHELVED_DOCUMENTS {
                let reason = format!("it and all after it are past {MAX_SHELVED_DOCUMENTS} documents");
                self.problems.push(Problem::new(ProblemKind::TooLarge, path, reason));
                break;
            }
            match seen.insert(path.clone()).then(|| fronts.get(scene.library, &file.entry)) {
                Some(Ok(Some(front))) => {
                    self.add(project, category, file.file(), &front, Held::File(file.entry.clone()))
                }
                Some(Err(problem)) => self.problems.push(problem),
                Some(Ok(None)) | None => {}
            }
        }
        let stored = scene.stored(&category.name).unwrap_or_else(|error| {
            let whose = format!("the stored documents of {}", category.name);
            self.problems.push(Problem::new(ProblemKind::Unreadable, &whose, error));
            Default::default()
        });
        for stored in stored.iter().filter(|stored| is_served(&stored.name)) {
            let document = Document::stored(stored);
            if let Some(front) = front_of(&document) {
                self.add(
                    project,
                    category,
                    &with_plain_extensions(&stored.name),
                    &front,
                    Held::Stored(document.into()),
                );
            }
        }
    }

    fn add(&mut self, project: &Project, category: &Category, file: &str, (keys, line): &Front, held: Held) {
        let mut required = keys.iter().filter_map(|(key, wanted)| Some((key.strip_prefix("requires-")?, wanted)));
        if required.all(|(flag, wanted)| project.flags.meets(flag, wanted)) {
            let path = join(&normalise(&category.dir), file);
            let conditions = match Conditions::of(keys) {
                Ok(conditions) => conditions,
                Err((_, reason)) => return self.problems.push(Problem::new(ProblemKind::Unreadable, &path, reason)),
            };
            let has_globs = keys.get("globs").is_some_and(|globs| !globs.is_null());
            let globs = if has_globs { globs_of(keys, *line, &path, &mut self.problems) } else { vec!["**".into()] };
            let (category, file, path) = (category.name.clone(), file.into(), path.into());
            self.documents.extend((!globs.is_empty()).then(|| ScopedDocument {
                category,
                file,
                path,
                held,
                conditions,
                globs,
            }));
        }
    }
}

pub(crate) struct Documents<'a> {
    pub scoped: Arc<Scoped>,
    view: &'a View<'a>,
}

impl Candidates for Documents<'_> {
    fn matcher(&self) -> &Matcher {
        &self.scoped.matcher
    }

    fn sort_key(&self, at: usize) -> &str {
        &self.scoped.documents[at].path
    }

    fn origin(&self, at: usize) -> String {
        uri_of(&self.scoped.documents[at].category, &self.scoped.documents[at].file)
    }

    fn conditions(&self, at: usize) -> Option<&Conditions> {
        Some(&self.scoped.documents[at].conditions)
    }

    fn text(&self, at: usize) -> Option<Cow<'_, str>> {
        let ScopedDocument { category, file, path, held, .. } = &self.scoped.documents[at];
        let document = match held {
            Held::File(entry) => self.view.library.read(entry).inspect_err(|it| self.view.notes.left_out(it)).ok()?,
            Held::Stored(document) => document.clone(),
        };
        let shelved =
            Shelved { category: category.clone(), file: file.clone(), path: path.clone(), document, globs: Vec::new() };
        Some(shelved.text_in(&self.view.scene())?.into_owned().into())
    }
}
