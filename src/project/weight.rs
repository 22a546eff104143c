//! What the rules of a repository's files weigh.

use std::collections::HashMap;

use super::open::Project;
use crate::repo::change::{Change, PathKind};
use crate::rules::finder::FOLDER;
use crate::rules::formats::{Trigger, is_in_skill};
use crate::rules::select::{Pick, Whose};

/// The files that have one set of rules.
pub(crate) struct Weight {
    /// The first of them.
    pub path: String,
    pub files: usize,
    pub bytes: usize,
    /// Each text's origin and bytes, the heaviest first.
    pub texts: Vec<(String, usize)>,
}

impl Project<'_> {
    /// The sets that weigh more than `least` bytes, the heaviest first. The person's own documents don't
    /// count, so that everyone has the same figures; nor do a skill's files, which come on request.
    pub(crate) fn weights(&self, least: usize) -> Vec<Weight> {
        let (documents, scopes) = (self.rules_for(&[]).documents, self.all_scopes());
        let rules = scopes.iter().flat_map(|scope| &scope.rules);
        let rules = rules.filter(|rule| matches!(rule.trigger, Trigger::Folder | Trigger::Globs(_)));
        let of_documents = (0..documents.texts.len()).filter_map(|at| Some(self.text_of(&documents, at, self)?.len()));
        if rules.flat_map(|rule| &rule.texts).map(|text| text.body.len()).chain(of_documents).sum::<usize>() <= least {
            return Vec::new();
        }
        let files = self.with_repository(|repository| repository.files()).into_iter().flatten();
        let mut files = Vec::from_iter(files.filter(|path| !path.starts_with(FOLDER) && !is_in_skill(path)));
        files.extend(files.is_empty().then(|| "any file".into()));
        // What lies in a hidden folder makes a poor example.
        files.sort_by(|a, b| (a.starts_with('.'), a).cmp(&(b.starts_with('.'), b)));
        let mut sets = HashMap::<Vec<String>, Weight>::new();
        for path in files {
            let rules = self.rules_for(&[Change::of(&path, PathKind::Walked)]);
            let mut chosen = rules.chosen();
            chosen.retain(|it| !matches!(it.pick, Pick::Candidate(at) if rules.documents.candidates.list[at].whose == Whose::Person));
            let weigh = || {
                let sections = self.sections(&rules, &chosen, self).into_iter();
                let mut texts = Vec::from_iter(sections.map(|section| (section.origin, section.text.len())));
                texts.sort_by_key(|(_, bytes)| std::cmp::Reverse(*bytes));
                Weight { path, files: 0, bytes: texts.iter().map(|(_, bytes)| bytes).sum(), texts }
            };
            let origins = chosen.iter().map(|chosen| chosen.pick.origin(&documents.candidates)).collect();
            sets.entry(origins).or_insert_with(weigh).files += 1;
        }
        let mut weights = Vec::from_iter(sets.into_values().filter(|weight| weight.bytes > least));
        weights.sort_by(|a, b| (b.bytes, &a.path).cmp(&(a.bytes, &b.path)));
        weights
    }
}
