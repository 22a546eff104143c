//! `mcp-guide check`: prints the findings.

use std::path::Path;
use std::process::ExitCode;

use clap::builder::styling::AnsiColor;

use super::options::{Check, CheckFormat};
use super::output::{Exit, print, print_styled, tell};
use crate::hook::start_size::start_overflow;
use crate::hosts::AgentHost;
use crate::lint::report::{Report, Severity};
use crate::lint::{base, formats, gate};
use crate::project::installation::Installation;
use crate::text::wording::one_line;

pub(crate) fn run(installation: &Installation, root: &Path, options: &Check) -> Exit {
    let (mut report, top) = gate::check(installation, root)?;
    if let Some(base) = &options.base {
        base::keep_new(installation, root, base, &mut report).map_err(|reason| format!("--base {base}: {reason}"))?;
    }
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
    Ok(if report.fails(options.strict) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn in_colour(report: &Report, with_ids: bool) -> Exit {
    let (apart, shared): (Vec<_>, Vec<_>) =
        report.0.iter().partition(|it| it.is_personal && it.severity == Severity::Warning);
    for (at, diagnostic) in shared.iter().chain(&apart).enumerate() {
        if at == shared.len() {
            print("These are about your own files, and don't fail --strict:\n")?;
        }
        let colour = if diagnostic.severity == Severity::Error { AnsiColor::Red } else { AnsiColor::Yellow };
        let id = if with_ids { format!(" [{}]", diagnostic.id) } else { String::new() };
        print(format_args!("{}:{}: ", one_line(&diagnostic.file), diagnostic.line))?;
        print_styled(colour.on_default().bold(), diagnostic.word())?;
        print(format_args!(": {}{id}\n  fix: {}\n", one_line(&diagnostic.message), one_line(&diagnostic.fix)))?;
    }
    print(formats::totals(report))
}
