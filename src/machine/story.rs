//! One step in plain words. Counterexamples and `mcp-guide replay --explain` both speak this way.

use alloc::format;
use alloc::string::String;

use super::{Answer, Effect, Event, Input, Named, Refusal, SessionKey, Step};

pub fn tell(event: &Event, effects: &[Effect]) -> String {
    let mut story = format!("at {} ms, {}", event.now, input(&event.input));
    for (position, effect) in effects.iter().enumerate() {
        story += if position == 0 { ": " } else { "; " };
        story += &outcome(effect, &event.input);
    }
    story
}

fn session(key: SessionKey) -> String {
    format!("Session {} of interaction {}", key.generation.0, key.interaction.0)
}

fn input(input: &Input) -> String {
    match input {
        Input::Sweep => "a request boundary is reached".into(),
        Input::Arrive { request, era, named, connection, .. } => {
            let from = match (named, connection) {
                (Named::Id(id), _) => format!("naming interaction {}", id.0),
                (Named::Unknown, _) => "with an unknown id".into(),
                (Named::Nothing, Some(connection)) => format!("on connection {}", connection.0),
                (Named::Nothing, None) => "without an id".into(),
            };
            format!("request {} ({era:?}) arrives {from}", request.0)
        }
        Input::BeginBind { request, form, .. } => format!("request {} asks to bind a path ({form:?})", request.0),
        Input::Request { request, step } => format!("request {} {}", request.0, request_step(step)),
        Input::ProbeReply { request, matches, is_padded } => {
            format!(
                "request {} answers the probe with {}",
                request.0,
                if *matches {
                    "the secret"
                } else if *is_padded {
                    "the secret and more"
                } else {
                    "other content"
                }
            )
        }
        Input::Closed { connection } => format!("connection {} closes", connection.0),
        Input::DisposalEnded { session: key, ok } => {
            format!("the disposal of {} {}", session(*key), if *ok { "succeeds" } else { "fails" })
        }
        Input::ProbeCreated { ok } => format!("the probe file {}", if *ok { "is made" } else { "can't be made" }),
        Input::ProbeTimer => "the probe's timer fires".into(),
        Input::Shutdown => "the server shuts down".into(),
    }
}

fn request_step(step: &Step) -> String {
    match step {
        Step::BeginSwitch { form } => format!("asks to switch ({form:?})"),
        Step::Commit { .. } => "has its configuration, and commits".into(),
        Step::Abort => "gives up its bind or switch".into(),
        Step::Reply { reply, valid } => {
            format!("brings {} {reply:?} reply", if *valid { "a valid" } else { "an invalid" })
        }
        Step::Collect { .. } => "looks for an instruction".into(),
        Step::Sent => "sends its instruction".into(),
        Step::SendFailed => "fails to send its instruction".into(),
        Step::Blank => "finds that its instruction has no text".into(),
        Step::Finish => "ends".into(),
    }
}

fn outcome(effect: &Effect, input: &Input) -> String {
    match *effect {
        Effect::Answer(Answer::Admitted(key)) => format!("it is admitted to {}", session(key)),
        Effect::Answer(Answer::Unbound) => "it has no project".into(),
        Effect::Answer(Answer::BindPwd) => "it is to bind PWD".into(),
        Effect::Answer(Answer::Granted { shared }) => {
            format!("it may, {}", if shared { "resolving the path here" } else { "taking the path as text" })
        }
        Effect::Answer(Answer::Published(key)) => format!("{} is now current", session(key)),
        Effect::Answer(Answer::Unchanged) => "that is selected already".into(),
        Effect::Answer(Answer::Expected) => "that was awaited".into(),
        Effect::Answer(Answer::Unasked) => "nobody asked for that".into(),
        Effect::Answer(Answer::Deliver { topic, earlier_sends, channel }) => {
            format!("it carries {topic:?} by {channel:?} (sent {earlier_sends} times before)")
        }
        Effect::Answer(Answer::NothingQueued) => "there is none".into(),
        Effect::Answer(Answer::Refused(refusal)) => format!("it is refused, because {}", reason(refusal, input)),
        Effect::LogEstablished(key) => format!("interaction {} is established", key.interaction.0),
        Effect::Dispose(key) => format!("the disposal of {} starts", session(key)),
        Effect::Forget(id) => format!("interaction {} is forgotten", id.0),
        Effect::DiscardTaskData(_, task) => format!("the task {task:?} stops"),
        Effect::CreateProbe(_) => "the probe starts".into(),
        Effect::RemoveProbe => "the probe file is removed".into(),
        Effect::StartProbeTimer(deadline) => format!("the probe must be answered before {deadline} ms"),
        Effect::StopProbeTimer => "the probe's timer stops".into(),
    }
}

fn reason(refusal: Refusal, input: &Input) -> &'static str {
    match (refusal, input) {
        (Refusal::InvalidSession, Input::Arrive { named: Named::Id(_), .. }) => {
            "the id has expired or belongs to the other era (ERA-2, LIFE-6)"
        }
        (Refusal::InvalidSession, _) => "the id is unknown (ERA-6)",
        (Refusal::AlreadyBound, _) => "an interaction binds once (BIND-1)",
        (Refusal::SessionExpiring, Input::BeginBind { .. }) => {
            "the connection's last Session is still expiring (LIFE-7)"
        }
        (Refusal::SessionExpiring, _) => "a Session is expiring, or another switch is under way (LIFE-4)",
        (Refusal::NotShared, _) => "only absolute paths are taken until sharing is verified (PATH-1)",
        (Refusal::RelativeBind, _) => "a first bind is never relative (BIND-2)",
        (Refusal::TooManyInteractions, _) => "the limit on interactions is reached (LIFE-11)",
        (Refusal::ShuttingDown, _) => "the server is stopping (LIFE-11)",
    }
}
