//! What a hook needs of the configuration and the docroot. It is worked out when a context starts, and
//! kept in a file, so that no other hook parses either.
//!
//! The file is a cache: a line of JSON, and then the texts. One of another version is made again.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::content::source::document::Origin;
use crate::content::source::expression::Search;
use crate::content::view::select::{self, render_selected, select};
use crate::guide::context::shelf::Held;
use crate::guide::context::view::View;
use crate::guide::reading::shelf::{MAX_SHELVED_DOCUMENTS, uri_of};
use crate::guide::reply::failure::Failure;
use crate::os::{self, Stamp};
use crate::rules::conditions::Conditions;
use crate::rules::globs::{self, Matcher};
use crate::rules::select::Candidates;

const VERSION: u32 = 1;
const MAX_INDEX_BYTES: u64 = 64 << 20;

/// A file, and how it was.
type Seen = (PathBuf, Option<Stamp>);

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Index {
    version: u32,
    /// The flag `hook-hold` is off.
    pub never_holds: bool,
    /// What is wrong with the settings, to tell the model at the start.
    pub trouble: Option<String>,
    /// The settings that it was made from.
    settings: Vec<Seen>,
    /// A digest of the project file and its packs' places.
    team: u64,
    entries: Vec<Planned>,
}

#[derive(Serialize, Deserialize)]
struct Planned {
    origin: String,
    globs: Vec<String>,
    conditions: Conditions,
    file: Option<Seen>,
    /// Where its text is, after the index.
    start: u64,
    length: u64,
}

/// A plan that has yet to be saved.
#[derive(Default)]
pub(crate) struct Draft {
    index: Index,
    texts: String,
}

fn seen(path: &Path) -> Seen {
    (path.into(), Stamp::read(path))
}

fn is_same((path, stamp): &Seen) -> bool {
    Stamp::read(path) == *stamp
}

impl Draft {
    /// The repository's rule files need no settings, so they are given all the same.
    pub fn in_trouble(reason: String) -> Self {
        Self { index: Index { trouble: Some(reason), ..Index::default() }, ..Self::default() }
    }

    pub fn of(view: &View<'_>) -> Result<Self, Failure> {
        let (project, scene, mut draft) = (view.project()?, view.scene(), Self::default());
        draft.index.never_holds = *project.flags.get("hook-hold") == false;
        if let Some(expression) = project.flags.get("start-content").as_str() {
            let is_teams =
                view.shared.as_ref().is_some_and(|shared| shared.decided.has("project_flags", "start-content"));
            match scene.as_guest_if(is_teams, |scene| select::content(scene, project, expression, false)) {
                Ok(Some(content)) => draft.add(format!("guide://{expression}"), vec!["**".into()], None, &content.text),
                Ok(None) => draft.index.trouble = Some(format!("No document matches start-content, `{expression}`.")),
                Err(error) => draft.index.trouble = Some(format!("start-content: {}", Failure::from(error).text)),
            }
        }
        let problems = view.shared.iter().flat_map(|shared| &shared.problems).map(ToString::to_string);
        draft.index.trouble = problems.chain(draft.index.trouble.take()).reduce(|all, next| format!("{all}. {next}"));
        let documents = view.with_repository(|shelf| view.documents_on(shelf))?;
        for (at, document) in documents.scoped.documents.iter().enumerate() {
            let file = if let Held::File(entry) = &document.held { entry.disk_path().map(seen) } else { None };
            let text = documents.text(at).unwrap_or_default();
            draft.add(documents.origin(at), document.globs.clone(), file, &text);
            draft.index.entries.last_mut().into_iter().for_each(|added| added.conditions = document.conditions.clone());
        }
        // A language's page goes with the first file that has one of its endings.
        let chosen = project.categories.values().filter(|category| category.dir == "lang/");
        let chosen = chosen
            .map(|category| Search { category, patterns: category.patterns.iter().map(String::as_str).collect() });
        for page in select(&scene, &Vec::from_iter(chosen), MAX_SHELVED_DOCUMENTS).documents {
            let endings = page.document.list("endings").iter().map(|ending| format!("*{ending}")).collect();
            let globs = globs::sound(&endings, "", &mut Vec::new()).unwrap_or_default();
            let file = if let Origin::File(path, _) = &page.document.origin { Some(seen(path)) } else { None };
            if let Ok(Some(rendered)) = render_selected(&scene, &page, &mut Default::default()) {
                draft.add(uri_of(&page.category.name, &page.file), globs, file, &rendered.text);
            }
        }
        Ok(draft)
    }

    /// For a draft that was made for a folder below the top.
    pub(super) fn under(mut self, folder: &str) -> Self {
        let globs = self.index.entries.iter_mut().flat_map(|entry| &mut entry.globs);
        globs.filter(|glob| *glob != "**").for_each(|glob| *glob = globs::under(folder, glob));
        self
    }

    fn add(&mut self, origin: String, globs: Vec<String>, file: Option<Seen>, text: &str) {
        if !globs.is_empty() {
            let (start, length) = (self.texts.len() as u64, text.len() as u64);
            self.index.entries.push(Planned { origin, globs, conditions: Conditions::default(), file, start, length });
            self.texts.push_str(text);
        }
    }
}

enum Texts {
    /// The open file, and where its texts start.
    Saved(std::fs::File, u64),
    Unsaved(String),
}

pub(super) struct Plan {
    pub index: Index,
    matcher: Matcher,
    texts: Texts,
}

impl Plan {
    /// `None` if it is missing, or the settings have changed.
    pub fn load(path: &Path, team: u64) -> Option<Self> {
        let (mut file, mut line) = (BufReader::new(os::open_regular(path).ok()?), Vec::new());
        file.by_ref().take(MAX_INDEX_BYTES).read_until(b'\n', &mut line).ok()?;
        let index: Index = serde_json::from_slice(&line).ok()?;
        let is_current = index.version == VERSION && index.team == team && index.settings.iter().all(is_same);
        is_current.then(|| Self::new(index, Texts::Saved(file.into_inner(), line.len() as u64)))
    }

    pub fn make(path: &Path, settings: &[PathBuf], team: u64, draft: impl FnOnce() -> Draft) -> Self {
        let settings = settings.iter().map(|file| seen(file)).collect();
        let Draft { index, texts } = draft();
        let index = Index { version: VERSION, settings, team, ..index };
        if let Ok(line) = serde_json::to_string(&index) {
            // If this fails, the next hook makes it again.
            let _ = os::replace_cache(path, format!("{line}\n{texts}").as_bytes());
        }
        Self::new(index, Texts::Unsaved(texts))
    }

    fn new(index: Index, texts: Texts) -> Self {
        Self { matcher: Matcher::of_sound(index.entries.iter().map(|entry| &entry.globs).enumerate()), index, texts }
    }

    /// Whether a document that applies to this path has been edited since.
    pub fn is_stale_for(&self, path: &str) -> bool {
        self.matcher
            .matches(path)
            .iter()
            .any(|(at, _)| self.index.entries[*at].file.as_ref().is_some_and(|it| !is_same(it)))
    }
}

impl Candidates for Plan {
    fn matcher(&self) -> &Matcher {
        &self.matcher
    }

    fn sort_key(&self, at: usize) -> &str {
        &self.index.entries[at].origin
    }

    fn origin(&self, at: usize) -> String {
        self.index.entries[at].origin.clone()
    }

    fn conditions(&self, at: usize) -> Option<&Conditions> {
        Some(&self.index.entries[at].conditions)
    }

    fn text(&self, at: usize) -> Option<Cow<'_, str>> {
        let Planned { start, length, .. } = self.index.entries[at];
        match &self.texts {
            Texts::Unsaved(texts) => Some(texts.get(start as usize..(start + length) as usize)?.into()),
            Texts::Saved(file, first) => {
                let (mut file, mut text) = (file, String::new());
                file.seek(SeekFrom::Start(first.checked_add(start)?)).ok()?;
                file.take(length).read_to_string(&mut text).ok()?;
                Some(text.into())
            }
        }
    }
}
