//! What a host is asked about a rule, to say whether it sends that rule by itself. Where that is not
//! sure, the answer is no, and we send it. [HOOK-3]

use std::path::Path;
use std::sync::Arc;

use crate::rules::formats::Trigger;
use crate::rules::rule::{Rule, Text};
use crate::rules::scope::Scope;
use crate::rules::select::{Chosen, Pick};
use crate::text::paths::below;

pub(crate) struct Loading<'a> {
    pub(crate) rule: &'a Rule,

    /// From the top down to the path or folder at hand.
    pub(crate) scopes: &'a [Arc<Scope>],
    pub(crate) text: &'a Text,
    /// The text is one that the rule imports.
    pub(crate) is_import: bool,
    pub(crate) top: &'a Path,
    /// Where the host was started, from the top.
    pub(crate) started_in: &'a str,
}

/// Each text of the chosen rules. No host looks in a pack.
pub(crate) fn loadings<'a>(
    chosen: &'a [Chosen<'a>],
    scopes: &'a [Arc<Scope>],
    top: &'a Path,
    started_in: &'a str,
) -> impl Iterator<Item = Loading<'a>> {
    let rules = chosen.iter().filter_map(|chosen| match chosen.pick {
        Pick::File(rule @ Rule { pack: None, .. }) => Some(rule),
        _ => None,
    });
    rules.flat_map(move |rule| {
        let texts = rule.texts.iter().enumerate();
        texts.map(move |(at, text)| Loading { rule, scopes, text, is_import: at > 0, top, started_in })
    })
}

impl Loading<'_> {
    /// Whether it is this very file or one of this folder's, and not something that it imports.
    pub(crate) fn is(&self, place: &str) -> bool {
        self.rule.format.place == place && !self.is_import
    }

    /// Claude Code and Gemini CLI follow imports five deep, and only those that are plainly written.
    pub(crate) fn is_or_imports(&self, place: &str) -> bool {
        self.rule.format.place == place && self.text.is_plainly_reached
    }

    pub(crate) fn is_at_top(&self) -> bool {
        self.rule.package.is_empty()
    }

    /// Whether it lies where the host was started, or above.
    pub(crate) fn is_on_the_way(&self) -> bool {
        below(self.started_in, &self.rule.package).is_some()
    }

    pub(crate) fn is_always(&self) -> bool {
        self.rule.trigger == Trigger::Folder && self.rule.is_regular
    }

    /// Whether any of the scopes has a file in one of these places.
    pub(crate) fn has_any(&self, places: &[&str]) -> bool {
        self.scopes
            .iter()
            .flat_map(|scope| &scope.rules)
            .any(|rule| rule.pack.is_none() && places.contains(&rule.format.place))
    }

    /// The rules in these places, from the top down.
    pub(crate) fn rules_in(&self, places: &[&str]) -> Vec<&Rule> {
        let rules = self.scopes.iter().flat_map(|scope| scope.rules.iter());
        rules.filter(|rule| rule.pack.is_none() && places.contains(&rule.format.place)).collect()
    }

    /// Whether a host that takes its globs as they are written matches this path too.
    pub(crate) fn matches_as_written(&self, path: &str) -> bool {
        let matches =
            |glob: &String| crate::rules::matcher::compile(glob).is_ok_and(|it| it.compile_matcher().is_match(path));
        self.is_at_top() && self.rule.is_regular && self.rule.plain_globs.iter().any(matches)
    }
}
