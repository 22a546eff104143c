//! `mcp-guide explain`: which rules apply to a path, and why the others don't.

use std::path::Path;
use std::process::ExitCode;

use clap::builder::styling::Style;

use super::output::{Exit, print, print_styled};
use crate::hook::rehearsal::{Rehearsal, rehearse};
use crate::hosts::facts::Facts;
use crate::project::explain::Judged;
use crate::project::installation::Installation;
use crate::text::wording::{count, one_line};

pub(crate) fn run(installation: &Installation, root: &Path, path: &Path, host: Option<&'static Facts>) -> Exit {
    let project = installation.project(root)?;
    project.settings()?;
    let change = project.change_at(&path.to_string_lossy())?;
    if let Some(host) = host {
        return as_sent(&rehearse(installation, host, root, &change.path)?, &project.guardrails_of(&change.path));
    }
    let (told, path) = (project.explain(&change), one_line(&change.path));
    let line = |rule: &Judged| format!("{} ({}): {}", rule.origin, count(rule.bytes, "byte"), rule.reason);
    if told.applying.is_empty() {
        print(format_args!("No rule applies to {path}.\n"))?;
    }
    let sections: [(String, Vec<String>); 4] = [
        (format!("These apply to {path}, the most specific last:"), told.applying.iter().map(line).collect()),
        ("These don't:".into(), told.others.iter().map(line).collect()),
        ("These can't be used:".into(), told.left_out.iter().map(ToString::to_string).collect()),
        ("These guardrails are about it:".into(), project.guardrails_of(&change.path)),
    ];
    for (at, (heading, lines)) in sections.iter().filter(|(_, lines)| !lines.is_empty()).enumerate() {
        print(if at > 0 { "\n" } else { "" })?;
        print_styled(Style::new().bold(), heading)?;
        print(format_args!("\n{}", String::from_iter(lines.iter().map(|line| format!("  {}\n", one_line(line))))))?;
    }
    match told.applying.len() {
        0 => Ok(ExitCode::SUCCESS),
        _ => print(format_args!("\nIn all, {}.\n", count(told.total_bytes, "byte"))),
    }
}

/// For a new session in the root, whose first act is to write the file.
fn as_sent(Rehearsal { messages, loaded }: &Rehearsal, guardrails: &[String]) -> Exit {
    for (when, text) in messages {
        print_styled(Style::new().bold(), format_args!("{when} ({}):", count(text.len(), "byte")))?;
        print(format_args!("\n{text}\n"))?;
    }
    for (heading, lines) in
        [("The host loads these by itself:", &loaded[..]), ("These guardrails are about it:", guardrails)]
    {
        if !lines.is_empty() {
            print_styled(Style::new().bold(), heading)?;
            print(format_args!(
                "\n{}\n",
                String::from_iter(lines.iter().map(|line| format!("  {}\n", one_line(line))))
            ))?;
        }
    }
    print(format_args!("The hooks send {} in all.\n", count(messages.iter().map(|(_, text)| text.len()).sum(), "byte")))
}
