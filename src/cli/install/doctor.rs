//! `mcp-guide doctor`: for each host that is found, whether the server starts and the hooks run.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::change::{Owner, read};
use super::command::{PROGRAM, SERVER_OPTIONS, on_path};
use super::{hooks, server};
use crate::cli::options::Cli;
use crate::cli::output::{Exit, print};
use crate::cli::terminal::root_of;
use crate::content::template::time_ago;
use crate::guide::briefing::contexts_folder;
use crate::hosts::AgentHost;
use crate::hosts::facts::{Facts, Files, Hooks};
use crate::os;
use crate::runtime::briefing::by_age;
use crate::text::scalar::boolean;
use crate::text::wording::one_line;

const PATIENCE: Duration = Duration::from_secs(10);

/// What is said of one thing. An error is something to mend.
type Finding = Result<String, String>;

pub fn run(cli: &Cli, project: &Path) -> Exit {
    let (root, contexts) = (PathBuf::from(root_of(project)?), by_age(&contexts_folder(&cli.config_folder()?)));
    let binary =
        on_path(PROGRAM).next().map_or("not on the PATH".into(), |path| format!("on the PATH, at {}", path.display()));
    print(format_args!("{PROGRAM}: {}\n", one_line(&binary)))?;
    if std::env::var("MG_HOOKS").is_ok_and(|word| boolean(&word) == Some(false)) {
        print("MG_HOOKS is off here, so a host that is started from here gets no rules by hook.\n")?;
    }
    let (mut hosts_found, mut is_sound) = (0, true);
    for host in AgentHost::all().map(AgentHost::facts) {
        let is_its = |path: &Path| {
            path.file_name().is_some_and(|it| it.to_string_lossy().starts_with(&format!("{}.", host.name)))
        };
        let last_run = contexts.iter().rev().find(|(.., path)| is_its(path)).map(|(time, ..)| *time);
        let owners = [Owner::Project(&root), Owner::User];
        let servers = Vec::from_iter(owners.iter().filter_map(|owner| check_server(host, *owner)));
        let hooks = Vec::from_iter(
            host.hooks.iter().flat_map(|it| owners.iter().filter_map(|owner| check_hooks(host, it, *owner))),
        );
        // Copilot reads Claude Code's file, which does not show that both are used.
        let has_own_file = host.name != "copilot" && !servers.is_empty();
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
        print(format_args!("{}\n", host.name))?;
        for finding in findings {
            is_sound &= finding.is_ok();
            print(format_args!("  {}\n", one_line(&finding.unwrap_or_else(|fault| format!("FAULT {fault}")))))?;
        }
        hosts_found += 1;
    }
    if hosts_found == 0 {
        print(format_args!("No host was found. `{PROGRAM} install --help` names them.\n"))?;
    }
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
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
    owner: Owner<'_>,
    files: &Files,
    find: impl FnOnce(&str) -> Result<T, String>,
) -> Option<(String, Result<T, String>)> {
    let file = match owner {
        Owner::Project(root) => root.join(files.in_project(root)?),
        Owner::User => files.of_user()?,
    };
    let found = owner.file(files).and_then(|file| read(&file)).and_then(|(text, _)| find(&text));
    Some((format!("{what}, in {}", file.display()), found))
}

fn check_server(host: &Facts, owner: Owner<'_>) -> Option<Finding> {
    let (place, found) = look("server", owner, &host.server_file, |text| server::registered(text, host.shape))?;
    let started = found.transpose()?.and_then(|command| match owner {
        Owner::User => starts(&command[0], &command[1..]),
        // A repository's file is a stranger's, so only what `install` writes there is run.
        Owner::Project(_) if command[0] != PROGRAM => Ok("it names a command of its own, which was not tried".into()),
        Owner::Project(_) => {
            let program = on_path(PROGRAM).next().ok_or(format!("`{PROGRAM}` is not on the PATH; put it there"))?;
            starts(program, &Vec::from_iter(command.into_iter().filter(|word| SERVER_OPTIONS.contains(&word.as_str()))))
        }
    });
    Some(started.map(|words| format!("{place}: {words}")).map_err(|reason| format!("{place}: {reason}")))
}

fn starts(program: impl AsRef<std::ffi::OsStr>, arguments: &[String]) -> Finding {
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

fn check_hooks(host: &Facts, known: &Hooks, owner: Owner<'_>) -> Option<Finding> {
    let (place, found) = look("hooks", owner, &known.file, |text| hooks::registered(text, host, known))?;
    let (wanted, again) = (known.events.len(), format!("run `{PROGRAM} install {}` again", host.name));
    Some(match found {
        Ok(0) => return None,
        Ok(count) if count < wanted => Err(format!("{place}: only {count} of {wanted} are registered; {again}")),
        Ok(_) if !owner.is_user() && on_path(PROGRAM).next().is_none() => {
            Err(format!("{place}: `{PROGRAM}` is not on the PATH, so they do nothing"))
        }
        Ok(_) if host.name == "codex" && approved_in_codex(host, &owner.file(&known.file).ok()?) < wanted => {
            Err(format!(
                "{place}: registered, but not all approved, so Codex skips them without a word; approve them with /hooks"
            ))
        }
        Ok(_) => Ok(format!("{place}: registered")),
        Err(reason) => Err(format!("{place}: {reason}")),
    })
}

/// Codex records each approval under a key that starts with the file's path.
fn approved_in_codex(codex: &Facts, file: &Path) -> usize {
    let settings =
        codex.server_file.of_user().and_then(|own| read(&own).ok()?.0.parse::<toml_edit::DocumentMut>().ok());
    let states = settings.as_ref().and_then(|it| it.get("hooks")?.get("state")?.as_table_like());
    let names = [file.to_owned(), os::resolve_links(file)].map(|name| name.to_string_lossy().into_owned());
    let is_approval = |(key, state): &(&str, &toml_edit::Item)| {
        state.get("trusted_hash").is_some() && names.iter().any(|it| key.contains(it))
    };
    states.map_or(0, |states| states.iter().filter(is_approval).count())
}
