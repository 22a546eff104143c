//! A repository's guardrails: whether each can be read, does what its examples say, and still quotes its rule. [GUARD-10]

use std::time::{Duration, Instant};

use pulldown_cmark::{Event, Parser};

use super::finding::Finding;
use super::report::Report;
use super::report::Severity::{Error, Warning};
use super::rules::Globs;
use crate::guardrails::guardrail::{GuardrailKind, QuotedRule, Verb};
use crate::project::team::folder::Team;
use crate::rules::reader::MAX_RULE_BYTES;
use crate::text::paths::below;

const TIME_FOR_EXAMPLES: Duration = Duration::from_secs(10);

/// Without spacing and the marks of emphasis or code.
fn bare(text: &str) -> String {
    text.chars().filter(|c| !c.is_whitespace() && !"*_`".contains(*c)).collect()
}

/// As a reader sees it: without a link's address, a quotation's `>` or an escape.
fn rendered(markdown: &str) -> String {
    let words = Parser::new(markdown).filter_map(|event| match event {
        Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => Some(text),
        _ => None,
    });
    words.map(|text| bare(&text)).collect()
}

fn stale(team: &Team, QuotedRule { file, says }: &QuotedRule, is_own: bool) -> Option<String> {
    let (mut visit, shown) = (team.tree.visit(), team.tree.shown(file));
    let text = match visit.admit_own(file) {
        // A pack's `include` may have left that file out.
        Err(_) if !is_own => return None,
        Err(barred) => Err(barred.reason()),
        Ok(place) => visit.read(&place, MAX_RULE_BYTES).map_err(|error| format!("can't be read: {error}")),
    };
    match text {
        Ok(text) if bare(&text).contains(&bare(says)) || rendered(&text).contains(&bare(says)) => None,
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
