//! Asking the user: `input_required` for modern clients, `elicitation/create` for the others.

use std::collections::BTreeMap;
use std::time::Duration;

use rmcp::model::{
    ClientResult, CustomRequest, ErrorData, InputRequiredResult, InputResponses, SealOptions, ServerRequest,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::connection::{Context, Handler, from_wire};
use crate::content::view::forms::{Question, Response};
use crate::tools::context::caller::Caller;
use crate::tools::dispatch::Call;

/// The content of `requestState`. It is signed but not encrypted, since it holds nothing that the client hasn't seen.
#[derive(Serialize, Deserialize)]
struct Sealed {
    asked: Vec<String>,
    answered: BTreeMap<String, Response>,
}

/// Returns the caller and request that a `requestState` is tied to, so that it can't be used with another. [MCP-5]
fn owner(call: &Call, caller: &Caller) -> Vec<u8> {
    let mut request = match call {
        Call::Tool(tool, arguments) => json!(["tool", tool.name, arguments]),
        Call::Prompt(arguments) => json!(["prompt", arguments]),
        Call::Resource(uri) => json!(["resource", uri]),
    };
    request.sort_all_objects();
    json!([*caller.visitor.principal, request]).to_string().into_bytes()
}

fn params(question: &Question) -> Value {
    let mut schema = question.schema.clone();
    // MCP allows `enum` only on strings, so other choices go in the description. The server checks the answer anyway.
    for property in schema["properties"].as_object_mut().into_iter().flat_map(|properties| properties.values_mut()) {
        if property["type"] != "string"
            && let Some(choices) = property.as_object_mut().and_then(|property| property.shift_remove("enum"))
        {
            property["description"] =
                format!("{} One of {choices}.", property["description"].as_str().unwrap_or_default()).trim().into();
        }
    }
    json!({"mode": "form", "message": question.message, "requestedSchema": schema})
}

pub(crate) fn require_input(
    handler: &Handler,
    call: &Call,
    caller: &Caller,
    questions: &[Question],
) -> Result<InputRequiredResult, ErrorData> {
    let requests = questions
        .iter()
        .map(|question| (&question.id, json!({"method": "elicitation/create", "params": params(question)})));
    let state = Sealed {
        asked: questions.iter().map(|question| question.id.clone()).collect(),
        answered: caller.dialogue.responses.clone(),
    };
    let owner = owner(call, caller);
    let sealed = handler.service.seal.seal_json_with(
        &state,
        &SealOptions::new().associated_data(&owner).ttl(handler.service.guide.settings.form_timeout),
    );
    let sealed = sealed.map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
    Ok(InputRequiredResult::new(Some(from_wire(Value::from_iter(requests))?), Some(sealed)))
}

/// Accepts the answers to the forms that were asked, and ignores any others.
pub(crate) fn resume(handler: &Handler, call: &Call, caller: &mut Caller, resumed: Resumed) -> Result<(), ErrorData> {
    let Some(sealed) = resumed.state else { return Ok(()) };
    let opened = handler.service.seal.open_json_with::<Sealed>(&sealed, &owner(call, caller));
    let mut state = opened.map_err(|_| {
        ErrorData::invalid_params(
            "That requestState is altered, expired, or from another request. Make the call again without it.",
            None,
        )
    })?;
    for (id, response) in resumed.responses.into_iter().flatten().filter(|(id, _)| state.asked.contains(id)) {
        let response = serde_json::from_value(response).map_err(|error| {
            ErrorData::invalid_params(format!("The answer to `{id}` is not an elicitation result: {error}."), None)
        })?;
        state.answered.insert(id, response);
    }
    caller.dialogue.responses = state.answered;
    Ok(())
}

/// Gets a response to every question. A question that can't be sent, or gets no answer, counts as cancelled.
pub(crate) async fn ask(handler: &Handler, caller: &mut Caller, questions: Vec<Question>, context: &Context) {
    let permit = handler.pass(context).ok().and_then(|pass| pass.streams.clone().try_acquire_owned().ok());
    for question in questions {
        let request = ServerRequest::CustomRequest(CustomRequest::new("elicitation/create", Some(params(&question))));
        let answer: Option<ClientResult> = tokio::select! {
            answer = context.peer.send_request(request), if permit.is_some() => answer.ok(),
            () = tokio::time::sleep(if permit.is_some() { handler.service.guide.settings.form_timeout } else { Duration::ZERO }) => None,
            () = context.ct.cancelled() => None,
            () = handler.service.stopping.cancelled() => None,
        };
        caller
            .dialogue
            .responses
            .insert(question.id, serde_json::from_value(json!(answer)).unwrap_or(Response::Cancel));
    }
}

/// What a client adds when it repeats a call with its user's answers.
pub(crate) struct Resumed {
    pub state: Option<String>,
    pub responses: Option<InputResponses>,
}
