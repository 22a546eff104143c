//! `mcp-guide doctor`: for each host that is found, whether the server starts and the hooks run. [SHARE-9]

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant, SystemTime};

use serde_json::json;

use super::change::FileOwner;
use super::command::{CommandLine, PROGRAM, SERVER_OPTIONS, on_path};
use super::switches::switched_off;
use super::{hooks, server};
use crate::content::template::time_ago;
use crate::hook::run::{contexts_folder, last_run};
use crate::hosts::AgentHost;
use crate::hosts::facts::{Facts, Files, Hooks, Shape};
use crate::os::read_for_editing as read;
use crate::os::{self, ScratchFolder};
use crate::project::installation::Installation;
use crate::project::repository::Repository;
use crate::project::team::folder::CONFIG;
use crate::text::printout::Printout;
use crate::text::scalar::boolean;
use crate::text::wording::one_line;

const PATIENCE: Duration = Duration::from_secs(10);

/// What is said of one thing. An error is something to mend.
type Diagnosis = Result<String, String>;

/// Tells whether all is sound.
pub(crate) fn run(installation: &Installation, root: &Path, out: &mut Printout) -> bool {
    let config_folder = &installation.config_folder;
    let binary =
        on_path(PROGRAM).next().map_or("not on the PATH".into(), |path| format!("on the PATH, at {}", path.display()));
    out.add(format_args!("{PROGRAM}: {}\n", one_line(&binary)));
    if std::env::var("MG_HOOKS").is_ok_and(|word| boolean(&word) == Some(false)) {
        out.add("MG_HOOKS is off here, so a host that is started from here gets no rules by hook.\n");
    }
    let (mut hosts_found, mut is_sound) = (0, true);
    for finding in of_project(installation, root) {
        is_sound &= finding.is_ok();
        out.add(format_args!("{}\n", one_line(&finding.unwrap_or_else(|fault| format!("FAULT {fault}")))));
    }
    let trial = contexts_folder(config_folder).join("doctor");
    if let Err(error) = os::open_private(&trial, true).and_then(|_| std::fs::remove_file(&trial)) {
        let folder = one_line(&contexts_folder(config_folder).to_string_lossy()).to_string();
        out.add(format_args!(
            "FAULT {folder} can't be written ({error}), so hooks hold no write; allow writing there\n"
        ));
        is_sound = false;
    }
    for host in AgentHost::all().map(AgentHost::facts) {
        let (last_run, is_installed) =
            (last_run(config_folder, host.name, root), on_path(host.program).next().is_some());
        let owners = [FileOwner::Project(root), FileOwner::User];
        let servers = Vec::from_iter(owners.iter().filter_map(|owner| check_server(host, *owner)));
        let hooks = Vec::from_iter(
            host.hooks
                .iter()
                .flat_map(|it| owners.iter().filter_map(|owner| check_hooks(host, it, *owner, is_installed))),
        );
        let has_own_file = !host.borrows_project_file && !servers.is_empty();
        let has_user_file = host.server_file.of_user().is_some_and(|file| file.exists());
        if !has_own_file && !has_user_file && hooks.is_empty() && !is_installed {
            continue;
        }
        let install = |what: &str| Ok(format!("{what}: not registered; run `{PROGRAM} install {}`", host.name));
        let mut findings = if servers.is_empty() && !matches!(host.shape, Shape::NoServer) {
            vec![install("server")]
        } else {
            servers
        };
        match hooks.is_empty() {
            true => findings.extend(host.hooks.as_ref().map(|_| install("hooks"))),
            false => findings.extend(
                hooks
                    .into_iter()
                    .chain(host.hooks.iter().flat_map(|it| switched_off(host, it, root)).map(Err))
                    .chain([Ok(last_ran(host, last_run))]),
            ),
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

/// What keeps rules or guardrails from holding here, whatever the host.
fn of_project(installation: &Installation, root: &Path) -> Vec<Diagnosis> {
    let Ok(project) = installation.project(root) else { return Vec::new() };
    let team = project.with_repository(Repository::team).flatten();
    let mut found = Vec::from_iter(team.iter().flat_map(|team| &team.problems).map(|problem| Err(problem.to_string())));
    let sources = team.iter().flat_map(|team| team.guardrails()).filter(|it| it.disabled_by.is_none());
    let (sound, broken): (Vec<_>, Vec<_>) = sources.partition(|source| source.parse().is_ok());
    found.extend(
        broken.iter().map(|it| Err(format!("{} is broken, and is skipped; `{PROGRAM} check` says why", it.file))),
    );
    found.extend((!sound.is_empty()).then(|| Ok(format!("guardrails: {} on", sound.len()))));
    if let Some(settings) = project.settings().ok().filter(|it| *it.entry.flags.get("hook-hold") == false) {
        let is_teams = settings.layers.as_ref().is_some_and(|layers| layers.decided.has("project_flags", "hook-hold"));
        let file = if is_teams { CONFIG.into() } else { installation.config_folder.join("config.yaml") };
        found.push(Ok(format!(
            "`hook-hold` is off in {}, so no write waits for its rules. Guardrails still refuse.",
            file.display()
        )));
    }
    found
}

/// Gives the program a host's first event, with its state in a folder that is thrown away.
fn plays(program: &Path, host: &Facts, known: &Hooks) -> Result<(), String> {
    let scratch = ScratchFolder::new()?;
    let (folder, event) = (scratch.path(), known.names_event.then_some(known.events[0].name));
    let mut command = Command::new(program);
    command
        .args(["hook", host.name])
        .args(event)
        .env("MG_CONFIGDIR", folder)
        .env_remove("MG_HOOKS")
        .current_dir(folder);
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let mut hook = spawned.map_err(|error| format!("{} can't be run ({error}); install again", program.display()))?;
    let _ = hook.stdin.take().map(|mut input| write!(input, "{}", (known.first_input)(&folder.to_string_lossy())));
    let start = Instant::now();
    while hook.try_wait().is_ok_and(|status| status.is_none()) && start.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_millis(5));
    }
    let _ = hook.kill().and_then(|()| hook.wait());
    let has_answered = contexts_folder(folder).read_dir().is_ok_and(|mut files| files.next().is_some());
    has_answered.then_some(()).ok_or(format!(
        "{} did not answer an event; it is another program or too old, so put this one first",
        program.display()
    ))
}

fn last_ran(host: &Facts, time: Option<SystemTime>) -> String {
    match time {
        Some(time) => format!("a hook last ran {}", time_ago(os::unix_seconds(time))),
        None => format!("no hook has run yet in this project. {}", host.approval[0]).trim_end().into(),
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

fn check_hooks(host: &Facts, known: &Hooks, owner: FileOwner<'_>, is_installed: bool) -> Option<Diagnosis> {
    let mut has_own_commands = false;
    let mut program = on_path(PROGRAM).next();
    let (place, found) = look("hooks", owner, &known.file, |text| {
        if hooks::has_old_matcher(text, host, known) {
            return Err(format!("a matcher keeps some tools from them; run `{PROGRAM} install {}` again", host.name));
        }
        // A repository's file is a stranger's, so only the person's own may name the program.
        if owner.is_user() {
            program = hooks::program(text, host).filter(|it| it != PROGRAM).map(Into::into).or(program.take());
        }
        let usual = CommandLine { program: PROGRAM.into(), folders: Vec::new(), is_reader: false };
        let as_installed = || hooks::register(text, host, known, owner, &usual).unwrap_or_default();
        has_own_commands = !owner.is_user() && !as_installed().lines().eq(text.lines());
        hooks::registered(text, host, known)
    })?;
    let (wanted, again) = (known.events.len(), format!("run `{PROGRAM} install {}` again", host.name));
    Some(match found {
        Ok(0) => return None,
        Ok(count) if count < wanted => Err(format!("{place}: only {count} of {wanted} are registered; {again}")),
        Ok(_) if program.is_none() => Err(format!("{place}: `{PROGRAM}` is not on the PATH, so they do nothing")),
        // A host that the team uses and this person does not is no fault.
        Ok(_) if is_installed && (known.approved)(&owner.file(&known.file).ok()?) < wanted => {
            Err(format!("{place}: registered, but not all approved. {}", host.approval[1]))
        }
        Ok(_) if has_own_commands => Ok(format!(
            "{place}: registered with commands that this version does not write, which were not tried; to renew them, {again}"
        )),
        Ok(_) => plays(&program?, host, known)
            .map(|()| format!("{place}: registered, and they answer"))
            .map_err(|reason| format!("{place}: {reason}")),
        Err(reason) => Err(format!("{place}: {reason}")),
    })
}
