//! `mcp-guide receipts`: which rules an agent had been sent when it changed a file.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::process::ExitCode;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::options::{Cli, ReceiptsCommand};
use super::output::{Exit, print, tell};
use super::terminal::Terminal;
use crate::os;
use crate::rules::checkout::relative_to;
use crate::rules::git_dir::checkout_of;
use crate::runtime::receipts::{How, Occasion, Receipt, Receipts};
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

pub fn run(cli: &Cli, command: &ReceiptsCommand) -> Exit {
    let whole =
        std::path::absolute(command.path.as_deref().unwrap_or(Path::new("."))).map_err(|error| error.to_string())?;
    let whole = os::resolve_links(&whole);
    let (top, since) = (checkout_of(&whole), command.since.as_deref().map(moment).transpose()?);
    let (mut unreadable, mut ways) = (0, BTreeMap::new());
    let all = Receipts::in_config_folder(&cli.config_folder()?);
    let mut is_wanted = |receipt: &Receipt| {
        let inside = ways.entry(receipt.root.clone()).or_insert_with(|| relative_to(Path::new(&receipt.root), &whole));
        let is_here = inside.as_ref().is_some_and(|inside| {
            command.path.is_none() || below(receipt.path.as_deref().unwrap_or_default(), inside).is_some()
        });
        is_here && since.is_none_or(|since| receipt.time.parse().is_ok_and(|time: Timestamp| time >= since))
    };
    let readable = all.read().inspect(|line| unreadable += usize::from(line.is_none())).flatten();
    let receipts = Vec::from_iter(readable.filter(&mut is_wanted));
    if unreadable > 0 {
        tell(format_args!("mcp-guide: {} could not be read", count(unreadable, "line")));
    }
    match (command.summary, command.json) {
        (true, _) => {
            summary(cli, top.or(whole.ancestors().find(|it| it.is_dir())).unwrap_or(&whole), &receipts, command.json)
        }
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
            (Occasion::Write, path) => format!("wrote {}", path.as_deref().unwrap_or_default()),
            (Occasion::Delivery, Some(path)) => format!("was sent, for {path}"),
            (Occasion::Delivery, None) => "started with".into(),
        };
        format!("{:.19}Z {} {} {what}", it.time, it.host, it.context)
    };
    for group in receipts.chunk_by(|a, b| heading(a) == heading(b)) {
        print(format_args!("{}\n", one_line(&heading(&group[0]))))?;
        for receipt in group {
            let how = match receipt.how {
                None => "no rule applies",
                Some(How::Start) => "sent at the start",
                Some(How::Read) => "sent after a read",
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

#[derive(Default, Serialize)]
struct Tally {
    rule: String,
    /// A rule that came in parts counts once for each.
    sent: usize,
    bytes: usize,
    assumed: usize,
    writes: usize,
    unbriefed: usize,
}

fn summary(cli: &Cli, root: &Path, receipts: &[Receipt], json: bool) -> Exit {
    let known: HashSet<String> = Terminal::bound(cli, root)?.look(|view| view.automatic_rules())?.into_iter().collect();
    let mut tallies = BTreeMap::from_iter(known.into_iter().map(|rule| (rule, Tally::default())));
    for (rule, receipt) in receipts.iter().filter_map(|receipt| Some((receipt.rule.clone()?, receipt))) {
        let tally = tallies.entry(rule).or_default();
        match (receipt.event, receipt.how) {
            (Occasion::Delivery, Some(How::Host)) => tally.assumed += 1,
            (Occasion::Delivery, _) => (tally.sent, tally.bytes) = (tally.sent + 1, tally.bytes + receipt.bytes),
            (Occasion::Write, how) => {
                tally.writes += 1;
                tally.unbriefed += usize::from(how == Some(How::Unbriefed));
            }
        }
    }
    let mut tallies = Vec::from_iter(tallies.into_iter().map(|(rule, tally)| Tally { rule, ..tally }));
    tallies.sort_by_key(|tally| std::cmp::Reverse((tally.bytes, tally.writes + tally.assumed)));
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
