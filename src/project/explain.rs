//! Which rules apply to a path, and why the others don't.

use std::collections::HashSet;

use super::guardrails::homes_above;
use super::open::Project;
use super::rules::distinct;
use super::team::folder::Team;
use crate::guardrails::guardrail::Guardrail;
use crate::guardrails::judge::Judge;
use crate::repo::change::Change;
use crate::rules::conditions::Verdict;
use crate::rules::formats::Trigger;
use crate::rules::select::{Pick, why_not, why_unmatched};
use crate::text::problem::Problem;
use std::rc::Rc;

pub(crate) struct Explanation {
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

impl Project<'_> {
    /// The origins of the rules that apply without being asked for.
    pub(crate) fn automatic_rules(&self) -> Vec<String> {
        let (documents, scopes) = (self.rules_for(&[]).documents, self.all_scopes());
        let rules = scopes.iter().flat_map(|scope| &scope.rules);
        let files = rules.filter(|rule| matches!(rule.trigger, Trigger::Folder | Trigger::Globs(_)));
        let documents = documents.candidates.list.iter().map(|candidate| candidate.origin.clone());
        documents.chain(files.map(|rule| rule.path.clone())).collect()
    }

    /// A line for each guardrail that is about a path, and for each that is broken.
    pub(crate) fn guardrails_of(&self, path: &str) -> Vec<String> {
        let Some((tree, path)) = self.with_repository(|it| (it.tree.clone(), it.within(path))) else {
            return Vec::new();
        };
        let teams =
            homes_above(&mut tree.visit(), &path).into_iter().filter_map(|home| Team::find(&tree, &home, None).0);
        let (mut sound, mut broken) = (Vec::new(), Vec::new());
        for source in teams.flat_map(|team| team.guardrails()).filter(|it| it.disabled_by.is_none()) {
            match source.guardrail() {
                Ok(guardrail) => sound.push(guardrail),
                Err((line, reason)) => {
                    broken.push(format!("{} is skipped: line {line}: {reason}", tree.shown(&source.file)))
                }
            }
        }
        let line = |it: &Rc<Guardrail>| format!("{} ({}, {}): {}", it.id, it.kind.name(), it.level.word(), it.message);
        Judge::new(sound).covering(&path).into_iter().map(line).chain(broken).collect()
    }

    pub(crate) fn explain(&self, change: &Change) -> Explanation {
        let (rules, everything) = (self.rules_for(std::slice::from_ref(change)), self.all_scopes());
        let (candidates, path) = (&rules.documents.candidates, &change.path);
        let judged = |pick: Pick<'_>, reason| {
            let bytes = match pick {
                Pick::File(rule) => rule.texts.iter().map(|text| text.body.len()).sum(),
                Pick::Candidate(at) => self.text_of(&rules.documents, at, self).map_or(0, |text| text.len()),
            };
            Judged { origin: pick.origin(candidates), bytes, reason }
        };
        let chosen = rules.chosen();
        let applying = Vec::from_iter(chosen.iter().map(|chosen| judged(chosen.pick, chosen.reason.clone())));

        let scopes = distinct(everything.iter().chain(rules.scopes()));
        let documents = candidates.list.iter().enumerate();
        let documents =
            documents.map(|(at, it)| (Pick::Candidate(at), why_unmatched(&candidates.matcher, at, &it.globs, path)));
        let files = scopes.iter().flat_map(|scope| {
            scope.rules.iter().enumerate().map(|(at, rule)| (Pick::File(rule), why_not(scope, at, path)))
        });
        let mut named = HashSet::<String>::from_iter(applying.iter().map(|rule| rule.origin.clone()));
        let subject = rules.targets.first().and_then(|target| target.subject.as_ref());
        let unmet = |pick: Pick<'_>| match pick.judge(candidates, subject) {
            Verdict::Met(reason) | Verdict::Unmet(reason) => reason,
        };
        let others = documents.chain(files).filter(|(pick, _)| named.insert(pick.origin(candidates)));
        let others =
            others.map(|(pick, reason)| judged(pick, reason.unwrap_or_else(|| unmet(pick)) + &pick.credit())).collect();

        let total_bytes = self.sections(&rules, &chosen, self).iter().map(|section| section.text.len()).sum();
        let of_project_file =
            self.settings().into_iter().flat_map(|settings| &settings.layers).flat_map(|layers| &layers.problems);
        let problems =
            of_project_file.chain(&rules.documents.problems).chain(scopes.iter().flat_map(|scope| scope.left_out()));
        let left_out = problems.filter(|problem| named.insert(problem.to_string())).cloned().collect();
        Explanation { applying, total_bytes, others, left_out }
    }
}
