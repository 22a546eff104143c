//! Which rules apply to a path, and why the others don't.

use std::collections::HashSet;

use super::rules::{distinct, targets};
use crate::guide::context::view::View;
use crate::guide::reply::failure::Failure;
use crate::rules::conditions::Verdict;
use crate::rules::select::sections;
use crate::rules::select::{Candidates, Pick, choose, why_not, why_unmatched};
use crate::rules::{Repository, Target, Trigger};
use crate::text::problem::Problem;

pub(crate) struct Explanation {
    /// From the root.
    pub path: String,
    /// The most specific last.
    pub applying: Vec<Judged>,
    /// What a model is sent for it: each text once.
    pub total_bytes: usize,
    pub others: Vec<Judged>,
    pub left_out: Vec<Problem>,
}

pub(crate) struct Judged {
    pub origin: String,
    pub bytes: usize,
    pub reason: String,
}

impl View<'_> {
    /// The origins of the rules that apply without being asked for.
    pub(crate) fn automatic_rules(&self) -> Result<Vec<String>, Failure> {
        self.with_repository(|shelf| {
            let (documents, scopes) = (self.documents_on(shelf)?, shelf.repository.as_mut().map(Repository::all));
            let rules = scopes.iter().flatten().flat_map(|scope| &scope.rules);
            let files = rules
                .filter(|rule| matches!(rule.trigger, Trigger::Folder | Trigger::Globs(_)))
                .map(|rule| rule.path.clone());
            Ok((0..documents.scoped.documents.len()).map(|at| documents.origin(at)).chain(files).collect())
        })
    }

    pub(crate) fn explain(&self, path: &str) -> Result<Explanation, Failure> {
        let (documents, targets, everything) = self.with_repository(|shelf| {
            let everything = shelf.repository.as_mut().map(Repository::all).unwrap_or_default();
            Ok((self.documents_on(shelf)?, targets(self, shelf, &[path.into()])?, everything))
        })?;
        let path = targets.first().map(|target| target.path.clone()).unwrap_or_default();
        let judged = |pick: Pick<'_>, reason| {
            let bytes = match pick {
                Pick::File(rule) => rule.texts.iter().map(|text| text.body.len()).sum(),
                Pick::Candidate(at) => documents.text(at).map_or(0, |text| text.len()),
            };
            Judged { origin: pick.origin(&documents), bytes, reason }
        };
        let chosen = choose(&documents, targets.iter().map(Target::aim));
        let applying = Vec::from_iter(chosen.iter().map(|chosen| judged(chosen.pick, chosen.reason.clone())));
        let scopes = distinct(everything.iter().chain(targets.iter().flat_map(|target| &target.scopes)));
        let scoped = documents.scoped.documents.iter().enumerate();
        let scoped =
            scoped.map(|(at, it)| (Pick::Candidate(at), why_unmatched(documents.matcher(), at, &it.globs, &path)));
        let files = scopes.iter().flat_map(|scope| {
            scope.rules.iter().enumerate().map(|(at, rule)| (Pick::File(rule), why_not(scope, at, &path)))
        });
        let mut named = HashSet::<String>::from_iter(applying.iter().map(|rule| rule.origin.clone()));
        let others = scoped.chain(files).filter(|(pick, _)| named.insert(pick.origin(&documents)));
        let unmet = |pick: Pick<'_>| match pick.judge(&documents, targets.first().and_then(|it| it.subject.as_ref())) {
            Verdict::Met(reason) | Verdict::Unmet(reason) => reason,
        };
        let others =
            others.map(|(pick, reason)| judged(pick, reason.unwrap_or_else(|| unmet(pick)) + &pick.credit())).collect();
        let total_bytes = sections(&documents, &chosen).iter().map(|section| section.text.len()).sum();
        let problems = self
            .shared
            .iter()
            .flat_map(|shared| &shared.problems)
            .chain(&documents.scoped.problems)
            .chain(scopes.iter().flat_map(|scope| scope.left_out()));
        let left_out = problems.filter(|problem| named.insert(problem.to_string())).cloned().collect();
        Ok(Explanation { path, applying, total_bytes, others, left_out })
    }
}
