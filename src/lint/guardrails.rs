//! A repository's guardrails: whether each can be read, does what its examples say, and still quotes its rule. [GUARD-10]

use std::time::{Duration, Instant};

use super::finding::Finding;
use super::report::Report;
use super::report::Severity::{Error, Warning};
use super::rules::Globs;
use crate::guardrails::guardrail::{GuardrailKind, QuotedRule, Verb};
use crate::project::team::folder::Team;
use crate::rules::reader::MAX_RULE_BYTES;
use crate::text::markdown::has_words;
use crate::text::paths::below;

const TIME_FOR_EXAMPLES: Duration = Duration::from_secs(10);

fn stale(team: &Team, QuotedRule { file, says }: &QuotedRule, is_own: bool) -> Option<String> {
    let (mut visit, shown) = (team.tree.visit(), team.tree.shown(file));
    let text = match visit.admit_own(file) {
        // A pack's `include` may have left that file out.
        Err(_) if !is_own => return None,
        Err(barred) => Err(barred.reason()),
        Ok(place) => visit.read(&place, MAX_RULE_BYTES).map_err(|error| format!("can't be read: {error}")),
    };
    match text {
        Ok(text) if has_words(&text, says) => None,
        Ok(_) => Some(format!(
            "{shown}, which does not say \"{says}\"; quote the rule as it stands, or remove the guardrail if the rule is gone"
        )),
        Err(reason) => Some(format!("{shown}, which {reason}")),
    }
}

/// Gives the globs that should match a file.
pub(crate) fn check(team: &Team, report: &mut Report) -> Vec<Globs> {
    let mut globs = Vec::new();
    for source in team.guardrails().into_iter().filter(|source| source.disabled_by.is_none()) {
        let path = team.tree.top.join(&source.file);
        let file = match source.parse() {
            Ok(file) => file,
            Err((line, reason)) => {
                report.reason(Finding::BadGuardrail, Error, &path, line, &reason);
                continue;
            }
        };
        let (guardrail, line_of) = (&file.guardrail, |key| file.layout.line_of(&[key]));
        if let Some(reason) = guardrail.rule.as_ref().and_then(|rule| stale(team, rule, source.is_own)) {
            report.reason(
                Finding::StaleQuote,
                Error,
                &path,
                line_of("rule"),
                &format!("`{}` quotes {reason}", guardrail.id),
            );
        }
        // A pack is written for many repositories, and a subfolder does not see all files.
        match &guardrail.kind {
            _ if !source.is_own || file.layout.at(&["files"]).is_none() || team.home != team.tree.base => {}
            GuardrailKind::Command(_) => {
                report.add(
                    Finding::IgnoredKey,
                    Warning,
                    &path,
                    line_of("files"),
                    "`command` ignores `files`",
                    "remove it",
                );
            }
            // Its aim is that there is no such file.
            GuardrailKind::Change { verbs, .. } if verbs.contains(&Verb::Create) => {}
            _ => {
                let home = globset::escape(&team.home);
                let from_home =
                    guardrail.files.iter().filter(|glob| !glob.starts_with('!')).filter_map(|glob| below(glob, &home));
                globs.push(Globs {
                    file: path.clone(),
                    line: line_of("files"),
                    globs: from_home.map(String::from).collect(),
                });
            }
        }
        let start = Instant::now();
        for (line, reason) in file.failing_examples(&|| start.elapsed() > TIME_FOR_EXAMPLES) {
            report.reason(Finding::BadExample, Error, &path, line, &reason);
        }
    }
    globs
}
