//! What the agent reports about OpenSpec.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::sent::{Received, SentFile, answer, awaited, json_object};
use crate::content::template::print;
use crate::machine::Millis;
use crate::machine::access::Action;
use crate::machine::listing::{self, Listing};
use crate::machine::tasks::{Reply, Task};
use crate::os;
use crate::project::error_type::ErrorType;
use crate::project::failure::Failure;
use crate::session::bound::BoundSession;
use crate::tools::context::turn::Turn;

const REQUEST_PREFIX: &str = "openspec-changes-";

fn now() -> f64 {
    os::unix_seconds(SystemTime::now())
}

pub(crate) fn cli(turn: &mut Turn<'_>, file: &SentFile<'_>) -> Result<Received, Failure> {
    let Some(sent) = awaited(turn, Reply::OpenSpecCli, file, json_object)? else { return Ok(Received::Unasked) };
    let reported = print(&sent["version"]);
    let version =
        fancy_regex::Regex::new(r"\d{1,9}\.\d{1,9}\.\d{1,9}").ok().and_then(|pattern| pattern.find(&*reported).ok()?);
    let mut state = json!({"checked": format!("{:.3}", now()), "validated": version.is_some().to_string()});
    if let Some(version) = version {
        state["version"] = version.as_str().into();
    }
    if turn.may(Action::Record) {
        turn.save(|_, _, whole| {
            whole["feature_flags"]["openspec-state"] = state.clone();
            Ok(())
        })?;
    }
    Ok(Received::Receipt)
}

/// Before the command `openspec/list` is rendered: asks for a new list unless a valid one is held.
pub(crate) fn request_list(session: &BoundSession, force: bool) {
    session
        .change_task_data(Task::OpenSpecData, |data| step(data, listing::Event::Wanted { force, now: millis(now()) }));
}

fn millis(seconds: f64) -> Millis {
    (seconds * 1000.0).round() as Millis
}

/// Reads the `listing` machine's state from the task's data, whose keys are fixed by templates and stored rows.
fn state(data: &Value) -> Listing {
    let requests = data["requests"].as_u64().unwrap_or(0);
    Listing { requests, is_asked: !data["refresh_id"].is_null(), listed_at: data["listed_at"].as_f64().map(millis) }
}

fn step(data: &mut Value, event: listing::Event) -> Vec<listing::Effect> {
    let (after, effects) = listing::transition(state(data), event);
    if after != state(data) {
        data["requests"] = after.requests.into();
        data["refresh_id"] = after.is_asked.then(|| format!("{REQUEST_PREFIX}{}", after.requests)).into();
        data["listed_at"] = after.listed_at.map(|at| at as f64 / 1000.0).into();
    }
    effects
}

fn number(request_id: Option<&str>) -> Option<u64> {
    request_id?.strip_prefix(REQUEST_PREFIX)?.parse().ok()
}

pub(crate) fn listing(
    turn: &Turn<'_>,
    path: &str,
    mtime: Option<&Value>,
    request_id: Option<&str>,
) -> Result<Received, Failure> {
    let reply = match path {
        "openspec" => Reply::OpenSpecProject,
        "openspec/changes" => Reply::OpenSpecData,
        _ => return Ok(Received::Unasked),
    };
    if !turn.request.reply(reply, true)? {
        return Ok(Received::Unasked);
    }
    if let (Reply::OpenSpecData, Some(mtime)) = (reply, mtime) {
        turn.session()?.change_task_data(Task::OpenSpecData, |data| {
            let event = listing::Event::Folder { request: number(request_id), has_changed: data["mtime"] != *mtime };
            if step(data, event).contains(&listing::Effect::KeepFolderTime) {
                data["mtime"] = mtime.clone();
            }
        });
    }
    Ok(Received::Receipt)
}

pub(crate) fn changes(turn: &Turn<'_>, file: &SentFile<'_>) -> Result<Received, Failure> {
    let session = turn.session()?;
    if !state(&session.task_data(Task::OpenSpecData)).awaits(number(file.request_id)) {
        return Ok(Received::Unasked);
    }
    let parse = |text: &str| {
        let is_list =
            |sent: &Value| sent["changes"].as_array().is_some_and(|changes| changes.iter().all(Value::is_object));
        let line = text.lines().position(|line| line.contains("\"changes\"")).unwrap_or(0) + 1;
        Some(json_object(text)?)
            .filter(|sent| is_list(sent) || !sent["error"].is_null())
            .ok_or(format!("line {line}: `changes` must be a list of objects"))
    };
    let Some(sent) = awaited(turn, Reply::OpenSpecData, file, parse)? else { return Ok(Received::Unasked) };
    refuse_error(turn, &sent)?;
    session.change_task_data(Task::OpenSpecData, |data| {
        let event = listing::Event::Listed { request: number(file.request_id), now: millis(now()) };
        if step(data, event).contains(&listing::Effect::KeepList) {
            data["changes"] = sent["changes"].clone();
        }
    });
    Ok(answer(turn, "_openspec/_list-format", json!({})))
}

/// `kind` is `status` or `show`.
pub(crate) fn report(turn: &Turn<'_>, file: &SentFile<'_>, kind: &str) -> Result<Received, Failure> {
    let Some(sent) = awaited(turn, Reply::OpenSpecData, file, json_object)? else { return Ok(Received::Unasked) };
    refuse_error(turn, &sent)?;
    turn.session()?.change_task_data(Task::OpenSpecData, |data| data[kind] = sent.clone());
    Ok(answer(turn, &format!("_openspec/_{kind}-format"), sent))
}

fn refuse_error(turn: &Turn<'_>, sent: &Value) -> Result<(), Failure> {
    if sent["error"].is_null() {
        return Ok(());
    }
    Err(match answer(turn, "_openspec/_error-format", sent.clone()) {
        Received::Text(content) => Failure::of(ErrorType::OpenSpec, content.text),
        Received::Receipt | Received::Unasked => Failure::of(ErrorType::OpenSpec, print(&sent["error"])),
    })
}
