//! Answers a plain read where it arrives, since rmcp's tasks and channels cost more than the read.
//!
//! It refuses nothing. Whatever is unusual, or may wait or ask, goes on to rmcp as it came. [MCP-11]

use rmcp::model::*;
use serde_json::Value;

use super::calls;
use super::connection::{STDIO, VERSION_KEY, caller_of, era_of};
use super::plain::{PlainCall, PlainParams};
use super::{Pass, Service};
use crate::guide::{Call, Outcome};
use crate::machine::Era;

/// A read's arguments are short, and a message that is left to rmcp is parsed twice.
const MAX_MESSAGE_BYTES: usize = 4096;

pub struct Answered {
    pub reply: ServerJsonRpcMessage,
    /// For the audit log.
    pub outcome: &'static str,
}

pub fn candidate(message: &[u8]) -> Option<PlainCall> {
    (message.len() <= MAX_MESSAGE_BYTES).then(|| PlainCall::parse(message))?
}

/// `greeting` is the params of the `initialize` that opened stdio, or else null. With `None` the call is rmcp's.
pub fn answer(service: &Service, pass: &Pass, greeting: &Value, call: PlainCall) -> Option<Answered> {
    let PlainParams { name, arguments, meta } = call.params;
    let tool = service.guide.tool(&name, pass.role).filter(|tool| tool.is_quick && !tool.may_ask)?;
    let meta = meta.unwrap_or_default();
    let is_complete = match meta.get(VERSION_KEY) {
        Some(version) => version == ProtocolVersion::V_2026_07_28.as_str() && meta.client_capabilities().is_some(),
        None => !greeting.is_null(),
    };
    let era = is_complete.then(|| era_of(&meta))?;
    let caller = caller_of(service, pass, era, &meta, greeting, Some(STDIO));
    let (reply, outcome) = match calls::in_place(service, &Call::Tool(tool, arguments?), &caller, None)? {
        Ok(Outcome::Done(envelope)) => {
            let outcome = calls::outcome_of(&envelope);
            let mut result = ServerResult::CallToolResult(calls::tool_result(calls::done(service, &caller, envelope)));
            if era == Era::Handshake {
                result.strip_result_type_for_legacy_peer();
            }
            (ServerJsonRpcMessage::response(result, call.id), outcome)
        }
        // No such tool asks, and one that did would be run again in any case.
        Ok(Outcome::Ask(_)) => return None,
        Err(error) => (ServerJsonRpcMessage::error(error, Some(call.id)), "failed"),
    };
    tracing::trace!("a call was answered without rmcp");
    Some(Answered { reply, outcome })
}
