//! Joins a session's guardrails to one event: where it happens, its receipts, and the person's notices.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::changes::Written;
use super::deliver::Delivery;
use super::guard::calls::{Ruled, Ruling};
use super::guard::files::real_path;
use super::guard::session::Guard;
use super::receipts::{Occasion, Outcome, Receipt};
use super::sources::NamedFile;
use crate::hosts::call::Moment;
use crate::hosts::tool_use::ToolUse;
use crate::machine::enforcement::Effect;
use crate::machine::fixing;
use crate::project::guardrails::homes_above;
use crate::repo::tree::Tree;
use crate::text::paths::join;
use crate::text::wording::some_of;

const MAX_NAMED: usize = 12;
/// Of one event.
const MAX_RECEIPTS: usize = 1_000;

pub(crate) struct Guarding<'g, 'a, 'o> {
    pub guard: &'g mut Guard,
    pub delivery: &'g mut Delivery<'a, 'o>,
}

impl Guarding<'_, '_, '_> {
    pub(crate) fn open(&mut self) {
        let call = self.delivery.call;
        let event = match call.moment {
            _ if call.agent.is_some() => None,
            Moment::Prompt { is_notice } => (!is_notice).then_some(fixing::Event::Prompt),
            Moment::Before(_) | Moment::Stop => Some(fixing::Event::Acted),
            _ => None,
        };
        if event.is_some_and(|event| self.guard.step_fixed(event).contains(&fixing::Effect::Renew)) {
            self.delivery.context.notes.prompted = self.delivery.now;
        }
        let mut places = BTreeSet::from_iter(self.delivery.sources.folders(&call.folder));
        places.extend(
            call.tool().iter().flat_map(|tool| self.delivery.sources.named(tool)).map(|file| (file.top, file.path)),
        );
        let mut homes = BTreeSet::new();
        for of_top in Vec::from_iter(places).chunk_by(|a, b| a.0 == b.0) {
            let tree = Tree::at(&of_top[0].0);
            let mut visit = tree.visit();
            for (top, path) in of_top {
                let real = real_path(&mut visit, path).unwrap_or_default();
                homes.extend(homes_above(&mut visit, &real).into_iter().map(|home| (top.clone(), home)));
            }
        }
        self.meet(homes);
    }

    /// For the folders in which a look met a `.mcp-guide`.
    pub(crate) fn meet_folders(&mut self, folders: &[PathBuf]) {
        self.meet(folders.iter().filter_map(|folder| self.delivery.sources.place_of_folder(folder)).collect());
    }

    fn meet(&mut self, homes: BTreeSet<(PathBuf, String)>) {
        self.guard.meet(homes, &mut self.delivery.sources);
        let (changed, broken) = (std::mem::take(&mut self.guard.changed), std::mem::take(&mut self.guard.broken));
        if !changed.is_empty() {
            let ids = some_of(&changed, MAX_NAMED);
            let notice = format!(
                "These guardrails were changed, disabled or deleted: {ids}. They apply as they were until your next prompt."
            );
            self.delivery.answer.notify(notice);
            self.record_guardrails(changed, Outcome::Changed);
        }
        if let Some((_, reason)) = broken.first() {
            let ids = Vec::from_iter(broken.iter().map(|(id, _)| id.clone()));
            let named = some_of(&ids, MAX_NAMED);
            if self.delivery.notify(&named, format!("These guardrails are broken, and are skipped: {named}. {reason}."))
            {
                self.record_guardrails(ids, Outcome::Skipped);
            }
        }
    }

    fn record_guardrails(&mut self, ids: Vec<String>, outcome: Outcome) {
        let ruled =
            |id| Ruled { outcome, top: self.delivery.sources.home.clone(), path: String::new(), id, breach: None };
        self.record(&Ruling { ruled: ids.into_iter().map(ruled).collect(), effects: Vec::new() });
    }

    /// [GUARD-6]
    pub(crate) fn record(&mut self, ruling: &Ruling) {
        for Ruled { outcome, top, path, id, breach } in ruling.ruled.iter().take(MAX_RECEIPTS) {
            let blank = self.delivery.account.receipt(top, Some(path.as_str()).filter(|path| !path.is_empty()));
            let (guardrail, why) =
                if *outcome == Outcome::NotJudged { (None, Some(id.clone())) } else { (Some(id.clone()), None) };
            let (outcome, line) = (Some(*outcome), breach.as_ref().and_then(|breach| breach.line()));
            self.delivery.account.lines.push(Receipt {
                event: Occasion::Guardrail,
                guardrail,
                outcome,
                line,
                why,
                ..blank
            });
        }
        ruling.notices().into_iter().for_each(|notice| self.delivery.answer.notify(notice));
    }

    fn named<'t>(&mut self, tool: &'t ToolUse) -> Vec<NamedFile<'t>> {
        let mut named = self.delivery.sources.named(tool);
        self.guard.add_users_file(self.delivery.hooks, tool, &mut named);
        named
    }

    pub(crate) fn attempt(&mut self, tool: &ToolUse) -> Ruling {
        if self.guard.is_empty() {
            return Ruling::default();
        }
        let (named, folders) = (self.named(tool), self.delivery.sources.folders(&self.delivery.call.folder));
        let mut ruling = self.guard.attempt(tool, &named, &folders, self.delivery.hooks.ask.is_some());
        // A reminder that can't be remembered would never let the retry pass.
        if !ruling.ruled.is_empty()
            && self.guard.save().is_err()
            && ruling.ruled.iter().all(|it| it.outcome == Outcome::Reminded)
        {
            ruling = Ruling::default();
        }
        ruling
    }

    pub(crate) fn land(&mut self, tool: &ToolUse, written: &[Written], looked_in: &[PathBuf]) -> Ruling {
        if self.guard.is_empty() {
            return Ruling::default();
        }
        // A submodule is looked at by itself, but its files have the guardrails of the checkout around it.
        let mut found = Vec::new();
        for of_top in written.chunk_by(|a, b| a.top == b.top) {
            if let Some((top, lead)) = self.delivery.sources.place_of_folder(&of_top[0].top) {
                found.extend(of_top.iter().map(|it| (top.clone(), join(&lead, &it.file.path), it.file.before.clone())));
            }
        }
        let named = self.named(tool);
        let ruling = self.guard.land(tool, &named, found, looked_in);
        self.record(&ruling);
        ruling
    }

    /// Gives the text that the model is sent back with, if it is.
    pub(crate) fn stop(&mut self, written: &[Written]) -> Option<String> {
        self.land(&ToolUse::default(), written, &[]);
        let mut ruling = Ruling::default();
        self.guard.stop(&mut ruling);
        let is_sent_back = ruling.effects.iter().any(|effect| matches!(effect, Effect::Return(_)));
        if is_sent_back {
            self.note_return();
        }
        // A return that can't be counted might be repeated for ever.
        let text = ruling.sending_back().filter(|_| is_sent_back && self.guard.save().is_ok());
        ruling.ruled.retain(|it| text.is_some() || it.outcome == Outcome::Fixed);
        self.record(&ruling);
        text
    }

    pub(crate) fn note_return(&mut self) {
        if self.delivery.hooks.prompts_with_returns && self.delivery.call.agent.is_none() {
            self.guard.step_fixed(fixing::Event::SentBack);
        }
    }

    pub(crate) fn end(&mut self) {
        let mut ruling = Ruling::default();
        self.guard.end(&mut ruling);
        self.record(&ruling);
    }
}
