//! Turns the parser's events into values, and remembers where each one stands in the text.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;

use saphyr_parser::{Event, Parser, ScalarStyle, Span, StrInput};
use serde_json::{Map, Value};

pub(crate) const MAX_DEPTH: usize = 64;
/// How much aliases may add to a document: a byte of text counts 1, and a value 32.
const MAX_ALIAS_WEIGHT: usize = 8 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct YamlError {
    pub line: usize,
    pub reason: String,
}

impl fmt::Display for YamlError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.reason)
    }
}

/// Where a value stands, in bytes.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub span: Range<usize>,
    pub line: usize,
    /// Whether the collection is written in brackets, not by indentation.
    pub flow: bool,
    /// A map's entries or a list's items. An alias has none.
    pub children: Vec<Child>,
}

#[derive(Clone, Debug)]
pub struct Child {
    pub key: String,
    /// A list item has no key, so its span is empty and lies at the start of the value.
    pub key_span: Range<usize>,
    pub line: usize,
    pub value: Layout,
}

impl Layout {
    pub(crate) fn at(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |layout, key| Some(&layout.children.iter().rfind(|child| child.key == *key)?.value))
    }

    /// Returns the entries of a map that repeat an earlier key.
    pub(crate) fn repeated(&self) -> Vec<&Child> {
        let mut seen = std::collections::HashSet::new();
        self.children.iter().filter(|child| !child.key.is_empty() && !seen.insert(&child.key)).collect()
    }

    /// The line of the deepest key on this path that exists. Keys match in any case.
    pub fn line_of(&self, path: &[&str]) -> usize {
        let (mut layout, mut line) = (self, self.line.max(1));
        for key in path {
            let Some(child) = layout.children.iter().rfind(|child| child.key.eq_ignore_ascii_case(key)) else { break };
            (layout, line) = (&child.value, child.line);
        }
        line
    }
}

#[derive(Clone, Debug, Default)]
pub struct Parsed {
    pub value: Value,
    pub layout: Layout,
    pub aliases: Vec<(Range<usize>, Value)>,
}

/// Reads one document. An empty one is null.
pub fn parse(text: &str) -> Result<Parsed, YamlError> {
    parse_within(text, MAX_ALIAS_WEIGHT)
}

/// Parses an untrusted text at a cost that is linear in its length, whatever its aliases.
pub(crate) fn parse_cheaply(text: &str) -> Result<Parsed, YamlError> {
    parse_within(text, MAX_ALIAS_WEIGHT.min(64 * text.len()))
}

fn parse_within(text: &str, alias_budget: usize) -> Result<Parsed, YamlError> {
    let offsets = if text.is_ascii() { Vec::new() } else { text.char_indices().map(|(at, _)| at).collect() };
    let mut loader = Loader {
        parser: Parser::new_from_str(text),
        text,
        offsets,
        anchors: HashMap::new(),
        aliases: Vec::new(),
        copied: 0,
        alias_budget,
    };
    let mut document = None;
    loop {
        match loader.next()? {
            (Event::StreamEnd, _) => break,
            (Event::Nothing | Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (event, span) => {
                let node = loader.node(event, span, 0)?;
                if document.is_none() {
                    document = Some(node);
                } else if !node.0.is_null() {
                    return Err(error(span, "a second YAML document starts here; keep only one"));
                }
            }
        }
    }
    let (value, layout) = document.unwrap_or_default();
    Ok(Parsed { value, layout, aliases: loader.aliases })
}

fn error(span: Span, reason: &str) -> YamlError {
    YamlError { line: span.start.line(), reason: reason.into() }
}

struct Loader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    text: &'a str,
    /// Maps the parser's character positions to byte offsets. The list is empty if the two are the same.
    offsets: Vec<usize>,
    anchors: HashMap<usize, Value>,
    aliases: Vec<(Range<usize>, Value)>,
    copied: usize,
    alias_budget: usize,
}

impl<'a> Loader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), YamlError> {
        let event = self.parser.next_event().unwrap_or(Ok((Event::StreamEnd, Span::default())));
        event.map_err(|error| YamlError { line: error.marker().line(), reason: error.info().into() })
    }

    fn byte(&self, index: usize) -> usize {
        if self.offsets.is_empty() {
            index.min(self.text.len())
        } else {
            self.offsets.get(index).copied().unwrap_or(self.text.len())
        }
    }

    fn bytes(&self, span: Span) -> Range<usize> {
        let start = self.byte(span.start.index());
        start..start + self.text.get(start..self.byte(span.end.index())).unwrap_or_default().trim_end().len()
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<(Value, Layout), YamlError> {
        if depth > MAX_DEPTH {
            return Err(error(span, &format!("nested more than {MAX_DEPTH} deep")));
        }
        let mut layout = Layout { span: self.bytes(span), line: span.start.line(), ..Layout::default() };
        let (value, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                let is_plain = style == ScalarStyle::Plain && tag.is_none_or(|tag| tag.suffix != "str");
                // The parser places a missing value at the next token.
                if is_plain
                    && self.text.get(layout.span.clone()).is_none_or(|written| {
                        text.is_empty() || !written.starts_with(text.chars().take(1).collect::<String>().as_str())
                    })
                {
                    layout.span = 0..0;
                }
                (if is_plain { resolve(&text) } else { Value::String(text.into_owned()) }, anchor)
            }
            Event::Alias(anchor) => {
                let value =
                    self.anchors.get(&anchor).cloned().ok_or_else(|| error(span, "this alias refers to itself"))?;
                self.charge(&value, span, depth)?;
                self.aliases.push((layout.span.clone(), value.clone()));
                (value, 0)
            }
            Event::SequenceStart(anchor, _) => (self.list(&mut layout, depth)?, anchor),
            Event::MappingStart(anchor, _) => (self.map(&mut layout, depth)?, anchor),
            _ => return Err(error(span, "the document ends too early")),
        };
        if anchor != 0 {
            self.charge(&value, span, depth)?;
            self.anchors.insert(anchor, value.clone());
        }
        Ok((value, layout))
    }

    /// Counts a copy against the limits, so that an alias bomb stops early.
    fn charge(&mut self, value: &Value, span: Span, depth: usize) -> Result<(), YamlError> {
        self.copied += 32 + value.as_str().map_or(0, str::len);
        if self.copied > self.alias_budget || depth > MAX_DEPTH {
            return Err(error(span, "its aliases expand to too much data; write the values out"));
        }
        match value {
            Value::Array(items) => items.iter().try_for_each(|item| self.charge(item, span, depth + 1)),
            Value::Object(map) => map.iter().try_for_each(|(key, item)| {
                self.copied += key.len();
                self.charge(item, span, depth + 1)
            }),
            _ => Ok(()),
        }
    }

    fn list(&mut self, layout: &mut Layout, depth: usize) -> Result<Value, YamlError> {
        let mut items = Vec::new();
        loop {
            let (event, span) = self.next()?;
            if event == Event::SequenceEnd {
                self.close(layout, span, "[");
                return Ok(Value::Array(items));
            }
            let (item, value) = self.node(event, span, depth + 1)?;
            items.push(item);
            layout.children.push(Child {
                key: String::new(),
                key_span: value.span.start..value.span.start,
                line: value.line,
                value,
            });
        }
    }

    fn map(&mut self, layout: &mut Layout, depth: usize) -> Result<Value, YamlError> {
        let mut map = Map::new();
        loop {
            let (event, span) = self.next()?;
            let key = match event {
                Event::MappingEnd => {
                    self.close(layout, span, "{");
                    return Ok(Value::Object(map));
                }
                Event::Scalar(key, ..) => key.into_owned(),
                _ => {
                    return Err(error(
                        span,
                        "a key must be plain text; put quotes around a value that starts with a brace",
                    ));
                }
            };
            let key_span = self.bytes(span);
            let (event, value_span) = self.next()?;
            let (item, mut value) = self.node(event, value_span, depth + 1)?;
            if value.span.is_empty() {
                let colon = self.text.get(key_span.end..).and_then(|rest| rest.find(':')).map_or(0, |at| at + 1);
                value.span = key_span.end + colon..key_span.end + colon;
            }
            match item {
                Value::Object(_) | Value::Array(_) if key == "<<" => merge(&mut map, item),
                item => drop(map.insert(key.clone(), item)),
            }
            layout.children.push(Child { key, key_span, line: span.start.line(), value });
        }
    }

    fn close(&self, layout: &mut Layout, end: Span, bracket: &str) {
        // An unindented block list starts at its first item, so a bracket there may belong to that item.
        let is_own = layout.children.first().is_none_or(|first| first.value.span.start != layout.span.start);
        layout.flow = is_own && self.text.get(layout.span.start..).is_some_and(|rest| rest.starts_with(bracket));
        layout.span.end = match layout.children.last() {
            Some(last) if !layout.flow => last.value.span.end,
            _ => self.byte(end.start.index()) + 1,
        };
    }
}

/// A merge key gives defaults: keys that are written out win.
fn merge(map: &mut Map<String, Value>, defaults: Value) {
    match defaults {
        Value::Object(defaults) => defaults.into_iter().for_each(|(key, value)| {
            map.entry(key).or_insert(value);
        }),
        Value::Array(several) => several.into_iter().for_each(|defaults| merge(map, defaults)),
        _ => {}
    }
}

/// The YAML 1.1 meaning of an unquoted scalar. Dates stay text.
pub(crate) fn resolve(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Value::Bool(true),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Value::Bool(false),
        _ => number(text).unwrap_or_else(|| text.into()),
    }
}

fn number(text: &str) -> Option<Value> {
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    if !digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    let (digits, sign) = (digits.replace('_', ""), if text.starts_with('-') { -1 } else { 1 });
    if digits.contains('.') {
        return serde_json::Number::from_f64(digits.parse::<f64>().ok()? * f64::from(sign)).map(Value::Number);
    }
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x', ..] => (&digits[2..], 16),
        [b'0', b'b', ..] => (&digits[2..], 2),
        [b'0', _, ..] => (&digits[..], 8),
        _ => (&digits[..], 10),
    };
    Some(i64::from_str_radix(digits, radix).ok()?.checked_mul(sign.into())?.into())
}
