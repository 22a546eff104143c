//! Changes a YAML text to hold a new value, touching only what differs. Comments, order, quoting
//! and unknown keys stay as they are. [CONF-3]

use std::ops::Range;

use serde_json::{Map, Value};

use super::emit;
use super::load::{Child, Layout, Parsed, parse};

/// The new text and its parse, or `None` if no text was found that reads back as `wanted`.
pub fn edit(text: &str, old: &Parsed, wanted: &Value) -> Option<(String, Parsed)> {
    let attempt = |text: &str, old: &Parsed| {
        let edited = edit_root(text, old, wanted)?;
        let parsed = parse(&edited).ok().filter(|parsed| parsed.value == *wanted)?;
        Some((edited, parsed))
    };
    attempt(text, old).or_else(|| {
        // A change under an anchor also changes its aliases, unless they are written out first.
        let unaliased =
            apply(text, old.aliases.iter().map(|(span, value)| (span.clone(), emit::flow(value))).collect())?;
        attempt(&unaliased, &parse(&unaliased).ok()?)
    })
}

fn edit_root(text: &str, old: &Parsed, wanted: &Value) -> Option<String> {
    let mut editor = Editor { text, splices: Vec::new() };
    if old.value.is_null() {
        let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        return Some(format!("{text}{gap}{}", emit::to_block(wanted)));
    }
    if !editor.collection(&old.value, &old.layout, wanted) {
        editor.splices.push((old.layout.span.clone(), emit::to_block(wanted).trim_end().into()));
    }
    apply(text, editor.splices)
}

type Splice = (Range<usize>, String);

fn apply(text: &str, mut splices: Vec<Splice>) -> Option<String> {
    // The sort is stable, so of two insertions at one place the inner one, which was made first, stays first.
    splices.sort_by_key(|(span, _)| (span.start, span.end));
    let (mut out, mut done) = (String::with_capacity(text.len() + 256), 0);
    for (span, replacement) in splices {
        out += text.get(done..span.start)?;
        out += &replacement;
        done = span.end;
    }
    Some(out + text.get(done..)?)
}

struct Editor<'a> {
    text: &'a str,
    splices: Vec<Splice>,
}

impl Editor<'_> {
    /// Edits a map or list entry by entry. Returns false if the collection must be replaced whole.
    fn collection(&mut self, old: &Value, layout: &Layout, new: &Value) -> bool {
        match (old, new) {
            (Value::Object(old), Value::Object(new)) => self.map(old, layout, new),
            (Value::Array(old), Value::Array(new)) => self.list(old, layout, new),
            _ => false,
        }
    }

    fn map(&mut self, old: &Map<String, Value>, layout: &Layout, new: &Map<String, Value>) -> bool {
        let Some(first) = layout.children.first() else { return false };
        let indent = self.column(first.key_span.start);
        let is_written = |key: &String| layout.children.iter().any(|child| child.key == *key);
        let mut added: Vec<&String> = new
            .iter()
            .filter(|(key, value)| old.get(*key) != Some(value) && !is_written(key))
            .map(|(key, _)| key)
            .collect();
        let mut kept = Vec::new();
        for child in &layout.children {
            let (before, after) = (old.get(&child.key), new.get_key_value(&child.key));
            if before == after.map(|(_, value)| value) {
                kept.push(true);
            } else if let Some(at) = added.iter().position(|key| !old.contains_key(*key) && new.get(*key) == before) {
                // The value moved to a new key: a rename keeps its place and its comments.
                let key = added.remove(at);
                self.splices
                    .push((child.key_span.clone(), if layout.flow { emit::quoted(key) } else { emit::string(key) }));
                added.extend(after.map(|(key, _)| key));
                kept.push(true);
            } else {
                if let (Some(before), Some((_, after))) = (before, after) {
                    self.value(before, child, after, layout.flow, indent);
                }
                kept.push(after.is_some());
            }
        }
        let written = added.into_iter().map(|key| match layout.flow {
            true => format!("{}: {}", emit::quoted(key), emit::flow(&new[key])),
            false => format!("{}{}", " ".repeat(indent), emit::entry(key, &new[key], indent)),
        });
        self.remove_and_append(layout, &kept, written.collect())
    }

    fn value(&mut self, old: &Value, child: &Child, new: &Value, flow: bool, indent: usize) {
        if !self.collection(old, &child.value, new) {
            let written = if flow { format!(" {}", emit::flow(new)) } else { emit::after_colon(new, indent) };
            self.splices.push((child.key_span.end..child.value.span.end, format!(":{written}")));
        }
    }

    fn list(&mut self, old: &[Value], layout: &Layout, new: &[Value]) -> bool {
        let Some(first) = layout.children.first() else { return false };
        let mut rest = new.iter().peekable();
        let kept: Vec<bool> = old.iter().map(|item| rest.next_if_eq(&item).is_some()).collect();
        let line = self.text.get(self.line_start(first.key_span.start)..).unwrap_or_default();
        let margin = " ".repeat(line.len() - line.trim_start_matches(' ').len());
        let written =
            rest.map(|item| if layout.flow { emit::flow(item) } else { format!("{margin}- {}", emit::inline(item)) });
        self.remove_and_append(layout, &kept, written.collect())
    }

    fn remove_and_append(&mut self, layout: &Layout, kept: &[bool], added: Vec<String>) -> bool {
        let children = &layout.children;
        let Some(last_kept) = kept.iter().rposition(|kept| *kept) else { return false };
        let end = children.last().map_or(layout.span.end, |last| last.value.span.end);
        for (at, child) in children.iter().enumerate().filter(|(at, _)| kept.get(*at) == Some(&false)) {
            let span = match (layout.flow, at < last_kept) {
                (true, true) => child.key_span.start..children[at + 1].key_span.start,
                (true, false) => children[at - 1].value.span.end..child.value.span.end,
                (false, true) => self.line_start(child.key_span.start)..self.line_end(child.value.span.end) + 1,
                (false, false) => {
                    self.line_start(child.key_span.start).saturating_sub(1)..self.line_end(child.value.span.end)
                }
            };
            self.splices.push((span, String::new()));
        }
        let (at, separator) = if layout.flow { (end, ", ") } else { (self.line_end(end), "\n") };
        self.splices.extend(added.into_iter().map(|text| (at..at, format!("{separator}{text}"))));
        true
    }

    fn line_start(&self, at: usize) -> usize {
        self.text.get(..at).and_then(|before| before.rfind('\n')).map_or(0, |newline| newline + 1)
    }

    fn line_end(&self, at: usize) -> usize {
        self.text.get(at..).and_then(|after| after.find('\n')).map_or(self.text.len(), |newline| at + newline)
    }

    fn column(&self, at: usize) -> usize {
        at - self.line_start(at)
    }
}
