//! The documents that are rules: those with `globs` or a condition, a language's page, and `start-content`.

use std::collections::HashSet;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::failure::Failure;
use super::made_from::MadeFrom;
use super::team::folder::PACKS;
use super::team::folder::Team;
use crate::content::source::document::{Document, Origin, is_template, with_plain_extensions, without_template_suffix};
use crate::content::source::expression::Search;
use crate::content::source::fronts::{Front, Fronts, front_of};
use crate::content::source::library::{BUILTIN, Entry};
use crate::content::source::matching::{Underscores, search};
use crate::content::uri::{SCHEME, encode_path};
use crate::content::view::render::Variables;
use crate::content::view::scene::Scene;
use crate::content::view::select::{self, Selected, is_served, render_selected};
use crate::rules::conditions::Conditions;
use crate::rules::globs;
use crate::rules::select::{Candidate, Candidates, Whose};
use crate::store::project::{Category, ProjectEntry};
use crate::text::paths::{join, normalise, parent};
use crate::text::problem::{Problem, ProblemKind};

pub(crate) const MAX_DOCUMENTS: usize = 50_000;

#[derive(Default)]
pub(crate) struct DocumentRules {
    pub candidates: Candidates,
    /// One for each candidate.
    pub texts: Vec<TextSource>,
    pub problems: Vec<Problem>,
    /// What is wrong with the settings, to tell a model at its start.
    pub trouble: Option<String>,
    /// The flag `hook-hold` is off. It is kept here so that a hook need not read the settings for it.
    pub never_holds: bool,
    pub made_from: Option<MadeFrom>,
}

/// Where a rule's text is. It is read only when the rule applies.
pub(crate) enum TextSource {
    File(CategoryFile, Entry),
    Parsed(CategoryFile, Arc<Document>),
    /// An expression, and whether the project file gave it.
    Content(String, bool),
    /// Rendered by an earlier hook.
    Saved(Arc<File>, Range<u64>),
}

/// A document's place in one of the project's categories.
#[derive(Clone)]
pub(crate) struct CategoryFile {
    pub category: String,
    /// From the category's folder, with any template suffix.
    pub file: String,
    /// From the docroot.
    pub path: Arc<str>,
}

impl CategoryFile {
    fn of(category: &Category, file: &str) -> Self {
        Self { category: category.name.clone(), file: file.into(), path: join(&normalise(&category.dir), file).into() }
    }

    pub(crate) fn name(&self) -> String {
        format!("{}/{}", self.category, without_template_suffix(&self.file))
    }

    pub(crate) fn uri(&self) -> String {
        format!("{SCHEME}{}", encode_path(&self.name()))
    }

    /// `None` if it is broken, which is noted.
    pub(crate) fn text(&self, document: &Arc<Document>, scene: &Scene<'_>) -> Option<String> {
        if !is_template(&self.file) {
            return Some(document.body.clone());
        }
        let category = scene.project?.categories.get(&self.category)?;
        let selected =
            Selected { category, file: self.file.clone(), path: self.path.clone(), document: document.clone() };
        let rendered = render_selected(scene, &selected, &mut Variables::new());
        Some(rendered.inspect_err(|problem| scene.notes.left_out(problem)).ok()??.text)
    }
}

impl TextSource {
    pub(crate) fn text<'s>(&self, scene: impl FnOnce() -> Option<Scene<'s>>) -> Option<String> {
        match self {
            Self::Saved(file, range) => {
                let (mut file, mut text) = (&**file, String::new());
                file.seek(SeekFrom::Start(range.start)).ok()?;
                file.take(range.end.checked_sub(range.start)?).read_to_string(&mut text).ok()?;
                Some(text)
            }
            _ => self.render(&scene()?),
        }
    }

    pub(crate) fn render(&self, scene: &Scene<'_>) -> Option<String> {
        match self {
            Self::File(named, entry) => {
                named.text(&scene.library.read(entry).inspect_err(|problem| scene.notes.left_out(problem)).ok()?, scene)
            }
            Self::Parsed(named, document) => named.text(document, scene),
            Self::Content(expression, is_teams) => content(scene, expression, *is_teams).ok(),
            Self::Saved(..) => None,
        }
    }
}

fn content(scene: &Scene<'_>, expression: &str, is_teams: bool) -> Result<String, String> {
    let entry = scene.project.ok_or("")?;
    match scene.as_guest_if(is_teams, |scene| select::content(scene, entry, expression, false)) {
        Ok(Some(content)) => Ok(content.text),
        Ok(None) => Err(format!("No document matches start-content, `{expression}`.")),
        Err(error) => Err(format!("start-content: {}", Failure::from(error).text)),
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

/// A page that replaces a built-in one is for the same files, unless it says otherwise.
fn built_in_endings(path: &str) -> Vec<String> {
    let is_replaced = |file: &&include_dir::File<'_>| {
        file.path()
            .to_str()
            .is_some_and(|it| without_template_suffix(&it.replace('\\', "/")) == without_template_suffix(path))
    };
    let built_in = BUILTIN.get_dir(parent(path)).and_then(|folder| folder.files().find(is_replaced)?.contents_utf8());
    let page = Document::parse(built_in.unwrap_or_default(), Origin::Builtin);
    page.list("endings").iter().map(|ending| format!("*{ending}")).collect()
}

fn whose(path: &std::path::Path, is_guests: bool) -> Whose {
    match is_guests {
        true if path.ancestors().any(|folder| folder.ends_with(PACKS)) => Whose::Pack,
        true => Whose::Team,
        false => Whose::Person,
    }
}

fn whose_file(entry: &Entry) -> Whose {
    entry.disk_path().map_or(Whose::BuiltIn, |path| whose(path, entry.is_guests()))
}

fn whose_page(page: &Document) -> Whose {
    match &page.origin {
        Origin::File(path, _) => whose(path, page.is_guests),
        Origin::Builtin => Whose::BuiltIn,
        Origin::Stored(_) => Whose::Person,
    }
}

impl DocumentRules {
    pub(crate) fn text<'s>(&self, at: usize, scene: impl FnOnce() -> Option<Scene<'s>>) -> Option<String> {
        self.texts.get(at)?.text(scene)
    }

    /// `lead` is the way to the project's root from where paths start.
    pub(crate) fn find(
        scene: &Scene<'_>,
        entry: &ProjectEntry,
        own_entry: &ProjectEntry,
        is_start_teams: bool,
        lead: &str,
        team: Option<&Team>,
        fronts: &mut Fronts,
    ) -> Self {
        let (mut found, mut seen) =
            (Self { never_holds: *entry.flags.get("hook-hold") == false, ..Self::default() }, HashSet::new());
        if let Some(expression) = entry.flags.get("start-content").as_str() {
            let (uri, source) =
                (format!("{SCHEME}{expression}"), TextSource::Content(expression.into(), is_start_teams));
            let whose = if is_start_teams { Whose::Team } else { Whose::Person };
            match content(scene, expression, is_start_teams) {
                Ok(_) => found.add(uri, "", vec!["**".into()], Conditions::default(), (source, whose)),
                Err(trouble) => found.trouble = Some(trouble),
            }
        }
        for category in entry.categories.values() {
            scene.of_category(&category.name, |scene| found.add_scoped(scene, entry, category, fronts, &mut seen));
            // The person's own rules apply under a project file too. Their own settings say where those lie, or a
            // repository could reach any folder of the docroot by naming it. [SHARE-2]
            if let Some(own) = own_entry.categories.get(&category.name).filter(|it| scene.is_teams_category(&it.name)) {
                found.add_scoped(scene, entry, own, fronts, &mut seen);
            }
            found.add_stored(scene, entry, category);
        }
        found.add_language_pages(scene, entry);
        let mut list = std::mem::take(&mut found.candidates.list);
        for glob in list.iter_mut().flat_map(|candidate| &mut candidate.globs).filter(|glob| *glob != "**") {
            *glob = globs::under(lead, glob);
        }
        for (candidate, text) in list.iter_mut().zip(&found.texts) {
            let file = match text {
                TextSource::File(_, entry) => entry.disk_path(),
                TextSource::Parsed(_, page) => {
                    if let Origin::File(path, _) = &page.origin {
                        Some(path.as_path())
                    } else {
                        None
                    }
                }
                _ => None,
            };
            let Some((team, file)) = team.zip(file) else { continue };
            if let Some((pack, _)) = team.packs.iter().find(|(_, folder)| file.starts_with(team.tree.top.join(folder)))
            {
                candidate.conditions.confine(&team.scope_of(pack));
            }
        }
        Self { candidates: Candidates::new(list), ..found }
    }

    fn add(
        &mut self,
        origin: String,
        sort_key: &str,
        globs: Vec<String>,
        conditions: Conditions,
        (text, whose): (TextSource, Whose),
    ) {
        if !globs.is_empty() {
            self.candidates.list.push(Candidate { origin, sort_key: sort_key.into(), whose, globs, conditions });
            self.texts.push(text);
        }
    }

    /// A language's page goes with the files that have one of its endings.
    fn add_language_pages(&mut self, scene: &Scene<'_>, entry: &ProjectEntry) {
        let categories = entry.categories.values().filter(|category| category.dir == "lang/");
        let searches = categories
            .map(|category| Search { category, patterns: category.patterns.iter().map(String::as_str).collect() });
        for page in select::select(scene, &Vec::from_iter(searches), MAX_DOCUMENTS).documents {
            if page.document.is_allowed_by(&entry.flags) {
                let mut endings =
                    Vec::from_iter(page.document.list("endings").iter().map(|ending| format!("*{ending}")));
                if !page.document.front.contains_key("endings") && front_of(&page.document).is_none() {
                    endings = built_in_endings(&page.path);
                }
                let (endings, whose) = (Value::from(endings), whose_page(&page.document));
                let globs = globs::sound(&endings, "", &mut Vec::new()).unwrap_or_default();
                let named = CategoryFile { category: page.category.name.clone(), file: page.file, path: page.path };
                let (uri, sort_key) = (named.uri(), format!("{} by its endings", named.path));
                self.add(
                    uri,
                    &sort_key,
                    globs,
                    Conditions::default(),
                    (TextSource::Parsed(named, page.document), whose),
                );
            }
        }
    }

    /// Those with globs or a condition in a category's folder, whatever its patterns. No built-in document has any.
    fn add_scoped(
        &mut self,
        scene: &Scene<'_>,
        entry: &ProjectEntry,
        category: &Category,
        fronts: &mut Fronts,
        seen: &mut HashSet<Arc<str>>,
    ) {
        let found = search(scene.library, &category.dir, &["**"], Underscores::Skip);
        self.problems.extend(found.problems);
        for file in found.files.iter().filter(|file| file.entry.disk_path().is_some()) {
            let path = &file.entry.path;
            if seen.len() == MAX_DOCUMENTS {
                let reason = format!("it and all after it are past {MAX_DOCUMENTS} documents");
                self.problems.push(Problem::new(ProblemKind::TooLarge, path, reason));
                break;
            }
            match seen.insert(path.clone()).then(|| fronts.get(scene.library, &file.entry)) {
                Some(Ok(Some(front))) => {
                    self.add_by_front(entry, CategoryFile::of(category, file.file()), &front, |named| {
                        (TextSource::File(named, file.entry.clone()), whose_file(&file.entry))
                    })
                }
                Some(Err(problem)) => self.problems.push(problem),
                Some(Ok(None)) | None => {}
            }
        }
    }

    fn add_stored(&mut self, scene: &Scene<'_>, entry: &ProjectEntry, category: &Category) {
        let stored = scene.stored(&category.name).unwrap_or_else(|error| {
            let whose = format!("the stored documents of {}", category.name);
            self.problems.push(Problem::new(ProblemKind::Unreadable, &whose, error));
            Default::default()
        });
        for stored in stored.iter().filter(|stored| is_served(&stored.name)) {
            let document = Document::stored(stored);
            if let Some(front) = front_of(&document) {
                let named = CategoryFile::of(category, &with_plain_extensions(&stored.name));
                self.add_by_front(entry, named, &front, |named| {
                    (TextSource::Parsed(named, document.into()), Whose::Person)
                });
            }
        }
    }

    fn add_by_front(
        &mut self,
        entry: &ProjectEntry,
        named: CategoryFile,
        (keys, line): &Front,
        source: impl FnOnce(CategoryFile) -> (TextSource, Whose),
    ) {
        let mut required = keys.iter().filter_map(|(key, wanted)| Some((key.strip_prefix("requires-")?, wanted)));
        if !required.all(|(flag, wanted)| entry.flags.meets(flag, wanted)) {
            return;
        }
        let path = named.path.clone();
        let conditions = match Conditions::of(keys) {
            Ok(conditions) => conditions,
            Err((_, reason)) => return self.problems.push(Problem::new(ProblemKind::Unreadable, &path, reason)),
        };
        let has_globs = keys.get("globs").is_some_and(|globs| !globs.is_null());
        let globs = if has_globs { globs_of(keys, *line, &path, &mut self.problems) } else { vec!["**".into()] };
        self.add(named.uri(), &path, globs, conditions, source(named));
    }
}
