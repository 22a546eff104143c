//! Binding, switching, listing and copying projects.

use std::sync::Arc;

use serde_json::{Value, json};

use super::documents;
use super::tool::{Tool, done, tool};
use crate::content::source::profiles;
use crate::machine::access::Action;
use crate::project::error_type::ErrorType;
use crate::project::failure::Failure;
use crate::root::{MAX_NAME_CHARS, is_name};
use crate::session::request::BindTarget;
use crate::store::config::Config;
use crate::store::project::ProjectEntry;
use crate::text::wording::{count, suggest};
use crate::tools::context::arguments::{Arguments, Kind, Parameter, optional, required};
use crate::tools::context::turn::Turn;
use crate::tools::context::view::View;
use crate::tools::envelope::Outcome;

const VERBOSE: Parameter = optional("verbose", Kind::Boolean, "Settings, not just names");

pub(crate) const TOOLS: &[Tool] = &[
    // The first step is repeated here because some hosts drop the server's instructions. [HOST-3]
    tool(
        "set_project",
        Action::Essential,
        "Call this first, once, with the absolute path of the repository. Pass the session_id that it returns to the other tools. Then call get_content with \"guidelines\".",
        &[required("path", Kind::Text, "Absolute path of the project's root"), VERBOSE],
        set_project,
    )
    .without_project()
    .changing(),
    tool(
        "switch_project",
        Action::Essential,
        "Change project and keep the session_id. Give either name or path.",
        &[optional("name", Kind::Text, "Another configuration for the same root"), optional("path", Kind::Text, "Another root"), VERBOSE],
        switch_project,
    )
    .changing(),
    tool("get_project", Action::Essential, "The project's categories, collections and flags.", &[VERBOSE], get_project).slow(),
    tool("list_projects", Action::Inspect, "All stored projects.", &[VERBOSE], list_projects).without_project(),
    tool(
        "list_project",
        Action::Inspect,
        "One project's whole configuration.",
        &[optional("name", Kind::Text, "Name or key; default: the bound project"), optional("verbose", Kind::Boolean, "Add the resolved flags")],
        list_project,
    ),
    tool(
        "clone_project",
        Action::Write,
        "Copy another project's configuration and stored documents into the bound project.",
        &[
            required("from_project", Kind::Text, "Name or key"),
            optional("merge", Kind::Boolean, "Default true; false replaces everything"),
            optional("force", Kind::Boolean, "Needed to replace what was changed in this project"),
            optional("to_project", Kind::Text, "").hidden(),
        ],
        clone_project,
    )
    .destructive(),
];

fn summary(view: &View<'_>, arguments: &Arguments) -> Result<Value, Failure> {
    let project = view.entry()?;
    let mut summary = project.summary(arguments.is_on("verbose"));
    summary["project"] = project.identity.name.as_str().into();
    Ok(summary)
}

fn get_project(turn: &mut Turn<'_>, arguments: &Arguments) -> Result<Outcome, Failure> {
    let mut summary = summary(turn, arguments)?;
    if let Some(shared) = turn.layers() {
        summary["sources"] = shared.sources(turn.entry()?);
        summary["packs"] = shared.team.packs.iter().map(|(name, _)| name.as_str()).collect();
        summary["hidden_documents"] = turn.project()?.hidden_documents()?.into();
    }
    done(summary)
}

fn set_project(turn: &mut Turn<'_>, arguments: &Arguments) -> Result<Outcome, Failure> {
    turn.bind(arguments.word("path"))?;
    turn.caller.tenant.docroot_doubts(&turn.config).into_iter().for_each(|doubt| turn.notes.add(doubt));
    done(summary(turn, arguments)?)
}

fn switch_project(turn: &mut Turn<'_>, arguments: &Arguments) -> Result<Outcome, Failure> {
    turn.switch(match (arguments.text("name"), arguments.text("path")) {
        (Some(name), None) => BindTarget::Name(name),
        (None, Some(path)) => BindTarget::Path(path),
        // [BIND-4]
        _ => return Err(Failure::argument("name", "give exactly one of `name` and `path`")),
    })?;
    done(summary(turn, arguments)?)
}

fn list_projects(turn: &mut Turn<'_>, arguments: &Arguments) -> Result<Outcome, Failure> {
    let mut projects: Vec<&Arc<ProjectEntry>> = turn.config.projects().collect();
    projects.sort_by_key(|project| &project.key);
    if arguments.is_on("verbose") {
        return done(
            json!({"projects": Value::from_iter(projects.iter().map(|project| (&project.key, project.summary(true))))}),
        );
    }
    let mut uses = std::collections::HashMap::<&str, usize>::new();
    projects.iter().for_each(|project| *uses.entry(&project.identity.name).or_default() += 1);
    let shown = |project: &&Arc<ProjectEntry>| match uses.get(project.identity.name.as_str()) {
        Some(1) => project.identity.name.clone(),
        _ => format!("{} ({})", project.identity.name, project.key),
    };
    done(json!({"projects": Vec::from_iter(projects.iter().map(shown))}))
}

/// The usable entry with that key, or else those with that name, in file order.
fn matching<'a>(config: &'a Config, wanted: &str) -> Vec<&'a Arc<ProjectEntry>> {
    match config.entry(wanted) {
        Some(Ok(project)) => vec![project],
        _ => config.projects().filter(|project| project.identity.name == wanted).collect(),
    }
}

fn unknown(config: &Config, wanted: &str) -> String {
    format!(
        "There is no project `{wanted}`.{}",
        suggest(wanted, config.projects().map(|project| project.identity.name.as_str()))
    )
}

fn list_project(turn: &mut Turn<'_>, arguments: &Arguments) -> Result<Outcome, Failure> {
    let project = match arguments.text("name").map(|name| (name, matching(&turn.config, name))) {
        None => turn.entry()?,
        Some((_, found)) if found.len() == 1 => found[0],
        Some((name, found)) if found.is_empty() => {
            return Err(Failure::of(ErrorType::Project, unknown(&turn.config, name)));
        }
        Some((name, found)) => {
            let keys = Vec::from_iter(found.iter().map(|project| project.key.as_str())).join(", ");
            return Err(Failure::of(
                ErrorType::Project,
                format!("Several projects are named `{name}`; give one of these keys: {keys}."),
            ));
        }
    };
    let mut shown = json!({
        "name": project.identity.name,
        "key": project.key,
        "hash": project.identity.hash,
        "categories": project.categories,
        "collections": Value::from_iter(project.collections.iter().map(|(name, collection)| (name, collection.entry()))),
        "project_flags": project.own_flags.0,
        "allowed_write_paths": project.write_paths,
        "additional_read_paths": project.read_paths,
        "exports": project.exports,
        "project": project.identity.name,
    });
    if arguments.is_on("verbose") {
        shown["flags"] = project.flags.0.clone().into();
    }
    done(shown)
}

/// The source, and its key. [CONF-2]
fn clone_source(view: &View<'_>, config: &Config, wanted: &str) -> Result<(Arc<ProjectEntry>, String), Failure> {
    if let Some(project) = matching(config, wanted).first() {
        return Ok(((*project).clone(), project.key.clone()));
    }
    let entry = config.value()["projects"].get(wanted).filter(|entry| entry.is_object() && entry["hash"].is_null());
    let entry = entry.ok_or_else(|| Failure::not_found(unknown(config, wanted)))?;
    let project = ProjectEntry::read(view.session()?.identity.clone(), entry, &config.global_flags);
    view.notes.add(format!("The source `{wanted}` is an old entry without a hash; it stays as it is."));
    Ok((
        project
            .map_err(|reason| Failure::of(ErrorType::Project, format!("`{wanted}` can't be copied: {reason}.")))?
            .into(),
        wanted.into(),
    ))
}

fn clone_project(turn: &mut Turn<'_>, arguments: &Arguments) -> Result<Outcome, Failure> {
    let (wanted, merge) = (arguments.word("from_project"), !arguments.is_off("merge"));
    if arguments.get("to_project").is_some() {
        return Err(Failure::argument(
            "to_project",
            "a clone goes only into the bound project; switch to the target first",
        ));
    }
    if !is_name(wanted, MAX_NAME_CHARS + "-12345678".len()) {
        return Err(Failure::of(
            ErrorType::InvalidName,
            "Bad `from_project`: give a project's name or key, as list_projects shows it.",
        ));
    }
    let session = turn.session()?.clone();
    let force = arguments.is_on("force");
    let (mut report, mut warnings, source) = turn.save(|view, config, whole| {
            let target = view.ensure_entry(config, whole, &session)?;
            let (source, key) = clone_source(view, config, wanted)?;
            let is_blank = target.categories.is_empty() && target.collections.is_empty() && target.own_flags.0.is_empty() && target.exports.is_empty();
            if !(merge || force || is_blank) {
                return Err(Failure::of(
                    ErrorType::SafeguardPrevented,
                    "That would replace this project's categories, collections and flags; pass force to do so, or merge.",
                ));
            }
            if let Some(shared) = view.layers() {
                let (before, copied) = (view.entry()?.settings(), source.settings());
                let mut after = if merge { before.clone() } else { Value::Null };
                for (section, items) in copied.as_object().into_iter().flatten() {
                    items
                        .as_object()
                        .into_iter()
                        .flatten()
                        .for_each(|(name, item)| after[section][name] = item.clone());
                }
                shared.allow(&before, &after)?;
            }
            let (from, to) = (&config.value()["projects"][&key], &mut whole["projects"][&session.key]);
            let mut report = json!({"from_project": wanted, "to_project": target.identity.name});
            let mut warnings = Vec::new();
            // A setting that still has a new project's default is nobody's work, so it may be
            // replaced without `force`. [CONF-2]
            let fresh = profiles::new_project(&view.own_library, &target.identity)?;
            let mut may_replace = |what: String, old: &Value, new: &Value, usual: &Value| {
                if old != new && old != usual {
                    warnings.push(if force {
                        format!("{what} was replaced; it held {old}.")
                    } else {
                        format!("{what} was changed in this project, and was kept; pass force to replace it.")
                    });
                }
                force || old == new || old == usual
            };
            for section in ["categories", "collections", "project_flags", "exports"] {
                if !merge {
                    to[section] = json!({});
                }
                let (mut added, mut overwritten) = (0, 0);
                for (name, item) in from[section].as_object().into_iter().flatten() {
                    match to[section].get(name) {
                        None => added += 1,
                        Some(old) if may_replace(format!("`{name}` in {section}"), old, item, &fresh[section][name]) => overwritten += 1,
                        Some(_) => continue,
                    }
                    to[section][name] = item.clone();
                }
                if matches!(section, "categories" | "collections") {
                    (report[format!("{section}_added")], report[format!("{section}_overwritten")]) =
                        (added.into(), overwritten.into());
                }
            }
            for (list, old, new) in [
                ("allowed_write_paths", &target.write_paths, &source.write_paths),
                ("additional_read_paths", &target.read_paths, &source.read_paths),
            ] {
                if may_replace(list.into(), &json!(old), &json!(new), &fresh[list]) {
                    to[list] = json!(new);
                }
            }
            Ok((report, warnings, source))
        })
        .map_err(|failure| failure.retyped(ErrorType::Save, ErrorType::ConfigWrite))?;
    let (added, of_documents) = documents::copy_from(turn, &source.identity, force)?;
    warnings.extend(of_documents);
    if !warnings.is_empty() {
        warnings.insert(0, format!("{} differed.", count(warnings.len(), "setting")));
    }
    (report["documents_added"], report["warnings"]) = (added.into(), warnings.into());
    done(report)
}
