//! What the agent reports about OpenSpec.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::sent::{Received, SentFile, answer, awaited, json_object};
use crate::content::template::print;
use crate::guide::context::turn::Turn;
use crate::guide::reply::error_type::ErrorType;
use crate::guide::reply::failure::Failure;
use crate::machine::access::Action;
use crate::machine::tasks::{Reply, Task};
use crate::os;
use crate::runtime::Session;

const LIST_LASTS_SECONDS: f64 = 3600.0;

fn now() -> f64 {
    os::unix_seconds(SystemTime::now())
}

pub fn cli(turn: &mut Turn<'_>, file: &SentFile<'_>) -> Result<Received, Failure> {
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
pub fn request_list(session: &Session, force: bool) {
    session.change_task_data(Task::OpenSpecData, |data| {
        let is_valid = data["listed_at"].as_f64().is_some_and(|listed| now() - listed < LIST_LASTS_SECONDS);
        if force || (!is_valid && data["refresh_id"].is_null()) {
            let number = data["requests"].as_u64().unwrap_or(0) + 1;
            (data["requests"], data["refresh_id"]) = (number.into(), format!("openspec-changes-{number}").into());
        }
    });
}

pub fn listing(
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
            if is_asked(data, request_id) {
                data["mtime"] = mtime.clone();
            } else if data["listed_at"].is_number() && data["mtime"] != *mtime {
                data["listed_at"] = Value::Null;
            }
        });
    }
    Ok(Received::Receipt)
}

fn is_asked(data: &Value, request_id: Option<&str>) -> bool {
    request_id.is_some_and(|id| data["refresh_id"] == id)
}

pub fn changes(turn: &Turn<'_>, file: &SentFile<'_>) -> Result<Received, Failure> {
    let session = turn.session()?;
    if !is_asked(&session.task_data(Task::OpenSpecData), file.request_id) {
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
        (data["changes"], data["listed_at"], data["refresh_id"]) = (sent["changes"].clone(), now().into(), Value::Null);
    });
    Ok(answer(turn, "_openspec/_list-format", json!({})))
}

/// `kind` is `status` or `show`.
pub fn report(turn: &Turn<'_>, file: &SentFile<'_>, kind: &str) -> Result<Received, Failure> {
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
