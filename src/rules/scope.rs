//! The rules of one folder.

use super::conditions::Conditions;
use super::formats::AGENTS_OVERRIDE;
use super::formats::{Dialect, Format};
use super::matcher::Matcher;
use super::rule::{Rule, Trigger};
use crate::os::Evidence;
use crate::text::problem::Problem;
use std::sync::Arc;

/// The rules of one folder: the root, a package in it, or a folder above it.
#[derive(Debug, Default)]
pub struct Scope {
    pub rules: Vec<Rule>,
    /// Files that are broken, and imports and links that are left out.
    pub problems: Vec<Problem>,
    /// Owners are positions in `rules`.
    pub matcher: Matcher,
    /// One for each of `rules`.
    pub(crate) details: Vec<Details>,
    /// Files that look like rules, and are not served.
    pub(crate) unserved: Vec<(Unserved, Problem)>,
    /// From a folder above the root down to the root. That folder's globs start at the folder.
    pub(crate) lead: String,
    /// The entries of the project file's `disable` that name one of its rules.
    pub(crate) disabled_by: Vec<String>,
    pub(crate) evidence: Evidence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unserved {
    /// A wrong letter case or ending.
    Misnamed,
    /// It lies in an ignored folder.
    Stranger,
    /// An ignore file that can't be used, or a limit, kept part of the repository from being read.
    Unseen,
}

/// What else is known of a rule.
#[derive(Debug)]
pub(crate) struct Details {
    pub format: &'static Format,
    /// The folder that it belongs to, from the top.
    pub package: String,
    /// Any host reads its front matter as we do.
    pub is_regular: bool,
    /// The globs that we take exactly as they are written; none if some glob excludes.
    pub plain_globs: Vec<String>,
    /// Its imports are Markdown, set apart by spaces, and at most four deep.
    pub has_plain_imports: bool,
    /// Why its trigger is `Off`.
    pub off_because: &'static str,
    /// Only a person may ask for it, so it is neither offered nor found by search.
    pub is_hidden: bool,
    pub conditions: Conditions,
    pub pack: Option<Arc<InPack>>,
}

#[derive(Debug)]
pub(crate) struct InPack {
    /// Its position in the project file.
    pub order: usize,
    pub name: String,
    /// The folder that it counts as lying in, from the top.
    pub home: String,
}

impl Scope {
    pub(super) fn add(&mut self, (rule, details): (Rule, Details)) {
        self.rules.push(rule);
        self.details.push(details);
    }

    /// An empty override overrides nothing, as in Codex.
    pub(super) fn apply_overrides(&mut self) {
        let is_override = |(rule, details): &(&Rule, &Details)| {
            details.format.place == AGENTS_OVERRIDE && !rule.texts[0].body.is_empty()
        };
        let packages = Vec::from_iter(self.each().filter(is_override).map(|(_, details)| details.package.clone()));
        for (rule, details) in self.rules.iter_mut().zip(&mut self.details) {
            if details.format.place == "AGENTS.md" && packages.contains(&details.package) {
                (rule.trigger, details.off_because) = (Trigger::Off, "AGENTS.override.md replaces it");
            }
        }
    }

    pub(super) fn disable(&mut self, entries: &[String], names_it: impl Fn(&str, &Rule) -> bool) {
        for (rule, details) in self.rules.iter_mut().zip(&mut self.details) {
            for entry in Vec::from_iter(entries.iter().filter(|entry| names_it(entry, rule))) {
                (rule.trigger, details.off_because, details.is_hidden) =
                    (Trigger::Off, "the project file disables it", true);
                self.disabled_by.push(entry.clone());
            }
        }
    }

    pub(super) fn with_matcher(self) -> Self {
        let globs = self.rules.iter().enumerate().filter_map(|(at, rule)| match &rule.trigger {
            Trigger::Globs(globs) => Some((at, globs)),
            Trigger::Folder | Trigger::OnRequest | Trigger::Off => None,
        });
        Self { matcher: Matcher::of_sound(globs), ..self }
    }

    pub(crate) fn each(&self) -> impl Iterator<Item = (&Rule, &Details)> {
        self.rules.iter().zip(&self.details)
    }

    /// Those that a model may be told of.
    pub(crate) fn visible(&self) -> impl Iterator<Item = (&Rule, &Details)> {
        self.each().filter(|(rule, details)| rule.trigger != Trigger::Off && !details.is_hidden)
    }

    pub(crate) fn skills(&self) -> impl Iterator<Item = (&Rule, &Details)> {
        self.each().filter(|(rule, details)| details.format.dialect == Dialect::Skill && rule.trigger != Trigger::Off)
    }

    /// All that a result must name. [HOST-5]
    pub(crate) fn left_out(&self) -> impl Iterator<Item = &Problem> {
        self.problems.iter().chain(self.unserved.iter().map(|(_, problem)| problem))
    }
}
