//! Runs a guardrail's examples through the judge, since a wrong pattern fails in silence. [GUARD-10]

use std::rc::Rc;

use super::format::{Example, GuardrailFile, endings};
use super::guardrail::{Guardrail, GuardrailKind};
use super::judge::{FileChange, Judge, Offence};
use super::language::{Deadline, language_of};
use super::syntax::in_go_function;
use crate::repo::file_text::FileText;
use crate::rules::matcher::Matcher;
use crate::text::paths::{file_name, join};
use crate::text::shell::ShellDialect;
use crate::text::shell::programs::invocations;
use crate::text::yaml::reading::FileFault;

/// Whether the example is a breach in any of the languages that it may be in.
fn is_breach(judge: &Judge, example: &Example, endings: &[&str], is_late: Deadline<'_>) -> Result<bool, String> {
    let kind = &judge.guardrails[0].kind;
    if !kind.reads_text() {
        let found = invocations(&example.text, ShellDialect::Posix);
        return Ok(!judge.commands(&found).is_empty() || !judge.runs(&found).is_empty());
    }
    let paths = match &example.path {
        Some(path) => vec![file_name(path).to_owned()],
        None if !endings.is_empty() => endings.iter().map(|ending| format!("example.{ending}")).collect(),
        None if matches!(kind, GuardrailKind::Syntax(_)) => {
            return Err("`files` does not show this example's language; write it as {path: a.ts, text: '…'}".into());
        }
        None => vec!["example".into()],
    };
    let mut changes = Vec::new();
    for path in paths {
        let is_go = language_of(&path) == language_of("a.go") && matches!(kind, GuardrailKind::Syntax(_));
        let texts = [example.text.clone()].into_iter().chain(is_go.then(|| in_go_function(&example.text)));
        changes.extend(texts.map(|text| FileChange::of(&path, FileText::Missing, FileText::of(&text))));
    }
    let judgement = judge.files(&changes, &|_| is_late());
    match judgement.unjudged.first() {
        Some((_, reason)) => Err(format!("this example was not judged, since {reason}; shorten it")),
        None => Ok(judgement.breaches.iter().any(|breach| breach.offence != Offence::Waiver)),
    }
}

impl GuardrailFile {
    pub fn failing_examples(self, is_late: Deadline<'_>) -> Vec<FileFault> {
        let Self { guardrail, examples, layout } = self;
        let (kind, is_run) = (guardrail.kind.name(), matches!(guardrail.kind, GuardrailKind::Run(_)));
        let are_needed = guardrail.kind.reads_text() || matches!(guardrail.kind, GuardrailKind::Command(_));
        let mut faults = Vec::new();
        if !are_needed && !is_run {
            return Vec::from_iter(
                examples.first().map(|it| (it.line, format!("`{kind}` has no examples; remove them"))),
            );
        }
        for (key, is_bad) in [("bad", true), ("good", false)] {
            if are_needed && !examples.iter().any(|example| example.is_bad == is_bad) {
                faults.push((
                    layout.line_of(&["examples"]),
                    format!("it has no `{key}` example; add `examples: {{bad: [...], good: [...]}}`"),
                ));
            }
        }
        let (files, home) = (guardrail.files.clone(), guardrail.home.clone());
        let (matcher, endings) = (Matcher::of_sound([(0, &files)]), endings(&files));
        // An example's path shows its language, and need not be one of `files`.
        let judge = Judge::new(vec![Rc::new(Guardrail {
            files: vec!["**".into()],
            rule: None,
            scope: Vec::new(),
            ..guardrail
        })]);
        for example in &examples {
            let is_excluded =
                example.path.as_ref().is_some_and(|path| matcher.exclusion(0, &join(&home, path)).is_some());
            let shown = format!("{:.60}", example.text.trim().lines().next().unwrap_or_default().replace("; ", ";"));
            // For `run`, a good command is one that matches.
            let reason =
                match is_breach(&judge, example, &endings, is_late).map(|found| (found && !is_excluded) != is_run) {
                    Ok(is_breach) if is_breach == example.is_bad => continue,
                    Ok(true) => format!("the good example `{shown}` is a breach; correct `{kind}`, or the example"),
                    Ok(false) => format!("the bad example `{shown}` is no breach; correct `{kind}`, or the example"),
                    Err(reason) => reason,
                };
            faults.push((example.line, reason));
        }
        faults
    }
}
