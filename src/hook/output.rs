//! A hook's one line of output: a text for the model, notices for the person, or both.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::hosts::facts::Facts;
use crate::text::wording::one_line;

pub(crate) struct Answer<'a> {
    notice_key: Option<&'static str>,
    notices: Vec<String>,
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
        Self { notice_key, notices: Vec::new(), output: Some(output) }
    }

    pub(crate) fn notify(&mut self, notice: String) {
        self.notices.push(notice);
    }

    pub(crate) fn print(&mut self, mut answer: Value) -> io::Result<()> {
        if let Some(key) = self.notice_key.filter(|_| !self.notices.is_empty()) {
            answer[key] = format!("mcp-guide: {:.2000}", one_line(&self.notices.join(" "))).into();
        }
        let Some(output) = self.output.take() else { return Ok(()) };
        output.write_all(line_of(&answer).as_bytes())?;
        output.flush()
    }

    /// Prints the notices, if no text has taken them along.
    pub(crate) fn finish(mut self) {
        if self.notice_key.is_some() && !self.notices.is_empty() {
            // The host has gone, so nobody is left to tell.
            let _ = self.print(json!({}));
        }
    }
}
