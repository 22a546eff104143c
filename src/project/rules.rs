//! Which rules has this change? The hook, `get_rules`, `explain` and the gate all get their answer here. [RULE-4]

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::documents::DocumentRules;
use super::open::Project;
use super::shelf::Shelf;
use crate::content::view::scene::Reader;
use crate::repo::change::{Change, PathKind};
use crate::rules::rule::Rule;
use crate::rules::scope::Scope;
use crate::rules::select::{self, Chosen, Pick, Section, Target, choose};
use crate::text::problem::Problem;

const MAX_OTHER_REASONS: usize = 20;

/// The rules that bear on some changes.
pub(crate) struct Applicable {
    /// Each path as it was given and, where links lead it elsewhere, as it resolves.
    pub targets: Vec<Target>,
    pub documents: Arc<DocumentRules>,
    host: Option<&'static str>,
}

/// Each scope once.
pub(crate) fn distinct<'a>(scopes: impl IntoIterator<Item = &'a Arc<Scope>>) -> Vec<&'a Arc<Scope>> {
    let mut seen = HashSet::new();
    scopes.into_iter().filter(|scope| seen.insert(Arc::as_ptr(scope))).collect()
}

impl Applicable {
    /// Those that apply, each once, the most specific last.
    pub(crate) fn chosen(&self) -> Vec<Chosen<'_>> {
        let mut chosen = choose(&self.documents.candidates, &self.targets);
        let is_disabled = |rule: &Rule| self.host.is_some_and(|host| rule.not_for_hosts.contains(&host));
        chosen.retain(|chosen| !matches!(chosen.pick, Pick::File(rule) if is_disabled(rule)));
        chosen
    }

    /// The packs, and the folders from the top down to the paths.
    pub(crate) fn scopes(&self) -> Vec<&Arc<Scope>> {
        distinct(self.targets.iter().flat_map(|target| &target.scopes))
    }

    /// What might have applied, and can't be used.
    pub(crate) fn left_out(&self) -> impl Iterator<Item = &Problem> {
        self.documents.problems.iter().chain(self.scopes().into_iter().flat_map(|scope| scope.left_out()))
    }
}

impl Project<'_> {
    /// It can't fail: where the settings can't be read, the repository's rule files apply all the same.
    pub(crate) fn rules_for(&self, changes: &[Change]) -> Applicable {
        self.with_shelf(|shelf| {
            self.note_if_unread(shelf);
            let unread = |change: &Change| {
                let is_folder = change.kind == PathKind::Folder && !change.path.is_empty();
                vec![Target { path: change.path.clone(), is_folder, is_file: false, scopes: Vec::new(), subject: None }]
            };
            let targets = |change| shelf.repository.as_mut().map_or_else(|| unread(change), |it| it.targets(change));
            Applicable {
                targets: changes.iter().flat_map(targets).collect(),
                documents: self.document_rules(shelf),
                host: self.host,
            }
        })
    }

    /// The texts of the chosen rules, each once, as `reader` is to get them.
    pub(crate) fn sections<'r>(
        &self,
        rules: &Applicable,
        chosen: &[Chosen<'r>],
        reader: &dyn Reader,
    ) -> Vec<Section<'r>> {
        let mut all = self.scoped_sections(rules, chosen, reader);
        // The same words for two folders are given once, with both reasons.
        let mut reasons = HashMap::<u64, Vec<String>>::new();
        for section in all.iter().filter(|section| !section.reason.starts_with("always")) {
            reasons.entry(section.digest).or_default().push(section.reason.clone());
        }
        if rules.targets.len() > 1 {
            for section in &mut all {
                let others =
                    reasons.get(&section.digest).into_iter().flatten().filter(|other| **other != section.reason);
                section.reason += &String::from_iter(others.take(MAX_OTHER_REASONS).map(|other| format!("; {other}")));
            }
        }
        select::each_once(all, |section| section.digest)
    }

    /// As `sections`, but the same words come once for each set of files that they are for.
    pub(crate) fn scoped_sections<'r>(
        &self,
        rules: &Applicable,
        chosen: &[Chosen<'r>],
        reader: &dyn Reader,
    ) -> Vec<Section<'r>> {
        select::sections(&rules.documents.candidates, chosen, |at| self.text_of(&rules.documents, at, reader))
    }

    /// Every scope that has rules or problems. This walks the repository.
    pub(crate) fn all_scopes(&self) -> Vec<Arc<Scope>> {
        self.with_repository(|repository| repository.all()).unwrap_or_default()
    }

    /// `None` if it has nothing to say to this reader, or is broken, which is noted.
    pub(crate) fn text_of(&self, documents: &DocumentRules, at: usize, reader: &dyn Reader) -> Option<String> {
        documents.text(at, || self.scene(reader).ok())
    }

    /// The documents that are rules, up to date.
    pub(crate) fn document_rules(&self, shelf: &mut Shelf) -> Arc<DocumentRules> {
        let is_known = |known: &Arc<DocumentRules>| self.own_shelf.is_some() || self.is_current(&known.made_from);
        let known = shelf.document_rules.take().filter(is_known).unwrap_or_else(|| {
            // A hook has not read the settings, and need not if what it saved the last time still holds.
            let found = if self.loaded.get().is_none() { self.saved_or_new() } else { self.find_document_rules() };
            found.unwrap_or_else(|failure| DocumentRules { trouble: Some(failure.text), ..Default::default() }).into()
        });
        shelf.document_rules.insert(known).clone()
    }
}
