//! Sections that compute.

use std::time::SystemTime;

use jiff::civil::DateTime;
use serde_json::{Value, json};

use super::parse::{Node, TemplateError};
use super::render::Renderer;
use super::value::print;
use crate::content::uri::{SCHEME, encode};
use crate::os;
use crate::root::sha256_hex;
use crate::text::scalar::is_truthy;

const MAX_PAD_WIDTH: usize = 10_000;
const MAX_DATE_FORMAT_BYTES: usize = 200;
const MAX_FOOTNOTES: usize = 200;

/// A body of the form `LITERAL{{name}}REST`.
struct LambdaBody<'a> {
    literal: &'a str,
    name: &'a str,
    rest: &'a [Node],
}

fn arguments(body: &[Node]) -> Option<LambdaBody<'_>> {
    match body {
        [Node::Text(literal), Node::Variable { name, .. }, rest @ ..] => Some(LambdaBody { literal, name, rest }),
        [Node::Variable { name, .. }, rest @ ..] => Some(LambdaBody { literal: "", name, rest }),
        _ => None,
    }
}

fn inline_error(kind: &str, reason: &str) -> String {
    format!("[Template Error ({kind}): {reason}]")
}

impl<'a> Renderer<'a> {
    /// Runs the lambda of that name. False if there is none.
    pub(crate) fn lambda(&mut self, name: &str, body: &'a [Node], line: usize) -> Result<bool, TemplateError> {
        match name {
            "truncate" | "pad_right" | "format_date" | "highlight_code" | "time_ago" => {
                let text = self.reshape(name, body)?;
                self.write(&text)?;
            }
            "equals"
            | "notequals"
            | "contains"
            | "workflow.contains"
            | "workflow.notcontains"
            | "openspec.has_version" => {
                if let Some(chosen) = self.choose(name, body)? {
                    self.nodes(chosen)?;
                }
            }
            "resource" | "command" | "command-args" | "command-flags" | "command-alias" => {
                let text = self.capture(body)?;
                if !text.is_empty() {
                    self.write(&self.link(name, &text))?;
                }
            }
            "_error" => {
                let message = self.capture(body)?;
                self.output.errors.extend(Some(message).filter(|message| !message.is_empty()));
            }
            "recommend" => {
                let target = self.capture(body)?;
                self.recommend(&target, line)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn text_of(&mut self, name: &str) -> Result<Option<String>, TemplateError> {
        let text = self.lookup(name).map(|view| view.text().into_owned());
        self.spend(text.as_ref().map_or(0, String::len))?;
        Ok(text)
    }

    fn setting(&self, name: &str) -> &'a Value {
        self.inputs.host.variable(name).unwrap_or(&Value::Null)
    }

    fn reshape(&mut self, lambda: &str, body: &'a [Node]) -> Result<String, TemplateError> {
        let Some(LambdaBody { literal, name, .. }) = arguments(body) else {
            return Ok(inline_error("ValueError", &format!("{lambda} needs a {{{{variable}}}} in its body")));
        };
        let (value, literal) = (self.text_of(name)?, literal.trim());
        Ok(match (lambda, value) {
            ("time_ago", None) => String::new(),
            ("time_ago", Some(value)) => value.parse().map_or("unknown".into(), time_ago),
            (_, None) => inline_error("KeyError", &format!("there is no variable {name}")),
            ("truncate", Some(value)) => match literal.parse().map(|width| value.char_indices().nth(width)) {
                Ok(Some((cut, _))) => format!("{}...", &value[..cut]),
                Ok(None) => value,
                Err(_) => inline_error("ValueError", "truncate needs a length before the variable"),
            },
            ("pad_right", Some(value)) => match literal.parse::<usize>() {
                Ok(width @ ..=MAX_PAD_WIDTH) => format!("{value:width$}"),
                _ => format!("[Pad Error: the width must be a number up to {MAX_PAD_WIDTH}]"),
            },
            ("format_date", Some(value)) => {
                let date = value
                    .trim_end_matches('Z')
                    .parse::<DateTime>()
                    .ok()
                    .filter(|_| literal.len() <= MAX_DATE_FORMAT_BYTES);
                date.and_then(|date| jiff::fmt::strtime::format(literal, date).ok()).unwrap_or_else(|| {
                    inline_error("TypeError", "format_date needs a strftime format and a date such as 2024-03-09")
                })
            }
            (_, Some(value)) if literal.chars().all(|c| c.is_alphanumeric() || "+-".contains(c)) => {
                format!("```{literal}\n{value}\n```")
            }
            _ => inline_error("ValueError", "a language is letters, digits, + and -"),
        })
    }

    /// The part of the body to render, if the condition holds.
    fn choose(&mut self, lambda: &str, body: &'a [Node]) -> Result<Option<&'a [Node]>, TemplateError> {
        if let ("openspec.has_version", [Node::Text(least), ..]) = (lambda, body) {
            let numbers =
                |version: &str| version.split('.').map(|part| part.trim().parse().unwrap_or(0)).collect::<Vec<u64>>();
            let is_met =
                self.setting("openspec")["version"].as_str().is_some_and(|version| numbers(version) >= numbers(least));
            return Ok(is_met.then_some(&body[1..]));
        }
        let Some(LambdaBody { literal, name, rest }) = arguments(body) else { return Ok(None) };
        let (value, literal) = (self.text_of(name)?, literal.trim());
        Ok(match lambda {
            "contains" => value.is_some_and(|value| value.contains(literal)).then_some(body),
            "equals" | "notequals" => {
                let (other, rest) = match rest {
                    [Node::Variable { name, .. }, rest @ ..] if literal.is_empty() => (self.text_of(name)?, rest),
                    _ => (Some(literal.to_owned()), rest),
                };
                ((value.is_some() && value == other) == (lambda == "equals")).then_some(rest)
            }
            _ => {
                let phases = self.setting("workflow")["phase_list"].as_array();
                let is_enabled =
                    phases.zip(value).map(|(phases, phase)| phases.iter().any(|enabled| *enabled == phase));
                (is_enabled == Some(lambda == "workflow.contains")).then_some(rest)
            }
        })
    }

    fn link(&self, lambda: &str, text: &str) -> String {
        let is_on = |flag: &str| is_truthy(&self.setting("flags")[flag]);
        let as_prompt = is_on("format-command");
        let command = match as_prompt {
            true => format!("{}{} :", print(self.setting("@")), print(self.setting("prompt"))),
            false => format!("{SCHEME}_"),
        };
        let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
        match (lambda, as_prompt) {
            ("resource", _) if is_on("format-resource") => {
                format!("{}get_content(\"{text}\")", print(self.setting("tool_prefix")))
            }
            ("resource", _) => format!("{SCHEME}{text}"),
            ("command", _) => format!("{command}{text}"),
            ("command-args", true) => items.map(|item| format!(" {item}")).collect(),
            ("command-args", false) => items.map(|item| format!("/{}", encode(item))).collect(),
            ("command-flags", true) => items.map(|item| format!(" --{item}")).collect(),
            ("command-flags", false) => {
                let pair = |item: &str| match item.split_once('=') {
                    Some((key, "true")) => encode(key),
                    Some((key, value)) => format!("{}={}", encode(key), encode(value)),
                    None => encode(item),
                };
                format!("?{}", items.map(pair).collect::<Vec<_>>().join("&"))
            }
            _ => format!(" ({})", items.map(|item| format!("`{command}{item}`")).collect::<Vec<_>>().join(", ")),
        }
    }

    fn recommend(&mut self, target: &str, line: usize) -> Result<(), TemplateError> {
        if target.is_empty() {
            return Ok(());
        }
        let (kind, name) =
            target.split_once(':').map_or(("content", target), |(kind, name)| (kind.trim(), name.trim()));
        let lower = name.to_lowercase();
        let slug = lower
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join("-");
        let slug = if slug.is_empty() { "item" } else { &slug };
        let label =
            format!("[^guide-recommendation-{kind}-{slug}-{:.12}]", sha256_hex(format!("{kind}:{name}").as_bytes()));
        if !self.footnotes.iter().any(|footnote| footnote.trim_start().starts_with(&label)) {
            if self.footnotes.len() == MAX_FOOTNOTES {
                return Err(TemplateError::at(line, format!("it makes more than {MAX_FOOTNOTES} recommendations")));
            }
            let details = self.inputs.host.recommend(kind, name);
            let details = details.ok_or_else(|| {
                TemplateError::at(line, format!("it recommends the {kind} `{name}`, which does not exist"))
            })?;
            let mut footnote = json!({"type": kind, "name": name});
            details.as_object().into_iter().flatten().for_each(|(key, value)| footnote[key] = value.clone());
            self.footnotes.push(format!("\n\n{label}:\n    ```json\n    {}\n    ```", ascii_json(&footnote)));
        }
        self.write(&format!("Guide {kind} \"{name}\"{label}"))
    }
}

fn ascii_json(value: &Value) -> String {
    let escape = |unit: u16| {
        u8::try_from(unit)
            .ok()
            .filter(u8::is_ascii)
            .map_or_else(|| format!("\\u{unit:04x}"), |byte| char::from(byte).into())
    };
    value.to_string().encode_utf16().map(escape).collect()
}

/// How long ago a time in Unix seconds was.
pub(crate) fn time_ago(then: f64) -> String {
    let minutes = ((os::unix_seconds(SystemTime::now()) - then) / 60.0) as u64;
    match (minutes / 1440, minutes / 60 % 24, minutes % 60) {
        _ if then == 0.0 => "unknown".into(),
        (0, 0, minutes) => format!("{minutes}m ago"),
        (0, hours, minutes) => format!("{hours}h{minutes}m ago"),
        (days, hours, _) => format!("{days}d{hours}h ago"),
    }
}
