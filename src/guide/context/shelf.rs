//! What is kept of a project between requests.
//!
//! A shelf is shared by the interactions on its root, so it holds only what is stored, and nothing
//! that an agent has told its Session. [LIFE-8]

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::content::source::document::Document;
use crate::content::source::library::Library;
use crate::content::source::search::Index;
use crate::os::Watch;
use crate::rules::{Repository, Scope, globs};
use crate::store::documents::Stored;
use crate::store::project::Project;
use crate::text::problem::Problem;

#[derive(Default)]
pub struct Shelves(pub(crate) Mutex<HashMap<String, Arc<Mutex<Shelf>>>>);

/// A document of one of the project's categories.
pub struct Shelved {
    pub category: String,
    pub file: String,
    pub path: Arc<str>,
    pub document: Arc<Document>,
    pub globs: Vec<String>,
}

#[derive(Default)]
pub struct Catalogue {
    pub documents: Vec<Shelved>,
    /// Owners are positions in `documents`.
    pub matcher: globs::Matcher,
    pub problems: Vec<Problem>,
    pub(crate) made_from: Option<MadeFrom>,
}

pub(crate) struct MadeFrom {
    pub(crate) project: Arc<Project>,
    pub(crate) library: Arc<Library>,
    pub(crate) stored: Vec<Arc<[Stored]>>,
}

#[derive(Default)]
pub struct Shelf {
    pub catalogue: Arc<Catalogue>,
    pub repository: Option<Repository>,
    pub(crate) watch: Watch,
    pub(crate) index: Option<Index>,
    pub(crate) indexed: (Arc<Catalogue>, Vec<Arc<Scope>>),
}
