//! `mcp-guide receipts`: which rules an agent had been sent when it changed a file.

use std::path::Path;
use std::process::ExitCode;

use jiff::Timestamp;
use serde_json::json;

use super::options::ReceiptsCommand;
use super::output::{Exit, print, tell};
use crate::hook::history::{Tally, keep_of_branch, receipts_at, tallies, without_confirmed_passes};
use crate::hook::receipts::{How, Occasion, Receipt};
use crate::os;
use crate::project::installation::Installation;
use crate::repo::checkout::relative_to;
use crate::repo::git_dir::{GitDir, checkout_of};
use crate::text::paths::below;
use crate::text::wording::{count, one_line};

/// A moment, a day in UTC, or so long ago.
fn moment(text: &str) -> Result<Timestamp, String> {
    let day = || format!("{text}{}Z", if text.contains('T') { "" } else { "T00:00" }).parse().ok();
    let ago = || {
        let span = text.parse::<jiff::Span>().ok()?.abs();
        Timestamp::now().checked_sub(span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?).ok()
    };
    text.parse()
        .ok()
        .or_else(day)
        .or_else(ago)
        .ok_or_else(|| format!("--since {text}: give a time such as 2h, 3d, 2026-12-01 or 2026-12-01T09:00Z"))
}

pub(crate) fn run(installation: &Installation, command: &ReceiptsCommand) -> Exit {
    let whole =
        std::path::absolute(command.path.as_deref().unwrap_or(Path::new("."))).map_err(|error| error.to_string())?;
    let whole = os::resolve_links(&whole);
    let (top, since) = (checkout_of(&whole), command.since.as_deref().map(moment).transpose()?);
    let (mut receipts, unreadable) = receipts_at(&installation.config_folder, &whole, command.path.is_some(), since);
    if unreadable > 0 {
        tell(format_args!("mcp-guide: {} could not be read", count(unreadable, "line")));
    }
    if let Some(base) = &command.base {
        let git_dir = top.and_then(GitDir::of).ok_or("--base needs a git repository; run it in one")?;
        let (files, forked) = git_dir.changed_on_branch(base).map_err(|reason| format!("--base {base}: {reason}"))?;
        let inside =
            top.and_then(|top| relative_to(top, &whole)).filter(|_| command.path.is_some()).unwrap_or_default();
        let files = Vec::from_iter(files.into_iter().filter(|file| below(file, &inside).is_some()));
        let lines = String::from_iter(keep_of_branch(&mut receipts, &files, forked).iter().map(|file| {
            format!("{} has no receipt: a person changed it, or an agent with no hook did\n", one_line(file))
        }));
        if !command.json {
            print(lines)?;
        } else if !lines.is_empty() {
            tell(lines.trim_end());
        }
        if receipts.is_empty() && !command.json && !command.summary {
            return Ok(ExitCode::SUCCESS);
        }
    }
    match (command.summary, command.json) {
        (true, _) => summary(
            installation,
            top.or(whole.ancestors().find(|it| it.is_dir())).unwrap_or(&whole),
            &receipts,
            command.json,
        ),
        (false, true) => print(format_args!("{:#}\n", json!(receipts))),
        (false, false) if receipts.is_empty() => {
            print("There is no receipt for that. `mcp-guide doctor` says whether the hooks run.\n")
        }
        (false, false) => list(&receipts),
    }
}

fn list(receipts: &[Receipt]) -> Exit {
    let heading = |it: &Receipt| {
        let what = match (it.event, &it.path) {
            (Occasion::Write, path) if it.version > 1 => format!("wrote {}", path.as_deref().unwrap_or_default()),
            (Occasion::Pass | Occasion::Write, path) => {
                format!("had a write let through, of {}", path.as_deref().unwrap_or_default())
            }
            (Occasion::Delivery, Some(path)) => format!("was sent, for {path}"),
            (Occasion::Guardrail, Some(path)) => format!("met guardrails, for {path}"),
            (Occasion::Guardrail, None) => "met guardrails".into(),
            (Occasion::Delivery, None) => "started".into(),
        };
        let commit = it.commit.as_ref().map(|commit| format!(" at {commit:.10}")).unwrap_or_default();
        let branch = it.branch.as_ref().map(|branch| format!(" on {branch}")).unwrap_or_default();
        format!("{:.19}Z {} {} {what}{branch}{commit}", it.time, it.host, it.context)
    };
    for group in without_confirmed_passes(receipts).chunk_by(|a, b| heading(a) == heading(b)) {
        print(format_args!("{}\n", one_line(&heading(group[0]))))?;
        for receipt in group {
            if let Some(outcome) = receipt.outcome {
                let what = json!(outcome).as_str().unwrap_or_default().replace('-', " ");
                let parts = [
                    receipt.guardrail.clone(),
                    receipt.line.map(|line| format!("line {line}")),
                    Some(what),
                    receipt.why.clone(),
                ];
                print(format_args!("  {}\n", one_line(&Vec::from_iter(parts.into_iter().flatten()).join(": "))))?;
                continue;
            }
            let how = match receipt.how {
                None => "no rule applies",
                Some(How::Start) => "sent at the start",
                Some(How::Read) => "sent with a tool's result",
                Some(How::Refusal) => "sent in a refusal",
                Some(How::Return) => "sent at the end of the run",
                Some(How::Host) => "assumed loaded by the host",
                Some(How::Author) => "written by this agent",
                Some(How::Unbriefed) => "UNBRIEFED",
            };
            let rule = receipt
                .rule
                .as_ref()
                .map(|rule| format!("{rule} ({:.8}): ", receipt.sha256.as_deref().unwrap_or_default()));
            let why = receipt.why.as_ref().map(|why| format!(", {why}"));
            print(format_args!(
                "  {}\n",
                one_line(&format!("{}{how}{}", rule.unwrap_or_default(), why.unwrap_or_default()))
            ))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn summary(installation: &Installation, root: &Path, receipts: &[Receipt], json: bool) -> Exit {
    let project = installation.project(root)?;
    project.settings()?;
    let tallies = tallies(project.automatic_rules(), receipts);
    if json {
        return print(format_args!("{:#}\n", json!(tallies)));
    }
    print("  sent     bytes  by host  writes  unbriefed  rule\n")?;
    for Tally { rule, sent, bytes, assumed, writes, unbriefed } in tallies {
        let never = if sent + assumed + writes == 0 { " (never fired)" } else { "" };
        print(format_args!(
            "{sent:>6} {bytes:>9} {assumed:>8} {writes:>7} {unbriefed:>10}  {}{never}\n",
            one_line(&rule)
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}
