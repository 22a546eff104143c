//! What the rules of a repository's files weigh.

use std::collections::HashMap;

use crate::guide::context::view::View;
use crate::guide::reply::failure::Failure;
use crate::rules::conditions::Subject;
use crate::rules::select::{Aim, Candidates, choose, sections};
use crate::rules::team::FOLDER;
use crate::rules::{Repository, Trigger};
use crate::text::paths::parent;

/// The files that have one set of rules.
pub(crate) struct Weight {
    /// The first of them.
    pub path: String,
    pub files: usize,
    pub bytes: usize,
    /// Each text's origin and bytes, the heaviest first.
    pub texts: Vec<(String, usize)>,
}

impl View<'_> {
    /// The sets that weigh more than `least` bytes, the heaviest first.
    pub(crate) fn weights(&self, repository: &mut Repository, least: usize) -> Result<Vec<Weight>, Failure> {
        let (documents, scopes) = (self.with_repository(|shelf| self.documents_on(shelf))?, repository.all());
        let rules = scopes
            .iter()
            .flat_map(|scope| &scope.rules)
            .filter(|it| matches!(it.trigger, Trigger::Folder | Trigger::Globs(_)));
        let of_documents = (0..documents.scoped.documents.len()).filter_map(|at| Some(documents.text(at)?.len()));
        if rules.flat_map(|rule| &rule.texts).map(|text| text.body.len()).chain(of_documents).sum::<usize>() <= least {
            return Ok(Vec::new());
        }
        let mut files = Vec::from_iter(repository.files().filter(|path| !path.starts_with(FOLDER)));
        // What lies in a hidden folder makes a poor example.
        files.sort_by(|a, b| (a.starts_with('.'), a).cmp(&(b.starts_with('.'), b)));
        let mut sets = HashMap::<Vec<String>, Weight>::new();
        for path in files {
            let (scopes, subject) =
                (repository.above(parent(&path)), Subject::new(repository.tree.clone(), repository.within(&path)));
            let chosen =
                choose(&documents, [Aim { path: &path, is_folder: false, scopes: &scopes, subject: Some(&subject) }]);
            let weigh = || {
                let mut texts =
                    Vec::from_iter(sections(&documents, &chosen).into_iter().map(|it| (it.origin, it.text.len())));
                texts.sort_by_key(|(_, bytes)| std::cmp::Reverse(*bytes));
                Weight { path: path.clone(), files: 0, bytes: texts.iter().map(|(_, bytes)| bytes).sum(), texts }
            };
            sets.entry(chosen.iter().map(|it| it.pick.origin(&documents)).collect()).or_insert_with(weigh).files += 1;
        }
        let mut weights = Vec::from_iter(sets.into_values().filter(|weight| weight.bytes > least));
        weights.sort_by(|a, b| (b.bytes, &a.path).cmp(&(a.bytes, &b.path)));
        Ok(weights)
    }
}
