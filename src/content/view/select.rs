//! From an expression to the text that an agent gets.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::json;

use super::format::{self, ContentPart};
use super::render::{Page, PartialRole, Rendered, Variables, note_rivals, render};
use super::scene::Scene;
use crate::content::error::ContentError;
use crate::content::source::cache::CachePolicy;
use crate::content::source::document::{Document, Origin, is_template, with_plain_extensions, without_template_suffix};
use crate::content::source::expression::{Search, check_pattern, resolve_marking};
use crate::content::source::instruction::{self, Declared, Disposition};
use crate::content::source::matching::{PatternMatcher, Underscores, search};
use crate::store::project::{Category, ProjectEntry};
use crate::text::paths::{join, normalise};
use crate::text::problem::{Problem, ProblemKind};

const DEFAULT_DOCUMENT_LIMIT: usize = 100;
/// This bounds a result whatever `max-content-limit` allows, since a reply is held in memory several times over.
pub(crate) const MAX_RESULT_BYTES: u64 = 64 << 20;

/// A file or stored document that a search found.
pub(crate) struct Selected<'a> {
    pub category: &'a Category,
    /// The path relative to the category's folder, including any template suffix.
    pub file: String,
    /// The path relative to the docroot.
    pub path: Arc<str>,
    pub document: Arc<Document>,
}

impl Selected<'_> {
    pub(crate) fn name(&self) -> &str {
        without_template_suffix(&self.file)
    }
}

#[derive(Default)]
pub(crate) struct Selection<'a> {
    pub documents: Vec<Selected<'a>>,
    pub problems: Vec<Problem>,
    /// The names of matches past the limit, which were not read.
    pub beyond_limit: Vec<String>,
}

/// Reads what the searches find: each once, grouped by category, and at most `limit`.
pub(crate) fn select<'a>(scene: &Scene<'_>, searches: &[Search<'a>], limit: usize) -> Selection<'a> {
    select_each(scene, &Vec::from_iter(searches.iter().map(|search| (search, false))), limit).0
}

/// As `select`, but a search may be marked as the project file's. Also returns the paths found for
/// the project file. [SHARE-2]
fn select_each<'a>(
    scene: &Scene<'_>,
    searches: &[(&Search<'a>, bool)],
    limit: usize,
) -> (Selection<'a>, HashSet<Arc<str>>) {
    let mut picker = Picker { limit, ..Picker::default() };
    let mut teams = HashSet::new();
    for (search, is_marked) in searches {
        let (before, is_teams) =
            (picker.selection.documents.len(), *is_marked || scene.is_teams_category(&search.category.name));
        scene.as_guest_if(is_teams, |scene| picker.pick(scene, search));
        teams.extend(
            picker.selection.documents[before..].iter().filter(|_| is_teams).map(|selected| selected.path.clone()),
        );
    }
    let position =
        |selected: &Selected<'_>| searches.iter().position(|(it, _)| it.category.name == selected.category.name);
    picker.selection.documents.sort_by_key(position);
    (picker.selection, teams)
}

#[derive(Default)]
struct Picker<'a> {
    selection: Selection<'a>,
    limit: usize,
    paths: HashSet<Arc<str>>,
    real_files: HashSet<std::ffi::OsString>,
}

impl<'a> Picker<'a> {
    fn pick(&mut self, scene: &Scene<'_>, Search { category, patterns }: &Search<'a>) {
        let (limit, Self { selection, paths, real_files, .. }) = (self.limit, self);
        let found = search(scene.library, &category.dir, patterns, Underscores::Skip);
        selection.problems.extend(found.problems);
        for file in found.files.iter().filter(|file| paths.insert(file.entry.path.clone())) {
            if selection.documents.len() >= limit {
                selection.beyond_limit.push(format!("{}/{}", category.name, file.name()));
                continue;
            }
            match scene.library.read(&file.entry) {
                Ok(document) if matches!(&document.origin, Origin::File(real, _) if !real_files.insert(real.as_os_str().to_owned())) =>
                    {}
                Ok(document) => selection.documents.push(Selected {
                    category,
                    file: file.file().into(),
                    path: file.entry.path.clone(),
                    document,
                }),
                Err(problem) => selection.problems.push(problem),
            }
        }
        let stored = scene.stored(&category.name).unwrap_or_else(|error| {
            selection.problems.push(Problem::new(
                ProblemKind::Unreadable,
                &format!("the stored documents of {}", category.name),
                error,
            ));
            Default::default()
        });
        let matchers: Vec<PatternMatcher> = if stored.iter().next().is_none() {
            Vec::new()
        } else {
            patterns.iter().map(|pattern| PatternMatcher::new(pattern)).collect()
        };
        for stored in stored
            .iter()
            .filter(|stored| is_served(&stored.name) && matchers.iter().any(|matcher| matcher.matches(&stored.name)))
        {
            if !paths.insert(format!("stored:{}/{}", category.name, stored.name).into()) {
                continue;
            }
            if selection.documents.len() >= limit {
                selection.beyond_limit.push(format!("{}/{}", category.name, stored.name));
                continue;
            }
            let file = with_plain_extensions(&stored.name);
            let path = join(&normalise(&category.dir), &file).into();
            selection.documents.push(Selected { category, file, path, document: Arc::new(Document::stored(stored)) });
        }
    }
}

pub(crate) fn is_served(name: &str) -> bool {
    !name.split('/').any(|part| part.starts_with('_'))
}

/// The result of reading content, or of running a command or skill.
#[derive(Clone, Debug, Default)]
pub(crate) struct SelectedContent {
    pub text: String,
    pub disposition: Option<Disposition>,
    pub instruction: Option<String>,
    pub cache: Option<CachePolicy>,
    /// This digest changes whenever the content does. It is computed only on request.
    pub fingerprint: String,
    /// Where each document after the first starts in `text`; paging breaks there.
    pub breaks: Vec<usize>,
}

impl SelectedContent {
    pub(crate) fn of(rendered: Rendered, default: Disposition) -> Self {
        let instruction = instruction::merge(&rendered.instructions);
        Self {
            text: rendered.text,
            disposition: rendered.declared.or(default),
            instruction,
            cache: rendered.cache,
            ..Self::default()
        }
    }
}

pub(crate) fn render_selected(
    scene: &Scene<'_>,
    selected: &Selected<'_>,
    call: &mut Variables,
) -> Result<Option<Rendered>, Problem> {
    let Selected { category, path, document, .. } = selected;
    let limit = scene.config.content_limit();
    let too_large =
        || Problem::new(ProblemKind::TooLarge, path, format!("it is larger than max-content-limit ({limit} bytes)"));
    if document.size as u64 > limit {
        return Err(too_large());
    }
    let has_tags = is_template(path) || document.text("instruction").contains("{{");
    if has_tags && call.get("category").is_none_or(|shown| shown["name"] != category.name) {
        call.insert("category".into(), json!(category));
    }
    let page = Page { path, document, base: &category.dir, role: PartialRole::Content };
    let rendered = scene.of_category(&category.name, |scene| render(scene, &page, call))?;
    if rendered.as_ref().is_some_and(|rendered| rendered.text.len() as u64 > limit) {
        Err(too_large())
    } else {
        Ok(rendered)
    }
}

/// A document's name may contain `,`, `+` or `[`. If the expression is exactly such a name, this returns the document's
/// category and a pattern that matches only that document.
fn exact_name<'a>(scene: &Scene<'_>, project: &'a ProjectEntry, expression: &str) -> Option<(&'a Category, String)> {
    let has_signs = |name: &str| name.contains([',', '+', '[']) || name.trim() != name;
    let (category, name) =
        expression.split_once('/').filter(|(_, name)| has_signs(name) && check_pattern(name).is_ok())?;
    let (category, pattern) = (project.categories.get(category)?, glob::Pattern::escape(name));
    let is_there = !select(scene, &[Search { category, patterns: vec![&pattern] }], 1).documents.is_empty();
    is_there.then_some((category, pattern))
}

/// Selects and renders an expression, or returns `None` if nothing matches. One bad document never
/// fails the others. [HOST-5]
pub(crate) fn content(
    scene: &Scene<'_>,
    project: &ProjectEntry,
    expression: &str,
    with_fingerprint: bool,
) -> Result<Option<SelectedContent>, ContentError> {
    let is_teams = |name: &str| scene.library.guests().is_some_and(|guests| guests.selected.collections.contains(name));
    let escaped = exact_name(scene, project, expression);
    let searches = match &escaped {
        Some((category, pattern)) => vec![(Search { category, patterns: vec![pattern] }, false)],
        None => resolve_marking(project, expression, &is_teams)?,
    };
    let searches = Vec::from_iter(searches.iter().map(|(search, is_teams)| (search, *is_teams)));
    let set_limit = scene.config.limit("max-document-limit").map(|limit| usize::try_from(limit).unwrap_or(usize::MAX));
    let limit = set_limit.unwrap_or(DEFAULT_DOCUMENT_LIMIT);
    let (Selection { documents, mut problems, beyond_limit }, teams) = select_each(scene, &searches, limit);
    if let Some(first) = beyond_limit.first() {
        let count = beyond_limit.len();
        let advice = "Ask with a narrower pattern, or raise max-document-limit in config.yaml";
        match set_limit {
            Some(_) => {
                return Err(ContentError::TooLarge(format!(
                    "{} documents match, and the limit is {limit}. {advice}.",
                    limit + count
                )));
            }
            None => scene.notes.left_out(format_args!(
                "{count} more documents, from {first} on: a result has at most {limit}. {advice}"
            )),
        }
    }
    // In `guide/a+typo`, finding `a` must not hide that `typo` matched nothing. [HOST-5]
    let typed = searches.iter().filter(|(search, _)| {
        expression.contains(['+', ',']) && !documents.is_empty() && search.patterns != search.category.patterns
    });
    for (Search { category, patterns }, _) in typed.filter(|_| beyond_limit.is_empty() && problems.is_empty()) {
        for pattern in patterns.iter().filter(|pattern| expression.contains(**pattern)) {
            let matcher = PatternMatcher::new(pattern);
            if !documents.iter().any(|it| {
                matcher.matches(&it.file) || it.category.name != category.name && it.path.starts_with(&category.dir)
            }) {
                scene.notes.add(format!("No document of `{}` matches `{pattern}`.", category.name));
            }
        }
    }
    let is_chosen = |it: &&Selected<'_>| {
        it.category.name == "policies"
            && it.category.patterns.iter().any(|chosen| PatternMatcher::new(chosen).matches(&it.file))
    };
    note_rivals(scene, documents.iter().filter(is_chosen).map(|it| (&*it.path, it.document.clone())));
    let byte_limit = scene.config.content_limit().min(MAX_RESULT_BYTES);
    let too_large = || {
        ContentError::TooLarge(format!(
            "The result would pass {byte_limit} bytes (max-content-limit). Ask with a narrower pattern."
        ))
    };
    let mut all = Rendered { declared: Declared::Nothing, cache: Some(CachePolicy::STATIC), ..Rendered::default() };
    let (mut parts, mut versions, mut call, mut bytes) = (Vec::new(), Vec::new(), Variables::new(), 0);
    for selected in &documents {
        let rendered = scene
            .as_guest_if(teams.contains(&selected.path), |scene| render_selected(scene, selected, &mut call))
            .map_err(|problem| problems.push(problem))
            .ok()
            .flatten();
        versions.extend(with_fingerprint.then(|| version(selected, rendered.as_ref())));
        let Some(rendered) = rendered.filter(|rendered| !rendered.text.is_empty()) else { continue };
        bytes += rendered.text.len() as u64;
        if bytes > byte_limit {
            return Err(too_large());
        }
        all.declared = all.declared.max(rendered.declared);
        all.cache = CachePolicy::combine(all.cache, rendered.cache);
        all.instructions.extend(rendered.instructions);
        parts.push(ContentPart {
            category: selected.category.name.clone(),
            name: selected.name().into(),
            text: rendered.text,
            cache: rendered.cache,
        });
    }
    // A document that failed may be mended at any moment, so a partial result is not cacheable.
    all.cache = all.cache.filter(|_| !parts.is_empty() && problems.is_empty());
    let first_problem = (parts.is_empty() && !problems.is_empty()).then(|| problems.remove(0));
    problems.iter().for_each(|problem| scene.notes.left_out(problem));
    if let Some(problem) = first_problem {
        return Err(problem.into());
    }
    if documents.is_empty() {
        return Ok(None);
    }
    let breaks;
    (all.text, breaks) = format::join(scene.flags().text("content-format"), parts);
    if all.text.len() as u64 > byte_limit {
        return Err(too_large());
    }
    versions.sort();
    let fingerprint = if with_fingerprint {
        format!("{:08x}", crc32fast::hash(versions.join("|").as_bytes()))
    } else {
        String::new()
    };
    Ok(Some(SelectedContent { fingerprint, breaks, ..SelectedContent::of(all, Disposition::UserInformation) }))
}

/// Returns a document's version, for an export's fingerprint. For a plain file or stored document it is what the Python
/// program records. A template also depends on flags and partials, so its rendered text counts too.
fn version(selected: &Selected<'_>, rendered: Option<&Rendered>) -> String {
    let changed = match &selected.document.origin {
        Origin::File(_, mtime) => format!("{:?}", format!("{mtime:.6}").parse::<f64>().unwrap_or(*mtime)),
        Origin::Stored(updated_at) => updated_at.clone(),
        Origin::Builtin => String::new(),
    };
    match rendered {
        Some(_) if !is_template(&selected.file) && !changed.is_empty() => format!("{}:{changed}", selected.file),
        _ => format!(
            "{}:{changed}:{}",
            selected.file,
            crc32fast::hash(rendered.map_or("", |rendered| &rendered.text).as_bytes())
        ),
    }
}
