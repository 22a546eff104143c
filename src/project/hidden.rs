//! The person's documents that the project file keeps out. [SHARE-2]

use std::collections::BTreeSet;

use super::failure::Failure;
use super::new_entry;
use super::open::Project;
use crate::content::source::document::Origin;
use crate::content::source::expression::{self, Search};
use crate::content::view::scene::Scene;
use crate::content::view::select::select;

const MAX_NAMED: usize = 100;

impl Project<'_> {
    /// Those that the file's selections, or the person's own of the same names, would otherwise serve.
    pub(crate) fn hidden_documents(&self) -> Result<Vec<String>, Failure> {
        let settings = self.settings()?;
        let Some(shared) = &settings.layers else { return Ok(Vec::new()) };
        let (project, own) = (&settings.entry, new_entry::stored(&settings.config, &self.site).ok());
        let start = shared.decided.entry["project_flags"]["start-content"].as_str();
        let names = shared.decided.names("categories").chain(shared.decided.names("collections"));
        let names = Vec::from_iter(names.map(String::as_str).chain(start));
        let searches = [project]
            .into_iter()
            .chain(&own)
            .flat_map(|project| names.iter().flat_map(|name| expression::resolve(project, name)));
        let scene = Scene { library: &settings.own_library, ..self.scene(self)? };
        let found = select(&scene, &searches.flatten().collect::<Vec<Search<'_>>>(), 100 * MAX_NAMED).documents;
        let own = found.iter().filter(|selected| selected.document.origin != Origin::Builtin);
        let names = BTreeSet::from_iter(own.map(|selected| format!("{}/{}", selected.category.name, selected.name())));
        Ok(names.into_iter().take(MAX_NAMED).collect())
    }
}
