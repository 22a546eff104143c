//! What a breach is called, for the model and for people alike.

use super::guardrail::{GuardrailKind, Verb};
use super::judge::{Breach, Offence};
use super::matches::WAIVER;
use crate::machine::enforcement::Level;
use crate::text::wording::some_of;

const MAX_NAMED: usize = 3;

impl Breach {
    /// What its file or command does wrong, as the end of a sentence.
    pub(crate) fn deed(&self) -> String {
        match (&self.offence, &self.guardrail.kind) {
            (Offence::Match, _) => "breaks this guardrail".into(),
            (Offence::MatchBesideWaiver, _) => {
                format!("breaks this guardrail, which only a comment `{WAIVER}{}: REASON` waives", self.guardrail.id)
            }
            (Offence::Waiver, _) => "has a new waiver, which only a person may give".into(),
            (Offence::Lack, GuardrailKind::Needs(pattern)) => format!("lacks a match of /{:.100}/", pattern.source),
            (Offence::Change(verb), kind) => {
                let word = match verb {
                    Verb::Create => "created",
                    Verb::Edit => "edited",
                    Verb::Delete => "deleted",
                };
                let how =
                    if matches!(kind, GuardrailKind::Change { only_by_hand: true, .. }) { " by hand" } else { "" };
                let unless = if self.level() == Level::Ask { " without the person's approval" } else { "" };
                format!("must not be {word}{how}{unless}")
            }
            (Offence::NoCompanion, GuardrailKind::With(globs)) => {
                let names = Vec::from_iter(globs.iter().map(|glob| glob.trim_start_matches("**/").to_owned()));
                format!("changed, and none of these did: {}", some_of(&names, MAX_NAMED))
            }
            (Offence::NotRun, GuardrailKind::Run(patterns)) => {
                let names = Vec::from_iter(patterns.iter().map(|pattern| format!("`{}`", pattern.written)));
                format!("changed, and none of these has succeeded since: {}", some_of(&names, MAX_NAMED))
            }
            (Offence::Command, _) if self.level() == Level::Ask => "needs the person's approval".into(),
            (Offence::Command, _) if self.level() == Level::Remind => "is advised against".into(),
            (Offence::HooksOut, _) => "would stop hooks of mcp-guide".into(),
            (Offence::Command | Offence::Lack | Offence::NoCompanion | Offence::NotRun, _) => "is not allowed".into(),
        }
    }

    /// The prose that its guardrail enforces.
    pub(crate) fn quotation(&self) -> Option<String> {
        let rule = self.guardrail.rule.as_ref()?;
        Some(format!("{} says: \"{}\"", rule.file, Vec::from_iter(rule.says.split_whitespace()).join(" ")))
    }
}
