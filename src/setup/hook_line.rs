//! The command that a host runs for a hook.

use serde_json::json;

use super::change::FileOwner;
use super::command::{CommandLine, PROGRAM};
use crate::hook::output::REFUSED;
use crate::hosts::call::{HookOutput, Moment};
use crate::hosts::facts::{Facts, HookEvent, HookLines, Hooks};
use crate::machine::briefing::Via;

/// It stands in quotes in two shells and in JavaScript, so it has no quote or operator.
pub(crate) const MISSING: &str = "mcp-guide is not installed, so the rules and guardrails of this repository are off. Nothing is blocked. \
    To install it, run cargo install --locked --path . in a clone of the Rust mcp-guide, or ask your team for one of its packages.";

#[derive(Clone, Copy, PartialEq)]
enum HookShell {
    Posix,
    PowerShell,
}

fn quoted(word: &str, shell: HookShell) -> String {
    match shell {
        _ if word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:".contains(c)) => word.into(),
        HookShell::Posix => format!("'{}'", word.replace('\'', "'\\''")),
        // It takes the curly quotes for that one too.
        HookShell::PowerShell => {
            let doubled = |c| std::iter::repeat_n(c, if "'‘’‚‛".contains(c) { 2 } else { 1 });
            format!("'{}'", String::from_iter(word.chars().flat_map(doubled)))
        }
    }
}

pub(crate) fn options(invocation: &CommandLine, owner: FileOwner<'_>) -> Vec<String> {
    owner.is_user().then(|| "--user".into()).into_iter().chain(invocation.folders.concat()).collect()
}

/// What a start prints for a teammate who lacks the program. Where the host has no way to the person, the model passes it on.
fn notice(hooks: &Hooks, event: &HookEvent) -> Option<String> {
    let folder = std::env::temp_dir();
    let call = (hooks.read)(&(hooks.first_input)(folder.to_str()?), event.name);
    let call = call.filter(|call| matches!(call.moment, Moment::Start(_)) && event.name == hooks.events[0].name)?;
    match hooks.notice_key.map_or_else(
        || (hooks.answer)(&call, Via::Start, &format!("Tell the person: {MISSING}")),
        |key| json!({key: MISSING}).into(),
    ) {
        HookOutput::Json(answer) => Some(answer.to_string()),
        HookOutput::Plain(text) => Some(text),
        HookOutput::Failure(_) | HookOutput::Later => None,
    }
}

/// Some hosts block a write when a hook fails, so it ends well even where the program is missing. A project's
/// line is shared between systems, so the POSIX one is also harmless in PowerShell and cmd. [HOOK-7]
fn line(words: &[String], notice: Option<&str>, refuses_by_status: bool, shell: HookShell) -> String {
    // Windows takes either slash, and only this one is a plain character to each of its shells.
    let plain =
        |word: &String| if cfg!(windows) && !word.starts_with(r"\\?") { word.replace('\\', "/") } else { word.clone() };
    let words = Vec::from_iter(words.iter().map(|word| quoted(&plain(word), shell)));
    let call = if shell == HookShell::PowerShell && words[0].starts_with('\'') { "& " } else { "" };
    let then = match (notice.map(|notice| quoted(notice, shell)), shell) {
        (Some(notice), HookShell::Posix) => format!(" sh -c 'if ! hash {PROGRAM}; then echo $1; fi' sh {notice};"),
        (Some(notice), HookShell::PowerShell) => {
            format!(" if (-not (Get-Command {PROGRAM} -ErrorAction Ignore)) {{ {notice} }};")
        }
        (None, _) if !refuses_by_status => String::new(),
        (None, HookShell::Posix) => format!(" if [ $? = {REFUSED} ]; then exit 2; fi;"),
        (None, HookShell::PowerShell) => format!(" if ($LASTEXITCODE -eq {REFUSED}) {{ exit 2 }};"),
    };
    format!("{call}{};{then} exit 0", words.join(" "))
}

pub(crate) fn lines(
    host: &Facts,
    hooks: &Hooks,
    event: &HookEvent,
    invocation: &CommandLine,
    owner: FileOwner<'_>,
) -> HookLines {
    let start = [invocation.program.clone(), "hook".into(), host.name.into()];
    let words = Vec::from_iter(
        start.into_iter().chain(hooks.names_event.then(|| event.name.into())).chain(options(invocation, owner)),
    );
    let notice = notice(hooks, event).filter(|_| !owner.is_user());
    let [posix, powershell] = [HookShell::Posix, HookShell::PowerShell]
        .map(|shell| line(&words, notice.as_deref(), hooks.refuses_by_status, shell));
    let is_for_powershell = cfg!(windows) && !hooks.brings_bash && (owner.is_user() || hooks.refuses_by_status);
    HookLines { native: if is_for_powershell { &powershell } else { &posix }.clone(), posix, powershell }
}
