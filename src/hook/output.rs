//! A hook's one line of output: a text for the model, notices for the person, or both.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::hosts::call::HookOutput;
use crate::hosts::facts::Facts;
use crate::text::wording::one_line;

/// The exit status of a refusal, where a host takes that as one. A hook's command turns it into 2, which
/// another program of this name would give for an unknown option.
pub(crate) const REFUSED: u8 = 75;

pub(crate) struct Answer<'a> {
    notice_key: Option<&'static str>,
    notices: Vec<String>,
    failure: Option<String>,
    /// The text for the model, once it has been printed.
    pub sent: Option<String>,
    /// `None` once the line has been printed.
    output: Option<&'a mut dyn Write>,
}

/// In ASCII, since Windows PowerShell passes a program's output through the console's code page.
fn line_of(answer: &Value) -> String {
    let mut line = String::new();
    for c in answer.to_string().chars().chain(['\n']) {
        if c.is_ascii() {
            line.push(c);
        } else {
            line.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        }
    }
    line
}

impl<'a> Answer<'a> {
    pub(crate) fn new(host: &Facts, output: &'a mut dyn Write) -> Self {
        let notice_key = host.hooks.as_ref().and_then(|hooks| hooks.notice_key);
        Self { notice_key, notices: Vec::new(), sent: None, failure: None, output: Some(output) }
    }

    pub(crate) fn notify(&mut self, notice: String) {
        self.notices.push(notice);
    }

    pub(crate) fn print(&mut self, answer: HookOutput) -> io::Result<()> {
        let printed = match answer {
            HookOutput::Json(mut answer) => {
                if let Some(key) = self.notice_key.filter(|_| !self.notices.is_empty()) {
                    answer[key] = format!("mcp-guide: {:.2000}", one_line(&self.notices.join(" "))).into();
                }
                line_of(&answer)
            }
            HookOutput::Plain(text) => text,
            HookOutput::Failure(text) => {
                self.failure = Some(text);
                return Ok(());
            }
            HookOutput::Later => return Ok(()),
        };
        let Some(output) = self.output.take() else { return Ok(()) };
        output.write_all(printed.as_bytes())?;
        output.flush()
    }

    /// Prints the notices, if no text has taken them along. Gives the text for a host that takes a refusal as a failure.
    pub(crate) fn finish(mut self) -> Option<String> {
        if self.notice_key.is_some() && !self.notices.is_empty() {
            // The host has gone, so nobody is left to tell.
            let _ = self.print(json!({}).into());
        }
        self.failure
    }
}
