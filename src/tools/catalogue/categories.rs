//! Categories and collections.

use serde_json::{Value, json};

use super::tool::{Tool, done, tool};
use crate::content::source::expression::{self, check_pattern};
use crate::machine::access::Action;
use crate::project::failure::Failure;
use crate::root::is_name;
use crate::store::project::{Category, Collection, MAX_ITEM_NAME_CHARS, ProjectEntry};
use crate::text::paths::with_slash;
use crate::text::wording::suggest;
use crate::tools::context::arguments::{Arguments, Kind, MAX_LIST_ITEMS, Parameter, optional, required};
use crate::tools::context::turn::{Turn, remove};
use crate::tools::context::view::View;
use crate::tools::envelope::Outcome;
use crate::tools::reading::read::find_category;

const MAX_DESCRIPTION_CHARS: usize = 500;
const TYPE: Parameter = required("type", Kind::Choice(&["category", "collection"]), "");
const NAME: Parameter = required("name", Kind::Text, "");
const CATEGORY_ONLY: [&str; 6] = ["dir", "patterns", "new_dir", "new_patterns", "add_patterns", "remove_patterns"];
const COLLECTION_ONLY: [&str; 4] = ["categories", "new_categories", "add_categories", "remove_categories"];

pub(crate) const TOOLS: &[Tool] = &[
    tool(
        "category_collection_list",
        Action::Inspect,
        "List the categories (folders of documents) or the collections (groups of categories).",
        &[TYPE, optional("verbose", Kind::Boolean, "Default true; false gives names")],
        |turn, arguments| {
            done(turn.entry()?.summary(!arguments.is_off("verbose"))[ConfigSection::of(arguments)?.key()].take())
        },
    ),
    tool(
        "category_collection_add",
        Action::Write,
        "Add a category or a collection.",
        &[
            TYPE,
            NAME,
            optional("description", Kind::Text, ""),
            optional("dir", Kind::Text, "Category: its folder in the docroot; default: its name"),
            optional("patterns", Kind::Texts, "Category: the files that it serves, such as \"*\""),
            optional("categories", Kind::Texts, "Collection: its members, as expressions"),
        ],
        add,
    ),
    tool(
        "category_collection_change",
        Action::Write,
        "Rename a category or collection, or replace its fields.",
        &[
            TYPE,
            NAME,
            optional("new_name", Kind::Text, ""),
            optional("new_description", Kind::Verbatim, "\"\" clears it"),
            optional("new_dir", Kind::Text, "Category"),
            optional("new_patterns", Kind::Texts, "Category"),
            optional("new_categories", Kind::Texts, "Collection"),
        ],
        change,
    )
    .destructive(),
    tool(
        "category_collection_update",
        Action::Write,
        "Add or remove a category's patterns, or a collection's members.",
        &[
            TYPE,
            NAME,
            optional("add_patterns", Kind::Texts, ""),
            optional("remove_patterns", Kind::Texts, ""),
            optional("add_categories", Kind::Texts, ""),
            optional("remove_categories", Kind::Texts, ""),
        ],
        update,
    ),
    tool(
        "category_collection_remove",
        Action::Write,
        "Remove a category or collection. Its files stay.",
        &[TYPE, NAME],
        delete,
    )
    .destructive(),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum ConfigSection {
    Categories,
    Collections,
}

impl ConfigSection {
    fn of(arguments: &Arguments) -> Result<Self, Failure> {
        let (section, foreign) = match arguments.word("type") {
            "category" => (Self::Categories, &COLLECTION_ONLY[..]),
            _ => (Self::Collections, &CATEGORY_ONLY[..]),
        };
        match foreign.iter().find(|name| arguments.texts(name).is_some_and(|items| !items.is_empty())) {
            Some(name) => Err(Failure::argument(name, format_args!("a {} has none", arguments.word("type")))),
            None => Ok(section),
        }
    }

    fn key(self) -> &'static str {
        match self {
            Self::Categories => "categories",
            Self::Collections => "collections",
        }
    }

    /// Returns the key of an item's list. The names of the arguments that set the list end in this key.
    fn list_key(self) -> &'static str {
        match self {
            Self::Categories => "patterns",
            Self::Collections => "categories",
        }
    }

    fn list<'a>(self, project: &'a ProjectEntry, name: &str) -> Result<&'a Vec<String>, Failure> {
        match self {
            Self::Categories => Ok(&find_category(project, name)?.patterns),
            Self::Collections => {
                project.collections.get(name).map(|collection| &collection.categories).ok_or_else(|| {
                    Failure::not_found(format!(
                        "There is no collection `{name}`.{}",
                        suggest(name, project.collections.keys().map(String::as_str))
                    ))
                })
            }
        }
    }

    fn check_new_name(self, project: &ProjectEntry, field: &str, name: &str) -> Result<(), Failure> {
        if !is_name(name, MAX_ITEM_NAME_CHARS) || name.starts_with('_') {
            return Err(Failure::argument(
                field,
                format_args!(
                    "it must be 1 to {MAX_ITEM_NAME_CHARS} letters, digits, `_` or `-`, and not start with `_`"
                ),
            ));
        }
        self.list(project, name)
            .map_or(Ok(()), |_| Err(Failure::argument(field, format_args!("`{name}` already exists"))))
    }

    /// The patterns or members under `field`, checked and without repeats.
    fn items(self, project: &ProjectEntry, arguments: &Arguments, field: &str) -> Result<Option<Vec<String>>, Failure> {
        let Some(given) = arguments.texts(field) else { return Ok(None) };
        let items = match self {
            Self::Categories => given,
            Self::Collections => members(&given),
        };
        let check = |item: &String| match self {
            Self::Categories if item.trim().is_empty() => Err("a pattern is blank".into()),
            Self::Categories => check_pattern(item),
            Self::Collections => expression::parse(item).iter().try_for_each(|term| {
                find_category(project, term.name).map_err(|failure| failure.text.trim_end_matches('.').to_owned())?;
                term.patterns.iter().copied().try_for_each(check_pattern)
            }),
        };
        items.iter().try_for_each(check).map_err(|reason| Failure::argument(field, reason))?;
        distinct(items, field).map(Some)
    }
}

fn members(given: &[String]) -> Vec<String> {
    given
        .iter()
        .flat_map(|member| member.split(','))
        .map(str::trim)
        .filter(|member| !member.is_empty())
        .map(String::from)
        .collect()
}

fn distinct(mut items: Vec<String>, field: &str) -> Result<Vec<String>, Failure> {
    let mut seen = std::collections::HashSet::new();
    items.retain(|item| seen.insert(item.clone()));
    if items.len() > MAX_LIST_ITEMS {
        Err(Failure::argument(field, format_args!("the list would pass {MAX_LIST_ITEMS} items")))
    } else {
        Ok(items)
    }
}

fn description(arguments: &Arguments, field: &str) -> Result<Option<String>, Failure> {
    let text = arguments.text(field).filter(|text| !text.is_empty());
    if text.is_some_and(|text| text.chars().count() > MAX_DESCRIPTION_CHARS || text.contains(['\'', '"'])) {
        return Err(Failure::argument(
            field,
            format_args!("it has at most {MAX_DESCRIPTION_CHARS} characters, and no quotation marks"),
        ));
    }
    Ok(text.map(String::from))
}

fn dir(arguments: &Arguments, field: &str) -> Result<Option<String>, Failure> {
    let checked = |dir: &str| {
        check_pattern(dir)
            .map(|()| with_slash(&dir.replace('\\', "/")))
            .map_err(|reason| Failure::argument(field, reason))
    };
    arguments.text(field).map(checked).transpose()
}

/// Creates a category's folder as a convenience for the author. The category works without the folder.
fn create_folder(view: &View<'_>, dir: &str) {
    let Some(docroot) = view.library.layers().first().filter(|_| view.caller.tenant.owns_docroot()) else { return };
    if docroot.iter().any(|name| name == crate::rules::finder::FOLDER) && view.layers().is_some() {
        return;
    }
    let created = view
        .library
        .confine(&docroot.join(dir), dir)
        .and_then(|path| std::fs::create_dir_all(path).map_err(|error| crate::text::problem::Problem::io(dir, &error)));
    if let Err(problem) = created {
        view.notes.add(format!("The folder was not created: {problem}."));
    }
}

fn add(turn: &mut Turn<'_>, arguments: &Arguments) -> Result<Outcome, Failure> {
    let (section, name) = (ConfigSection::of(arguments)?, arguments.word("name"));
    turn.refuse_if_decided(section.key(), name)?;
    let dir = dir(arguments, "dir")?.unwrap_or_else(|| with_slash(name));
    turn.save_project(|project, entry| {
        section.check_new_name(project, "name", name)?;
        let (items, description) = (
            section.items(project, arguments, section.list_key())?.unwrap_or_default(),
            description(arguments, "description")?,
        );
        entry[section.key()][name] = match section {
            ConfigSection::Categories => {
                Category { name: name.into(), dir: dir.clone(), patterns: items, description }.entry()
            }
            ConfigSection::Collections => Collection { name: name.into(), categories: items, description }.entry(),
        };
        Ok(())
    })?;
    if section == ConfigSection::Categories {
        create_folder(turn, &dir);
    }
    done(format!("Added the {} `{name}`.", arguments.word("type")))
}

fn change(turn: &mut Turn<'_>, arguments: &Arguments) -> Result<Outcome, Failure> {
    let (section, name) = (ConfigSection::of(arguments)?, arguments.word("name"));
    let (new_name, new_dir) = (arguments.text("new_name").filter(|new| *new != name), dir(arguments, "new_dir")?);
    turn.refuse_if_decided(section.key(), name)?;
    let list_field = format!("new_{}", section.list_key());
    if ["new_name", "new_description", "new_dir", &list_field].iter().all(|field| arguments.get(field).is_none()) {
        return Err(Failure::argument("new_name", "there is nothing to change; give at least one new_ argument"));
    }
    let apply = |project: &ProjectEntry, entry: &mut Value| {
        section.list(project, name)?;
        let item = &mut entry[section.key()][name];
        if let Some(items) = section.items(project, arguments, &list_field)? {
            item[section.list_key()] = items.into();
        }
        if arguments.get("new_description").is_some() {
            item["description"] = description(arguments, "new_description")?.into();
        }
        // A rename must not change the folder, so a folder that the old name implied is written out.
        let implied = project
            .categories
            .get(name)
            .filter(|_| section == ConfigSection::Categories && new_name.is_some() && item["dir"].is_null());
        if let Some(dir) = new_dir.as_ref().or(implied.map(|category| &category.dir)) {
            item["dir"] = json!(dir);
        }
        if let Some(new_name) = new_name {
            section.check_new_name(project, "new_name", new_name)?;
            if item.get("name").is_some() {
                item["name"] = new_name.into();
            }
            follow_in_collections(project, entry, section, name, Some(new_name));
            entry[section.key()][new_name] = remove(&mut entry[section.key()], name).unwrap_or_default();
        }
        Ok(())
    };
    match new_name.filter(|_| section == ConfigSection::Categories) {
        Some(new_name) => {
            // The change is first tried on a dummy entry, so that a refusal comes before any document is touched.
            apply(turn.entry()?, &mut Value::Null)?;
            crate::tools::catalogue::documents::carry_along(turn, name, new_name, |turn| turn.save_project(apply))?;
        }
        None => turn.save_project(apply)?,
    }
    new_dir.iter().for_each(|dir| create_folder(turn, dir));
    done(format!("Changed the {} `{}`.", arguments.word("type"), new_name.unwrap_or(name)))
}

/// Renames or drops the members that name an item, with or without a pattern.
fn follow_in_collections(
    project: &ProjectEntry,
    entry: &mut Value,
    section: ConfigSection,
    old: &str,
    new: Option<&str>,
) {
    if section == ConfigSection::Collections && project.categories.contains_key(old) {
        return;
    }
    let names_it = |member: &String| member.split('/').next().map(str::trim) == Some(old);
    for collection in
        project.collections.values().filter(|collection| members(&collection.categories).iter().any(names_it))
    {
        let follow =
            |member: String| if names_it(&member) { Some(member.replacen(old, new?, 1)) } else { Some(member) };
        entry["collections"][&collection.name]["categories"] =
            members(&collection.categories).into_iter().filter_map(follow).collect();
    }
}

fn update(turn: &mut Turn<'_>, arguments: &Arguments) -> Result<Outcome, Failure> {
    let (section, name) = (ConfigSection::of(arguments)?, arguments.word("name"));
    let [add_field, remove_field] = ["add", "remove"].map(|verb| format!("{verb}_{}", section.list_key()));
    turn.save_project(|project, entry| {
        let held = section.list(project, name)?;
        let (added, removed) = (
            section.items(project, arguments, &add_field)?.unwrap_or_default(),
            arguments.texts(&remove_field).unwrap_or_default(),
        );
        if added.is_empty() && removed.is_empty() {
            return Err(Failure::argument(
                &add_field,
                format_args!("there is nothing to change; give it or `{remove_field}`"),
            ));
        }
        let removed = [members(&removed), removed].concat();
        let kept = held.iter().filter(|item| !removed.contains(item)).cloned();
        entry[section.key()][name][section.list_key()] = distinct(kept.chain(added).collect(), &add_field)?.into();
        Ok(())
    })?;
    done(format!("Updated the {} `{name}`.", arguments.word("type")))
}

fn delete(turn: &mut Turn<'_>, arguments: &Arguments) -> Result<Outcome, Failure> {
    let (section, name) = (ConfigSection::of(arguments)?, arguments.word("name"));
    turn.save_project(|project, entry| {
        section.list(project, name)?;
        follow_in_collections(project, entry, section, name, None);
        remove(&mut entry[section.key()], name);
        Ok(())
    })?;
    done(format!("Removed the {} `{name}`.", arguments.word("type")))
}
