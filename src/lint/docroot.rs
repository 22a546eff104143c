//! The user's own documents, templates, skills and profiles.

use std::path::{Path, PathBuf};

use super::damage;
use super::finding::Finding;
use super::report::Report;
use super::report::Severity::{Error, Warning};
use super::rules::Globs;
use crate::content::actions::skills;
use crate::content::source::cache::CachePolicy;
use crate::content::source::document::{Document, is_template};
use crate::content::source::instruction::{Declared, Disposition};
use crate::content::source::library::{Entry, MAX_DOCUMENT_BYTES};
use crate::content::source::matching::all_files;
use crate::content::source::profiles;
use crate::content::template::Node;
use crate::content::view::forms;
use crate::content::view::render::{Page, PartialRole, Variables, find_include};
use crate::content::view::select::is_served;
use crate::os;
use crate::project::failure::Failure;
use crate::project::open::Project;
use crate::project::team::folder::PACKS;
use crate::rules::conditions::Conditions;
use crate::rules::globs;
use crate::text::paths::is_below;
use crate::text::problem::Problem;

/// Checks the docroot, and returns its documents' globs, which are later matched against the repository.
pub(crate) fn check(opened: &Project<'_>, report: &mut Report) -> Result<Vec<Globs>, Failure> {
    let scene = &opened.scene(opened)?;
    let docroot = scene.library.layers().first().cloned().unwrap_or_default();
    let (found, project) = (all_files(scene.library, ""), &opened.settings()?.entry);
    let profile_problems = profiles::files(scene.library)?
        .into_iter()
        .filter_map(|entry| profiles::Profile::read(scene.library, &entry).err());
    for problem in found.problems.into_iter().chain(skills::discover(scene).1).chain(profile_problems) {
        report.problem(Finding::BadDocument, Error, &docroot.join(&problem.path), &problem);
    }
    let mut all_globs = Vec::new();
    for entry in found.files.iter().map(|file| &file.entry).filter(|entry| !entry.path.starts_with('.')) {
        let Some(file) = entry.disk_path() else { continue };
        let category = project.categories.values().find(|category| is_below(&entry.path, &category.dir));
        let document = match scene.library.read(entry) {
            Ok(document) => document,
            // An image beside the documents does no harm until a pattern matches it.
            Err(problem) => {
                report.problem(
                    Finding::BadDocument,
                    if is_template(&entry.path) || entry.path.ends_with(".md") { Error } else { Warning },
                    file,
                    &problem,
                );
                continue;
            }
        };
        front_matter(&document, file, report);
        if let Err((key, reason)) = Conditions::of(&document.front) {
            report.reason(Finding::BadFrontMatter, Error, file, document.line_of(key), &reason);
        }
        let is_own =
            entry.is_guests() && !file.to_string_lossy().replace('\\', "/").contains(PACKS) && is_served(&entry.path);
        if is_own && category.is_none() {
            let folder = entry.path.split_once('/').map_or("a folder", |(folder, _)| folder);
            let fix = format!(
                "move it into a category's folder, such as context/, or add a category for {folder} to the project file"
            );
            report.add(
                Finding::UnservedDocument,
                Warning,
                file,
                1,
                "it lies in no category's folder, so it is never served",
                fix,
            );
        }
        if entry.is_guests() {
            damage::in_text(&os::read_text(file, MAX_DOCUMENT_BYTES).unwrap_or_default(), file, report);
        }
        if is_template(&entry.path) {
            template(scene, entry, &document, category.map(|category| category.dir.as_str()), report);
        }
        match globs::of(document.get("globs"), "") {
            Ok(globs) => all_globs.extend(
                category.filter(|_| !file.to_string_lossy().replace('\\', "/").contains(PACKS)).map(|_| Globs {
                    file: PathBuf::from(file),
                    line: document.line_of("globs"),
                    globs,
                }),
            ),
            Err(reason) => report.add(
                Finding::BadFrontMatter,
                Error,
                file,
                document.line_of("globs"),
                reason,
                "write them as in `globs: [\"src/**/*.rs\"]`",
            ),
        }
    }
    Ok(all_globs)
}

fn front_matter(document: &Document, file: &Path, report: &mut Report) {
    if let Some(error) = &document.front_error {
        report.add(
            Finding::BadFrontMatter,
            Error,
            file,
            error.line,
            format!("the front matter is not valid YAML, and is ignored: {}", error.reason),
            "put quotes around values that hold `:`, `*` or `{`",
        );
    }
    if document.declared_type() == Declared::Unknown {
        report.add(
            Finding::BadFrontMatter,
            Warning,
            file,
            document.line_of("type"),
            "its `type` is unknown",
            format!("use one of {}", Disposition::NAMES.join(", ")),
        );
    }
    if !matches!(document.text("cache"), "" | "none" | "no-cache")
        && CachePolicy::parse(document.text("cache")).is_none()
    {
        report.add(
            Finding::BadFrontMatter,
            Warning,
            file,
            document.line_of("cache"),
            "its `cache` is not understood, so it is not cached",
            "use long, medium or short, and public or private",
        );
    }
}

fn template(
    scene: &crate::content::view::scene::Scene<'_>,
    entry: &Entry,
    document: &Document,
    category_dir: Option<&str>,
    report: &mut Report,
) {
    let file = entry.disk_path().unwrap_or(Path::new(""));
    let template = match document.template() {
        Ok(template) => template,
        Err(error) => {
            return report.add(
                Finding::BadTemplate,
                Error,
                file,
                error.line.unwrap_or(1),
                format!("the template is broken: {}", error.reason),
                "close each {{tag}} and {{#section}}",
            );
        }
    };
    // A partial uses the partials of the page that includes it.
    if entry.name().starts_with('_') && !entry.path.starts_with("_system/") {
        return;
    }
    // Includes start from the category's folder, which may be another project's.
    let top = entry.path.split('/').next().unwrap_or_default();
    let bases = category_dir.map_or(vec![entry.folder(), top], |dir| vec![dir]);
    let mut declared = document.list("policies");
    for include in document.list("includes") {
        let tries: Vec<Result<_, Problem>> =
            bases.iter().map(|base| find_include(scene.library, base, &include)).collect();
        declared.push(
            include
                .rsplit('/')
                .next()
                .and_then(|name| name.split('.').next())
                .unwrap_or_default()
                .trim_start_matches('_')
                .into(),
        );
        if let (Some(Err(problem)), true) = (tries.first(), tries.iter().all(Result::is_err)) {
            report.add(
                Finding::BadTemplate,
                Error,
                file,
                document.line_of("includes"),
                format!("the partial `{include}` is missing: {problem}"),
                format!("create {}.mustache, or correct `includes`", problem.path),
            );
        }
    }
    for (name, line) in
        partials(&template.0).into_iter().filter(|(name, _)| !declared.iter().any(|known| known == name))
    {
        report.add(
            Finding::BadTemplate,
            Error,
            file,
            line,
            format!("the partial `{name}` is not declared, so it gives nothing"),
            format!("add `includes: [{name}]` to the front matter"),
        );
    }
    let page = Page { path: &entry.path, document, base: entry.folder(), role: PartialRole::Action };
    if let Err(problem) = forms::of_page(scene, &page, &Variables::new(), false) {
        report.problem(Finding::BadTemplate, Error, file, &problem);
    }
}

fn partials(nodes: &[Node]) -> Vec<(&str, usize)> {
    let of = |node| match node {
        &Node::Partial { ref name, line, .. } => vec![(name.as_str(), line)],
        Node::Section { body, .. } => partials(body),
        _ => Vec::new(),
    };
    nodes.iter().flat_map(of).collect()
}
