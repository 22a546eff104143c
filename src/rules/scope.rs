//! The rules of one folder.

use std::collections::{BTreeSet, HashSet};

use super::formats::{AGENTS_OVERRIDE, Dialect, Trigger};
use super::matcher::Matcher;
use super::rule::Rule;
use crate::os::Evidence;
use crate::text::problem::Problem;

/// The rules of one folder: the root, a package in it, or a folder above it.
#[derive(Debug, Default)]
pub(crate) struct Scope {
    pub rules: Vec<Rule>,
    /// Files that are broken, and imports and links that are left out.
    pub problems: Vec<Problem>,
    /// Owners are positions in `rules`.
    pub matcher: Matcher,
    /// The positions of those that apply to their whole folder.
    pub for_folder: Vec<usize>,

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

impl Scope {
    /// An empty override overrides nothing, as in Codex.
    pub(crate) fn apply_overrides(&mut self) {
        let is_override = |rule: &&Rule| rule.format.place == AGENTS_OVERRIDE && !rule.texts[0].body.is_empty();
        let packages = Vec::from_iter(self.rules.iter().filter(is_override).map(|rule| rule.package.clone()));
        for rule in self.rules.iter_mut() {
            if rule.format.place == "AGENTS.md" && packages.contains(&rule.package) {
                (rule.trigger, rule.off_because) = (Trigger::Off, "AGENTS.override.md replaces it");
            }
        }
    }

    /// `names_of` gives each entry that would name a rule. `for_hosts` has entries with the hosts that they are for.
    pub(crate) fn disable(
        &mut self,
        entries: &[String],
        for_hosts: &[(String, Vec<&'static str>)],
        names_of: impl Fn(&Rule) -> BTreeSet<String>,
    ) {
        if entries.is_empty() && for_hosts.is_empty() {
            return;
        }
        let entries = HashSet::<&String>::from_iter(entries);
        for rule in self.rules.iter_mut() {
            for name in names_of(rule) {
                let hosts = for_hosts.iter().filter(|(entry, _)| *entry == name).flat_map(|(_, hosts)| hosts);
                let before = rule.not_for_hosts.len();
                rule.not_for_hosts.extend(hosts);
                if entries.contains(&name) {
                    (rule.trigger, rule.off_because, rule.is_hidden) =
                        (Trigger::Off, "the project file disables it", true);
                }
                if entries.contains(&name) || rule.not_for_hosts.len() > before {
                    self.disabled_by.push(name);
                }
            }
        }
    }

    pub(crate) fn with_matcher(self) -> Self {
        let globs = self.rules.iter().enumerate().filter_map(|(at, rule)| match &rule.trigger {
            Trigger::Globs(globs) => Some((at, globs)),
            Trigger::Folder | Trigger::OnRequest | Trigger::Off => None,
        });
        let for_folder = (0..self.rules.len()).filter(|at| self.rules[*at].trigger == Trigger::Folder).collect();
        Self { matcher: Matcher::of_sound(globs), for_folder, ..self }
    }

    /// Those that a model may be told of.
    pub(crate) fn visible(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(|rule| rule.trigger != Trigger::Off && !rule.is_hidden)
    }

    pub(crate) fn skills(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(|rule| rule.format.dialect == Dialect::Skill && rule.trigger != Trigger::Off)
    }

    /// All that a result must name. [HOST-5]
    pub(crate) fn left_out(&self) -> impl Iterator<Item = &Problem> {
        self.problems.iter().chain(self.unserved.iter().map(|(_, problem)| problem))
    }
}
