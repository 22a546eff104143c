//! Stored documents.

use serde_json::{Map, Value, json};

use super::tool::{Tool, done, tool};
use crate::content::source::library::MAX_DOCUMENT_BYTES;
use crate::content::source::matching::PatternMatcher;
use crate::content::view::select::is_served;
use crate::machine::access::Action;
use crate::project::error_type::ErrorType;
use crate::project::failure::Failure;
use crate::root::{Identity, Root};
use crate::store::StoreError;
use crate::store::documents::{SHARED, Stored, Transaction, owner, timestamp};
use crate::text::front::{parse_front_matter, split};
use crate::text::markdown::is_markdown;
use crate::text::paths;
use crate::text::wording::count;
use crate::tools::context::arguments::{Arguments, Kind, Parameter, optional, required};
use crate::tools::context::turn::Turn;
use crate::tools::context::view::View;
use crate::tools::envelope::Outcome;
use crate::tools::reading::read::find_category;

const MAX_NAME_BYTES: usize = 255;
const MAX_METADATA_BYTES: usize = 1 << 20;
/// Two files may have one name, so these keys of the metadata tell them apart: the path, where it is not
/// the name; and for a shared document the project that stored it.
const SENT_FROM: &str = "sent-from";
const SENT_BY: &str = "sent-by";
const CATEGORY: Parameter = required("category", Kind::Text, "");
const NAME: Parameter = required("name", Kind::Text, "");
const METADATA_CHANGES: [&str; 3] = ["metadata_add", "metadata_replace", "metadata_clear"];

pub(crate) const TOOLS: &[Tool] = &[
    tool(
        "document_update",
        Action::Write,
        "Rename or move a stored document, or change its metadata in one way. To store one, call send_file_content with a category.",
        &[
            CATEGORY,
            NAME,
            optional("new_name", Kind::Text, ""),
            optional("new_category", Kind::Text, ""),
            optional("metadata_add", Kind::Object, ""),
            optional("metadata_replace", Kind::Object, ""),
            optional("metadata_clear", Kind::Texts, "Keys to remove"),
        ],
        update,
    ),
    tool("document_remove", Action::Write, "Delete a stored document.", &[CATEGORY, NAME], |turn, arguments| {
        transact(turn, |store| {
            let document = note_if_not_own(turn, existing(turn, store, arguments)?);
            Ok(store.remove(&document)?)
        })?;
        done(json!({"category": arguments.word("category"), "name": arguments.word("name")}))
    })
    .destructive(),
];

/// Commits only if `work` succeeds.
fn transact<T>(
    view: &View<'_>,
    mut work: impl FnMut(&mut dyn Transaction) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let mut result = Err(Failure::unavailable("The stored documents were not read; try again."));
    view.caller.tenant.documents.transact(&mut |store| {
        let (before, limit) = (store.stored_bytes()?, view.caller.tenant.max_stored_bytes);
        result = work(store);
        // Past the quota, documents can still be removed or shortened. [TEAM-13]
        if result.is_ok() && store.stored_bytes()? > before.max(limit) {
            let text = format!(
                "Nothing was stored: the stored documents would pass {limit} bytes (--max-stored). Remove some."
            );
            result = Err(Failure::of(ErrorType::MaxSizeExceeded, text));
        }
        Ok::<_, StoreError>(result.is_ok())
    })?;
    view.has_stored.set(view.has_stored.get() || result.is_ok());
    result
}

/// The document that this project sees under a name.
fn visible(
    view: &View<'_>,
    store: &mut dyn Transaction,
    category: &str,
    name: &str,
) -> Result<Option<Stored>, Failure> {
    for owner in view.owners() {
        if let Some(document) = store.find(owner, Some(category), Some(name))?.pop() {
            return Ok(Some(document));
        }
    }
    Ok(None)
}

fn note_if_not_own(view: &View<'_>, document: Stored) -> Stored {
    if document.project != SHARED && view.owners().first() != Some(&document.project) {
        view.notes.add(format!("`{}` is the main checkout's document.", document.name));
    }
    document
}

fn existing(view: &View<'_>, store: &mut dyn Transaction, arguments: &Arguments) -> Result<Stored, Failure> {
    let (category, name) = (arguments.word("category"), arguments.word("name"));
    visible(view, store, category, name)?.ok_or_else(|| {
        Failure::not_found(format!(
            "No document `{name}` is stored in `{category}`; category_list_files shows those that are."
        ))
    })
}

fn check_name(name: &str, field: &str) -> Result<(), Failure> {
    let fits = !name.trim().is_empty()
        && name.len() <= MAX_NAME_BYTES
        && !name.contains(char::is_control)
        && !paths::climbs(name)
        && !paths::is_absolute(name);
    if fits {
        Ok(())
    } else {
        Err(Failure::argument(
            field,
            format_args!(
                "a document's name has 1 to {MAX_NAME_BYTES} bytes, is relative, and has no `..` or control character"
            ),
        ))
    }
}

fn metadata_text(metadata: Map<String, Value>) -> Result<Option<String>, Failure> {
    let text = Value::from(metadata).to_string();
    if text.len() > MAX_METADATA_BYTES {
        Err(Failure::argument("metadata", format_args!("it has more than {MAX_METADATA_BYTES} bytes")))
    } else {
        Ok(Some(text))
    }
}

/// One spelling for each file: from the root if it lies there.
fn sent_path(root: &Root, given: &str) -> String {
    let whole =
        root.join(&given.replace('\\', "/")).ok().filter(|_| !given.contains("://") || given.starts_with("file:"));
    whole.map_or(given.into(), |whole| root.relative(&whole).unwrap_or(whole.as_str()).replace('\\', "/"))
}

/// Describes the file or page that a document came from. Only the same origin may replace the
/// document without `force`. [DOC-7]
fn origin(document: &Stored) -> String {
    let metadata = document.metadata();
    let path = metadata.get(SENT_FROM).and_then(Value::as_str).unwrap_or(&document.name);
    let place = if document.source_type == "url" { &document.source } else { path };
    match metadata.get(SENT_BY).and_then(Value::as_str) {
        Some(project) => format!("{place} of the project {project}"),
        None => place.into(),
    }
}

/// Handles `send_file_content` with a category. Anything that stops the document being stored is
/// reported as a failure. [HOST-5]
pub(crate) fn store(view: &View<'_>, arguments: &Arguments) -> Result<(), Failure> {
    if !view.may(Action::Write) {
        return Err(Failure::argument("category", "this caller only reads, and stores no document"));
    }
    let category = find_category(view.entry()?, arguments.word("category"))?;
    view.refuse_if_decided("categories", &category.name)?;
    let name = arguments.text("name").unwrap_or_else(|| paths::file_name(arguments.word("path")));
    check_name(name, "name")?;
    let (sent, limit) = (arguments.word("content"), MAX_DOCUMENT_BYTES.min(view.config.content_limit()));
    if sent.len() as u64 > limit {
        return Err(Failure::of(
            ErrorType::MaxSizeExceeded,
            format!("The document was not stored: it has {} bytes, and the limit is {limit}. Split it.", sent.len()),
        ));
    }
    if sent.contains('\0') {
        return Err(Failure::argument("content", "it holds a NUL character; only text can be stored"));
    }
    let sent = sent.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let (front, content) = split(&sent).map_or(("", sent.as_str()), |split| (split.front, split.body));
    let (mut metadata, _) = parse_front_matter(front)
        .map_err(|error| Failure::argument("content", format_args!("its front matter is not valid YAML ({error})")))?;
    metadata.extend(arguments.get("metadata").and_then(Value::as_object).cloned().unwrap_or_default());
    metadata.insert("content-type".into(), if is_markdown(content) { "text/markdown" } else { "text/plain" }.into());
    metadata.insert("type".into(), arguments.text("type").unwrap_or("agent/instruction").into());
    let (session, is_shared) = (view.session()?, arguments.is_on("shared"));
    let path = sent_path(&session.root, arguments.word("path"));
    metadata.retain(|key, _| key != SENT_FROM && key != SENT_BY);
    metadata.extend((path != name).then(|| (SENT_FROM.into(), path.into())));
    metadata.extend(is_shared.then(|| (SENT_BY.into(), session.key.as_str().into())));
    let source = arguments.text("source").unwrap_or("file");
    let new = Stored {
        project: if is_shared { SHARED.into() } else { owner(&session.identity) },
        category: category.name.clone(),
        name: name.into(),
        source: source.into(),
        source_type: if source.starts_with("http://") || source.starts_with("https://") { "url" } else { "file" }
            .into(),
        content: content.into(),
        metadata: metadata_text(metadata)?,
        mtime: arguments
            .get("mtime")
            .and_then(Value::as_f64)
            .or_else(|| Some(crate::os::unix_seconds(std::time::SystemTime::now()))),
        created_at: timestamp(),
        updated_at: timestamp(),
    };
    let replaced = transact(view, |store| match store.find(&new.project, Some(&new.category), Some(name))?.pop() {
        // A client may repeat a write after a broken stream, so an identical write succeeds and
        // changes nothing. [MCP-8]
        Some(old)
            if (&old.content, &old.metadata, &old.source, old.mtime)
                == (&new.content, &new.metadata, &new.source, new.mtime) =>
        {
            Ok(None)
        }
        Some(old) if origin(&old) != origin(&new) && !arguments.is_on("force") => Err(Failure::argument(
            "name",
            format_args!(
                "`{name}` is stored already, from {}; give another name, or pass force to replace it",
                origin(&old)
            ),
        )),
        Some(old) if old.mtime >= new.mtime && !arguments.is_on("force") => Err(Failure::argument(
            "mtime",
            "the stored document is as new or newer, and was kept; pass force to replace it",
        )),
        Some(old) => {
            store.put(Some(&old), &Stored { created_at: old.created_at.clone(), ..new.clone() })?;
            Ok(Some(old.content.len()).filter(|_| old.content != new.content))
        }
        None => Ok(store.put(None, &new).map(|()| None)?),
    })?;
    replaced
        .into_iter()
        .for_each(|bytes| view.notes.add(format!("It replaced the stored `{name}`, of {}.", count(bytes, "byte"))));
    let listing = view.scene().stored(&category.name).unwrap_or_default();
    let namesakes = listing.0.iter().flat_map(|documents| documents.iter());
    if namesakes.filter(|document| document.name.eq_ignore_ascii_case(name)).count() > 1 {
        view.notes.add(format!(
            "There are now several documents `{name}`, and this project sees only its own. The others are shared, or the main checkout's."
        ));
    }
    if !is_served(name) || !category.patterns.iter().any(|pattern| PatternMatcher::new(pattern).matches(name)) {
        view.notes.add(format!(
            "It is stored, but no pattern of `{}` serves it; category_collection_update can add one.",
            category.name
        ));
    }
    Ok(())
}

fn update(turn: &mut Turn<'_>, arguments: &Arguments) -> Result<Outcome, Failure> {
    let changes = METADATA_CHANGES.iter().filter(|field| arguments.get(field).is_some()).count();
    if changes > 1 || (changes == 0 && arguments.get("new_name").or(arguments.get("new_category")).is_none()) {
        return Err(Failure::argument(
            "new_name",
            "give a new name, a new category, or exactly one of the metadata_ arguments",
        ));
    }
    arguments.text("new_name").into_iter().try_for_each(|name| check_name(name, "new_name"))?;
    if let Some(category) = arguments.text("new_category") {
        turn.refuse_if_decided("categories", category)?;
        find_category(turn.entry()?, category)
            .map_err(|failure| failure.retyped(ErrorType::NotFound, ErrorType::Unknown))?;
    }
    let object = |field: &str| arguments.get(field).and_then(Value::as_object).cloned();
    done(transact(turn, |store| {
        let old = note_if_not_own(turn, existing(turn, store, arguments)?);
        let (category, name) =
            (arguments.text("new_category").unwrap_or(&old.category), arguments.text("new_name").unwrap_or(&old.name));
        if visible(turn, store, category, name)?.is_some_and(|other| other != old) {
            return Err(Failure::of(
                ErrorType::Unknown,
                format!("`{category}` already has a document `{name}`; remove that one first."),
            ));
        }
        let (mut metadata, cleared) = (
            object("metadata_replace").unwrap_or_else(|| old.metadata()),
            arguments.texts("metadata_clear").unwrap_or_default(),
        );
        metadata.extend(object("metadata_add").unwrap_or_default());
        metadata.retain(|key, _| !cleared.contains(key));
        // A renamed document keeps its original path, or another file with the new name could
        // replace it without `force`.
        let path = old.metadata().remove(SENT_FROM).unwrap_or(old.name.as_str().into());
        if path != name && object("metadata_replace").is_none() && !cleared.iter().any(|key| key == SENT_FROM) {
            metadata.entry(SENT_FROM).or_insert(path);
        }
        let new = Stored {
            category: category.into(),
            name: name.into(),
            metadata: metadata_text(metadata.clone())?,
            updated_at: timestamp(),
            ..old.clone()
        };
        store.put(Some(&old), &new)?;
        Ok(json!({"category": category, "name": name, "metadata": metadata}))
    })?)
}

/// Moves a category's stored documents to its new name. They are copied before the rename and removed after it, so a
/// crash loses none. They also stay under the old name if another project still uses it.
pub(crate) fn carry_along(
    turn: &mut Turn<'_>,
    old: &str,
    new: &str,
    rename: impl FnOnce(&mut Turn<'_>) -> Result<(), Failure>,
) -> Result<(), Failure> {
    if old.eq_ignore_ascii_case(new) || turn.scene().stored(old)?.iter().next().is_none() {
        return rename(turn);
    }
    let copied = transact(turn, |store| {
        let mut documents = Vec::new();
        for owner in turn.owners() {
            documents.extend(store.find(owner, Some(old), None)?);
        }
        for document in &documents {
            match store.find(&document.project, Some(new), Some(&document.name))?.pop() {
                None => store.put(None, &Stored { category: new.into(), ..document.clone() })?,
                Some(other) if (&other.content, &other.metadata) == (&document.content, &document.metadata) => {}
                Some(other) => {
                    return Err(Failure::argument(
                        "new_name",
                        format_args!(
                            "another document `{}` is stored under `{new}`; rename or remove one of them",
                            other.name
                        ),
                    ));
                }
            }
        }
        Ok(documents)
    })?;
    rename(turn)?;
    if turn.config.projects().any(|project| project.categories.keys().any(|name| name.eq_ignore_ascii_case(old))) {
        turn.notes
            .add(format!("Its stored documents were copied, since another project still has a category `{old}`."));
        return Ok(());
    }
    transact(turn, |store| {
        for document in &copied {
            if store.find(&document.project, Some(old), Some(&document.name))?.contains(document) {
                store.remove(document)?;
            }
        }
        Ok(())
    })
}

/// Copies another project's own documents into this one, as after a move. Gives their number, and a
/// warning for each that this project had already with another text. [DOC-7]
pub(crate) fn copy_from(view: &View<'_>, source: &Identity, force: bool) -> Result<(usize, Vec<String>), Failure> {
    let (from, to) = (owner(source), owner(&view.session()?.identity));
    let mut has_any = false;
    for category in view.entry()?.categories.keys() {
        has_any |= view.caller.tenant.documents.list(std::slice::from_ref(&from), category)?.iter().next().is_some();
    }
    if !has_any {
        return Ok(Default::default());
    }
    transact(view, |store| {
        let (mut added, mut warnings) = (0, Vec::new());
        for document in store.find(&from, None, None)? {
            let copy = Stored { project: to.clone(), ..document };
            let name = format!("{}/{}", copy.category, copy.name);
            match store.find(&to, Some(&copy.category), Some(&copy.name))?.pop() {
                None => {
                    store.put(None, &copy)?;
                    added += 1;
                }
                Some(own) if (&own.content, &own.metadata) == (&copy.content, &copy.metadata) => {}
                Some(own) if force => {
                    store.put(Some(&own), &copy)?;
                    warnings.push(format!("The document {name} was replaced."));
                }
                Some(_) => {
                    warnings.push(format!("The document {name} differs, and was kept; pass force to replace it."))
                }
            }
        }
        Ok((added, warnings))
    })
}
