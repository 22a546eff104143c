//! `mcp-guide doctor`: for each host that is found, whether the server starts and the hooks run.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::change::FileOwner;
use super::command::{PROGRAM, SERVER_OPTIONS, on_path};
use super::{hooks, server};
use crate::content::template::time_ago;
use crate::hook::locked::by_age;
use crate::hook::run::contexts_folder;
use crate::hosts::AgentHost;
use crate::hosts::facts::{Facts, Files, Hooks};
use crate::os;
use crate::os::read_for_editing as read;
use crate::text::printout::Printout;
use crate::text::scalar::boolean;
use crate::text::wording::one_line;

const PATIENCE: Duration = Duration::from_secs(10);

/// What is said of one thing. An error is something to mend.
type Diagnosis = Result<String, String>;

/// Tells whether all is sound.
pub(crate) fn run(config_folder: &Path, root: &Path, out: &mut Printout) -> bool {
    let contexts = by_age(&contexts_folder(config_folder));
    let binary =
        on_path(PROGRAM).next().map_or("not on the PATH".into(), |path| format!("on the PATH, at {}", path.display()));
    out.add(format_args!("{PROGRAM}: {}\n", one_line(&binary)));
    if std::env::var("MG_HOOKS").is_ok_and(|word| boolean(&word) == Some(false)) {
        out.add("MG_HOOKS is off here, so a host that is started from here gets no rules by hook.\n");
    }
    let (mut hosts_found, mut is_sound) = (0, true);
    let trial = contexts_folder(config_folder).join("doctor");
    if let Err(error) = os::open_private(&trial, true).and_then(|_| std::fs::remove_file(&trial)) {
        let folder = one_line(&contexts_folder(config_folder).to_string_lossy()).to_string();
        out.add(format_args!(
            "FAULT {folder} can't be written ({error}), so hooks hold no write; allow writing there\n"
        ));
        is_sound = false;
    }
    for host in AgentHost::all().map(AgentHost::facts) {
        let is_its = |path: &Path| {
            path.file_name().is_some_and(|it| it.to_string_lossy().starts_with(&format!("{}.", host.name)))
        };
        let last_run = contexts.iter().rev().find(|(.., path)| is_its(path)).map(|(time, ..)| *time);
        let owners = [FileOwner::Project(root), FileOwner::User];
        let servers = Vec::from_iter(owners.iter().filter_map(|owner| check_server(host, *owner)));
        let hooks = Vec::from_iter(
            host.hooks.iter().flat_map(|it| owners.iter().filter_map(|owner| check_hooks(host, it, *owner))),
        );
        let has_own_file = !host.borrows_project_file && !servers.is_empty();
        let has_user_file = host.server_file.of_user().is_some_and(|file| file.exists());
        if !has_own_file && !has_user_file && hooks.is_empty() && on_path(host.program).next().is_none() {
            continue;
        }
        let install = |what: &str| Ok(format!("{what}: not registered; run `{PROGRAM} install {}`", host.name));
        let mut findings = if servers.is_empty() { vec![install("server")] } else { servers };
        match hooks.is_empty() {
            true => findings.extend(host.hooks.as_ref().map(|_| install("hooks"))),
            false => findings.extend(hooks.into_iter().chain([Ok(last_ran(host, last_run))])),
        }
        out.add(format_args!("{}\n", host.name));
        for finding in findings {
            is_sound &= finding.is_ok();
            out.add(format_args!("  {}\n", one_line(&finding.unwrap_or_else(|fault| format!("FAULT {fault}")))));
        }
        hosts_found += 1;
    }
    if hosts_found == 0 {
        out.add(format_args!("No host was found. `{PROGRAM} install --help` names them.\n"));
    }
    is_sound
}

fn last_ran(host: &Facts, time: Option<SystemTime>) -> String {
    match time {
        Some(time) => format!("a hook last ran {}", time_ago(os::unix_seconds(time))),
        None => format!("no hook has run yet. {}", host.approval[0]).trim_end().into(),
    }
}

/// `None` if the host has no such file.
fn look<T>(
    what: &str,
    owner: FileOwner<'_>,
    files: &Files,
    find: impl FnOnce(&str) -> Result<T, String>,
) -> Option<(String, Result<T, String>)> {
    let file = match owner {
        FileOwner::Project(root) => root.join(files.in_project(root)?),
        FileOwner::User => files.of_user()?,
    };
    let found = owner.file(files).and_then(|file| read(&file)).and_then(|(text, _)| find(&text));
    Some((format!("{what}, in {}", file.display()), found))
}

fn check_server(host: &Facts, owner: FileOwner<'_>) -> Option<Diagnosis> {
    let (place, found) = look("server", owner, &host.server_file, |text| server::registered(text, host.shape))?;
    let started = found.transpose()?.and_then(|command| match owner {
        FileOwner::User => starts(&command[0], &command[1..]),
        // A repository's file is a stranger's, so only what `install` writes there is run.
        FileOwner::Project(_) if command[0] != PROGRAM => {
            Ok("it names a command of its own, which was not tried".into())
        }
        FileOwner::Project(_) => {
            let program = on_path(PROGRAM).next().ok_or(format!("`{PROGRAM}` is not on the PATH; put it there"))?;
            starts(program, &Vec::from_iter(command.into_iter().filter(|word| SERVER_OPTIONS.contains(&word.as_str()))))
        }
    });
    Some(started.map(|words| format!("{place}: {words}")).map_err(|reason| format!("{place}: {reason}")))
}

fn starts(program: impl AsRef<std::ffi::OsStr>, arguments: &[String]) -> Diagnosis {
    let mut command = Command::new(&program);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = command
        .spawn()
        .map_err(|error| format!("{} can't be run ({error}); install again", program.as_ref().display()))?;
    let greeting =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "doctor", "version": "1"}});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": greeting});
    let (input, output, (sender, answer)) = (server.stdin.take(), server.stdout.take(), mpsc::channel());
    std::thread::spawn(move || {
        let (mut input, mut line) = (input?, String::new());
        writeln!(input, "{request}").ok()?;
        BufReader::new(output?).take(1 << 20).read_line(&mut line).ok()?;
        sender.send(line).ok()
    });
    let answered = answer.recv_timeout(PATIENCE).is_ok_and(|line| line.contains("\"serverInfo\""));
    let _ = server.kill().and_then(|()| server.wait());
    answered.then(|| "it starts".into()).ok_or("it does not answer; run that command by hand to see why".into())
}

fn check_hooks(host: &Facts, known: &Hooks, owner: FileOwner<'_>) -> Option<Diagnosis> {
    let (place, found) = look("hooks", owner, &known.file, |text| {
        if hooks::has_old_matcher(text, host, known) {
            return Err(format!("a matcher keeps some tools from them; run `{PROGRAM} install {}` again", host.name));
        }
        hooks::registered(text, host, known)
    })?;
    let (wanted, again) = (known.events.len(), format!("run `{PROGRAM} install {}` again", host.name));
    Some(match found {
        Ok(0) => return None,
        Ok(count) if count < wanted => Err(format!("{place}: only {count} of {wanted} are registered; {again}")),
        Ok(_) if !owner.is_user() && on_path(PROGRAM).next().is_none() => {
            Err(format!("{place}: `{PROGRAM}` is not on the PATH, so they do nothing"))
        }
        Ok(_) if (known.approved)(&owner.file(&known.file).ok()?) < wanted => {
            Err(format!("{place}: registered, but not all approved. {}", host.approval[1]))
        }
        Ok(_) => Ok(format!("{place}: registered")),
        Err(reason) => Err(format!("{place}: {reason}")),
    })
}
