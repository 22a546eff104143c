//! Renders one document with its partials and policies, and gathers what they declare.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::scene::{NAMES, Scene};
use crate::content::source::cache::CachePolicy;
use crate::content::source::document::{Document, TEMPLATE_SUFFIXES, is_template};
use crate::content::source::instruction::Declared;
use crate::content::source::library::{Entry, Library};
use crate::content::source::matching::{Underscores, search};
use crate::content::template::{self, Inputs, Node, Template, TemplateError};
use crate::text::paths::{depth, join, normalise, parent};
use crate::text::problem::{Problem, ProblemKind};
use crate::text::scalar::is_truthy;

pub(crate) const MAX_INCLUDES: usize = 128;
/// These endings are tried, in order, after a partial's name.
const PARTIAL_ENDINGS: [&str; 10] = [
    "",
    ".md",
    ".mustache",
    ".hbs",
    ".handlebars",
    ".chevron",
    ".md.mustache",
    ".md.hbs",
    ".md.handlebars",
    ".md.chevron",
];

pub(crate) type Variables = Map<String, Value>;

/// The keys of a `json!` object.
pub(crate) fn variables(object: Value) -> Variables {
    if let Value::Object(map) = object { map } else { Map::new() }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PartialRole {
    Content,
    /// A command, or a skill's entry point: it also takes on what its partials declare.
    Action,
    /// A policy inside another document: always a template, and with no policies of its own.
    Policy,
}

pub(crate) struct Page<'a> {
    /// The path is relative to the docroot, and includes any template suffix.
    pub path: &'a str,
    pub document: &'a Document,
    /// The folder that `includes` start from.
    pub base: &'a str,
    pub role: PartialRole,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Rendered {
    pub text: String,
    pub declared: Declared,
    pub cache: Option<CachePolicy>,
    pub instructions: Vec<String>,
    /// The messages of the page's `_error` sections.
    pub errors: Vec<String>,
}

/// A file that `includes` names.
pub(crate) struct Include {
    pub name: String,
    pub path: Arc<str>,
    pub document: Arc<Document>,
}

/// The partial's name and its file, for one entry of `includes`.
pub(crate) fn find_include(library: &Library, base: &str, entry: &str) -> Result<(String, Entry), Problem> {
    let (folder, file) = entry.rsplit_once('/').unwrap_or(("", entry));
    let name = file.split('.').next().unwrap_or_default();
    let name = name.strip_prefix('_').unwrap_or(name);
    let folder = if entry.starts_with('/') { folder.into() } else { join(base, folder) };
    let path = normalise(&join(&folder, &format!("_{name}")));
    let found = library.find(&path, PARTIAL_ENDINGS)?;
    Ok((name.into(), found.ok_or_else(|| Problem::new(ProblemKind::Unreadable, &path, "there is no such partial"))?))
}

/// The page's partials that can be read. The others are noted.
pub(crate) fn includes(scene: &Scene<'_>, page: &Page<'_>) -> Result<Vec<Include>, Problem> {
    let entries = page.document.list("includes");
    if entries.len() + page.document.list("policies").len() > MAX_INCLUDES {
        return Err(Problem::new(
            ProblemKind::TooLarge,
            page.path,
            format!("it declares more than {MAX_INCLUDES} partials"),
        ));
    }
    let read = |entry: &String| {
        let (name, entry) = find_include(scene.library, page.base, entry)?;
        Ok(Include { name, document: scene.library.read(&entry)?, path: entry.path })
    };
    let noted = |problem: &Problem| scene.notes.left_out(format_args!("of {}: {problem}", page.path));
    Ok(entries.iter().filter_map(|entry| read(entry).inspect_err(noted).ok()).collect())
}

fn broken(path: &str, error: &TemplateError) -> Problem {
    Problem { line: error.line, ..Problem::new(ProblemKind::Template, path, &error.reason) }
}

/// Renders a front matter value. It sees the call's variables, but not the file's own keys.
pub(crate) fn render_text(scene: &Scene<'_>, path: &str, text: &str, call: &Variables) -> Result<String, Problem> {
    if !text.contains("{{") {
        return Ok(text.into());
    }
    let in_front_matter = |error: TemplateError| {
        Problem::new(ProblemKind::Template, path, format!("in its front matter, {}", error.reason))
    };
    let template = Template::parse(text, 1).map_err(in_front_matter)?;
    Ok(template::render(&template, &Inputs { locals: &[call], partials: &[], host: scene })
        .map_err(in_front_matter)?
        .text)
}

fn instruction(
    scene: &Scene<'_>,
    path: &str,
    document: &Document,
    call: &Variables,
) -> Result<Option<String>, Problem> {
    match document.text("instruction") {
        "" => Ok(None),
        // What a client stored is a template only if its name says so. [DOC-5]
        text if matches!(document.origin, crate::content::source::document::Origin::Stored(_))
            && !is_template(path) =>
        {
            Ok(Some(text.into()))
        }
        text => render_text(scene, path, text, call).map(Some),
    }
}

/// Runs `work` in the scene that the page may see. A page with a repository's partial gets the restricted scene, since
/// that partial could read the person's data. [SHARE-3]
pub(crate) fn in_scene_of<T>(scene: &Scene<'_>, page: &Page<'_>, work: impl FnOnce(&Scene<'_>) -> T) -> T {
    let is_guests =
        |entry: &String| find_include(scene.library, page.base, entry).is_ok_and(|(_, file)| file.is_guests());
    if scene.library.guests().is_some()
        && !page.document.is_guests
        && page.document.list("includes").iter().take(MAX_INCLUDES).any(is_guests)
    {
        return scene.discreetly(scene.library, work);
    }
    scene.as_guest_if(page.document.is_guests, work)
}

/// `None` if the project's flags hide the page.
pub(crate) fn render(scene: &Scene<'_>, page: &Page<'_>, call: &Variables) -> Result<Option<Rendered>, Problem> {
    in_scene_of(scene, page, |scene| render_page(scene, page, call))
}

fn render_page(scene: &Scene<'_>, page: &Page<'_>, call: &Variables) -> Result<Option<Rendered>, Problem> {
    let Page { path, document, role, .. } = *page;
    if let Some(error) = &document.front_error {
        scene.notes.left_out(format_args!("the front matter of {path}, which is not valid YAML ({error})"));
    }
    if !document.is_allowed_by(scene.flags()) {
        return Ok(None);
    }
    let cache = document.cache(path).map(|policy| if scene.is_tenants { policy.private() } else { policy });
    let mut rendered = Rendered { declared: document.declared_type(), cache, ..Rendered::default() };
    rendered.instructions.extend(instruction(scene, path, document, call)?);
    if is_template(path) || (role == PartialRole::Policy && has_only_our_tags(document, call)) {
        render_template(scene, page, call, &mut rendered)?;
    } else {
        rendered.text.clone_from(&document.body);
    }
    Ok(Some(rendered))
}

/// Whether all of a policy's variables are known. A policy may use variables without a template suffix, but
/// `${{ secrets.TOKEN }}` and `style={{color: red}}` are plain text, and would render as nothing.
fn has_only_our_tags(document: &Document, call: &Variables) -> bool {
    let is_ours = |node: &Node| {
        let Node::Variable { name, .. } = node else { return true };
        let first = name.split('.').next().unwrap_or_default();
        first == "project" || NAMES.contains(&first) || call.contains_key(first) || document.front.contains_key(first)
    };
    document.template().is_ok_and(|template| template.0.iter().all(is_ours))
}

fn render_template(
    scene: &Scene<'_>,
    page: &Page<'_>,
    call: &Variables,
    rendered: &mut Rendered,
) -> Result<(), Problem> {
    let Page { path, document, role, .. } = *page;
    let template = document.template().map_err(|error| broken(path, error))?;
    let includes = includes(scene, page)?;
    let topics = if role == PartialRole::Policy { Vec::new() } else { document.list("policies") };
    let mut policies: Vec<Rendered> =
        topics.iter().map(|topic| scene.of_category("policies", |scene| policy(scene, topic, call))).collect();
    let policy_texts: Vec<Template> =
        policies.iter_mut().map(|policy| Template::literal(std::mem::take(&mut policy.text))).collect();
    let nothing = Template::default();
    let mut partials = Vec::new();
    for include in &includes {
        let template = match include.document.is_allowed_by(scene.flags()) {
            true => include.document.template().map_err(|error| broken(&include.path, error))?,
            false => &nothing,
        };
        partials.push((include.name.as_str(), template));
    }
    partials.extend(topics.iter().map(String::as_str).zip(&policy_texts));

    let file = path.rsplit('/').next().unwrap_or(path);
    let mut fixed = Variables::new();
    fixed.insert(
        "template_name".into(),
        file.rsplit_once('.').map_or(file, |(stem, _)| stem).trim_start_matches('_').into(),
    );
    for key in ["instruction", "description"].into_iter().filter(|key| document.text(key).contains("{{")) {
        fixed.insert(key.into(), render_text(scene, path, document.text(key), call)?.into());
    }
    // In front matter `elicitation` declares forms, but in the body it must give their outcome.
    fixed.extend(call.get("elicitation").map(|outcome| ("elicitation".into(), outcome.clone())));
    if document.front.contains_key("prompt") {
        fixed.insert("prompt".into(), scene.reader.prompt_name().into());
    }
    let inputs = Inputs { locals: &[&fixed, &document.front, call], partials: &partials, host: scene };
    let output = template::render(template, &inputs).map_err(|error| broken(path, &error))?;
    (rendered.text, rendered.errors) = (output.text, output.errors);

    for (position, include) in includes.iter().enumerate() {
        let (used, allowed) = (output.used_partials.contains(&position), include.document.is_allowed_by(scene.flags()));
        if allowed && (used || role == PartialRole::Action) {
            rendered.declared = rendered.declared.max(include.document.declared_type());
        }
        // A flag change can reveal a hidden partial, so a page that uses one is not cacheable.
        if used || (allowed && role == PartialRole::Action && include.document.front.contains_key("cache")) {
            rendered.cache = CachePolicy::combine(rendered.cache, include.document.cache("").filter(|_| allowed));
        }
        if used && allowed && role == PartialRole::Action {
            rendered.instructions.extend(instruction(scene, &include.path, &include.document, call)?);
        }
    }
    for policy in output.used_partials.iter().filter_map(|position| policies.get(position.checked_sub(includes.len())?))
    {
        rendered.declared = rendered.declared.max(policy.declared);
        rendered.cache = CachePolicy::combine(rendered.cache, policy.cache);
        if role == PartialRole::Action {
            rendered.instructions.extend_from_slice(&policy.instructions);
        }
    }
    Ok(())
}

/// The project's choices under one topic, as one text.
fn policy(scene: &Scene<'_>, topic: &str, call: &Variables) -> Rendered {
    let Some(category) = scene.project.and_then(|project| project.categories.get("policies")) else {
        return Rendered::default();
    };
    let prefix = format!("{}/", topic.trim_end_matches('/'));
    let chosen: Vec<&String> = category.patterns.iter().filter(|pattern| pattern.starts_with(&prefix)).collect();
    let found = search(scene.library, &category.dir, &chosen, Underscores::Skip);
    found.problems.iter().for_each(|problem| scene.notes.left_out(problem));
    let mut call = call.clone();
    call.insert("policy_topic".into(), topic.into());
    call.insert("policy_category".into(), category.name.as_str().into());
    let mut parts = Vec::new();
    note_rivals(
        scene,
        found.files.iter().filter_map(|file| Some((&*file.entry.path, scene.library.read(&file.entry).ok()?))),
    );
    for file in &found.files {
        let path = &*file.entry.path;
        call.insert("policy_path".into(), path.into());
        let page = |document: Arc<Document>| {
            render(scene, &Page { path, document: &document, base: &category.dir, role: PartialRole::Policy }, &call)
        };
        parts.extend(
            scene
                .library
                .read(&file.entry)
                .and_then(page)
                .inspect_err(|problem| scene.notes.left_out(problem))
                .ok()
                .flatten(),
        );
    }
    let joined = parts.into_iter().reduce(|mut all, next| {
        all.text = format!("{}\n\n{}", all.text, next.text);
        all.instructions.extend(next.instructions);
        Rendered {
            declared: all.declared.max(next.declared),
            cache: CachePolicy::combine(all.cache, next.cache),
            ..all
        }
    });
    joined.unwrap_or_else(|| {
        let note = render_named(scene, "_system/_missing_policy", PartialRole::Policy, &call)
            .inspect_err(|problem| scene.notes.left_out(problem));
        Rendered { text: note.ok().flatten().map(|note| note.text).unwrap_or_default(), ..Rendered::default() }
    })
}

/// Notes chosen policies that conflict. Policies in one folder answer one question, unless they set `combines`. The
/// Python program's policies lack that key, so its docroots are not checked.
pub(crate) fn note_rivals<'a>(scene: &Scene<'_>, policies: impl Iterator<Item = (&'a str, Arc<Document>)>) {
    let mut answers = BTreeMap::<&str, Vec<&str>>::new();
    let alone =
        policies.filter(|(_, document)| !is_truthy(document.get("combines")) && document.is_allowed_by(scene.flags()));
    alone.filter(|(path, _)| depth(path) > 2).for_each(|(path, _)| answers.entry(parent(path)).or_default().push(path));
    for rivals in answers.values().filter(|rivals| rivals.len() > 1 && scene.library.serves_builtin()) {
        scene.notes.add(format!(
            "These policies answer one question, and all are chosen: {}. Ask the user which to keep.",
            rivals.join(", ")
        ));
    }
}

/// Renders a file that stands on its own, outside any category.
pub(crate) fn render_entry(
    scene: &Scene<'_>,
    entry: &Entry,
    role: PartialRole,
    call: &Variables,
) -> Result<Option<Rendered>, Problem> {
    let document = scene.library.read(entry)?;
    render(scene, &Page { path: &entry.path, document: &document, base: entry.folder(), role }, call)
}

/// Renders one of the server's own templates, named without a suffix. `None` if it is missing or
/// hidden.
pub(crate) fn render_named(
    scene: &Scene<'_>,
    name: &str,
    role: PartialRole,
    call: &Variables,
) -> Result<Option<Rendered>, Problem> {
    match scene.library.find(name, PARTIAL_ENDINGS)? {
        Some(entry) => render_entry(scene, &entry, role, call),
        None => Ok(None),
    }
}

/// The file at `path` as it is, or with a template suffix.
pub(crate) fn find_served(library: &Library, path: &str) -> Result<Option<Entry>, Problem> {
    library.find(path, [""].into_iter().chain(TEMPLATE_SUFFIXES))
}
