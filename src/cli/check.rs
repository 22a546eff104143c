//! `mcp-guide check`: prints the findings.

use std::path::Path;
use std::process::ExitCode;

use clap::builder::styling::AnsiColor;

use super::options::{Check, CheckFormat};
use super::output::{Exit, print, print_styled, tell};
use crate::hook::start_size::start_overflow;
use crate::hosts::AgentHost;
use crate::lint::report::{Report, Severity};
use crate::lint::{self, formats};
use crate::project::installation::Installation;
use crate::text::wording::one_line;

pub(crate) fn run(installation: &Installation, root: &Path, options: &Check) -> Exit {
    let (report, top) = lint::check(installation, root)?;
    match if options.json { CheckFormat::Json } else { options.format } {
        CheckFormat::Text => in_colour(&report, options.strict),
        CheckFormat::Json => print(formats::json(&report)),
        CheckFormat::Sarif => print(formats::sarif(&report, &top)),
        CheckFormat::Github => print(formats::github(&report, &top)),
    }?;
    // No finding, since nothing is lost: a gate must not fail for it.
    let hosts =
        AgentHost::all().map(AgentHost::facts).filter(|host| host.marks.iter().any(|mark| top.join(mark).exists()));
    if let Some(overflow) = start_overflow(installation, &top, &Vec::from_iter(hosts)) {
        tell(format_args!("note: {overflow}"));
    }
    let failures = if options.strict { report.0.len() } else { report.count(Severity::Error) };
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn in_colour(report: &Report, with_ids: bool) -> Exit {
    for diagnostic in &report.0 {
        let colour = if diagnostic.severity == Severity::Error { AnsiColor::Red } else { AnsiColor::Yellow };
        let id = if with_ids { format!(" [{}]", diagnostic.id) } else { String::new() };
        print(format_args!("{}:{}: ", one_line(&diagnostic.file), diagnostic.line))?;
        print_styled(colour.on_default().bold(), diagnostic.word())?;
        print(format_args!(": {}{id}\n  fix: {}\n", one_line(&diagnostic.message), one_line(&diagnostic.fix)))?;
    }
    print(formats::totals(report))
}
