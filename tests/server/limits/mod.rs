//! The limits of `docs/reference/limits.md`, just under and just over.

mod arguments;
mod connections;
mod documents;
mod rule_files;
mod stores;

use crate::support::*;

/// `attempt` gives an envelope or an answer for a size. At the limit it is served whole; one above,
/// it says `complaint`.
#[track_caller]
fn at_and_over(limit: usize, complaint: &str, mut attempt: impl FnMut(usize) -> Value) {
    let served = attempt(limit);
    assert!(served["success"] == true || served["result"].is_object(), "{:.500}", served.to_string());
    assert_lacks(json!([served["message"], served["error"]]), &[complaint]);
    let refused = attempt(limit + 1);
    assert_has(json!([refused["message"], refused["error"]]), &[complaint]);
}

fn padded(start: &str, size: usize) -> String {
    format!("{start}{}", " ".repeat(size - start.len()))
}

/// For a limit whose breach shows in the text that is served.
fn text_as_message(mut envelope: Value) -> Value {
    envelope["message"] = envelope["value"].take();
    envelope
}

fn items(count: usize) -> String {
    format!("[{}]", vec!["1"; count].join(","))
}
