//! `mcp-guide verify`: prints the breaches.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::options::{CheckFormat, Verify};
use super::output::{Exit, print, print_coloured, tell};
use crate::lint::formats;
use crate::lint::report::{Diagnostic, Report};
use crate::lint::verify::{Extent, Verification, verify};
use crate::text::wording::{count, one_line};

const COULD_NOT_JUDGE: u8 = 2;

pub(crate) fn run(root: Result<PathBuf, String>, options: &Verify) -> ExitCode {
    root.and_then(|root| judge(&root, options)).unwrap_or_else(|reason| {
        tell(format_args!("mcp-guide: nothing was judged: {reason}"));
        COULD_NOT_JUDGE.into()
    })
}

fn judge(root: &Path, options: &Verify) -> Exit {
    let index_file = std::env::var_os("GIT_INDEX_FILE").map(PathBuf::from);
    let extent = match options {
        Verify { staged: true, .. } => Extent::Staged(index_file.as_deref()),
        Verify { all: true, .. } => Extent::All,
        Verify { base: Some(base), .. } => Extent::Since(base),
        Verify { history: Some(commits), .. } => Extent::History(*commits as usize),
        Verify { .. } => Extent::Worked,
    };
    let found = verify(root, extent, &options.only)?;
    let (report, is_incomplete, is_history) = (&found.report, found.is_incomplete, options.history.is_some());
    let fails = report.fails(options.strict);
    match if options.json { CheckFormat::Json } else { options.format } {
        CheckFormat::Text if is_history => history(found),
        CheckFormat::Text => print_coloured(&formats::annotated(report, true)).and_then(|_| print(found.summary())),
        CheckFormat::Json => print(formats::json(report)),
        CheckFormat::Sarif => print(formats::sarif(report, &found.top)),
        CheckFormat::Github => print(formats::github(report, &found.top)),
    }?;
    Ok(if is_incomplete { COULD_NOT_JUDGE } else { u8::from(fails && !is_history) }.into())
}

/// For each guardrail, the commits that it would have stopped, and where.
fn history(Verification { report, guardrails, commits, .. }: Verification) -> Exit {
    let (hits, others): (BTreeSet<_>, BTreeSet<_>) = report.0.into_iter().partition(|it| it.commit.is_some());
    print_coloured(&formats::annotated(&Report(others), true))?;
    let by_id = BTreeMap::from_iter(guardrails.iter().map(|it| (&it.id, it)));
    if by_id.is_empty() {
        print("There are no guardrails to try.\n")?;
    }
    for (id, guardrail) in by_id {
        let mut by_commit = BTreeMap::<&str, Vec<&Diagnostic>>::new();
        for hit in hits.iter().filter(|hit| hit.id == *id) {
            by_commit.entry(hit.commit.as_deref().unwrap_or_default()).or_default().push(hit);
        }
        match guardrail.kind.is_only_for_hooks() {
            true => print(format_args!("{id}: not tried, since only the hook can see it\n")),
            false => print(format_args!(
                "{id} ({}): hits {} of {}\n",
                guardrail.level.word(),
                by_commit.len(),
                count(commits, "commit")
            )),
        }?;
        // By date, the newest first.
        let mut by_commit = Vec::from_iter(by_commit);
        by_commit.sort_by_key(|(commit, _)| std::cmp::Reverse(commit.split(' ').nth(1)));
        for (commit, mut hits) in by_commit {
            hits.dedup_by_key(|hit| (&hit.file, hit.line));
            print(format_args!("  {}\n", one_line(commit)))?;
            for hit in hits {
                let place = hit
                    .excerpt
                    .as_ref()
                    .map(|(line, ..)| format!(":{}: {}", hit.line, line.trim()))
                    .unwrap_or_default();
                let mark = if hit.is_waived { "(waived) " } else { "" };
                print(format_args!("    {mark}{}\n", one_line(&format!("{}{place}", hit.file))))?;
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}
