//! Where a rule file's front matter is, however its author placed it.

use serde_json::{Map, Value};

use crate::text::front::{is_key_line, loosely, split, strictly};

#[derive(Debug, Default, PartialEq)]
pub struct Read<'a> {
    /// Keys are in lower case.
    pub keys: Map<String, Value>,
    pub body: &'a str,
}

/// `text` has plain newlines.
pub fn read(text: &str) -> Result<Read<'_>, String> {
    Ok(read_and_judge(text)?.0)
}

/// Front matter that lacks its first `---`: it starts with a key of some format, and has only keys.
fn without_opening(text: &str) -> Option<(&str, &str)> {
    const FIRST_KEYS: [&str; 7] =
        ["description:", "globs:", "alwaysApply:", "applyTo:", "paths:", "trigger:", "inclusion:"];
    let (front, body) =
        Some(text.trim_start()).filter(|it| FIRST_KEYS.iter().any(|key| it.starts_with(key)))?.split_once("\n---\n")?;
    front.lines().all(|line| is_key_line(line) || line.starts_with([' ', '-'])).then_some((front, body))
}

/// Also tells whether any host reads it so: there is none, or it is one valid block at the very top.
pub(crate) fn read_and_judge(text: &str) -> Result<(Read<'_>, bool), String> {
    // A chat's answer is often saved with the fence around it.
    let fenced = text.trim().strip_prefix("```").and_then(|rest| rest.split_once('\n')?.1.strip_suffix("```"));
    if let Some(inside) = fenced.filter(|inside| split(inside).is_some()) {
        return Ok((read(inside.trim_end_matches('`'))?, false));
    }
    if let Some((front, body)) = without_opening(text) {
        return Ok((Read { keys: strictly(front).unwrap_or_else(|| loosely(front)), body }, false));
    }
    let below_comment =
        text.trim_start().strip_prefix("<!--").and_then(|rest| rest.split_once("-->")).map_or(text, |(_, rest)| rest);
    let Some(first) = split(below_comment) else {
        let mut lines = below_comment.trim_start().lines();
        return match lines.next().is_some_and(|line| line.trim() == "---") && lines.next().is_some_and(is_key_line) {
            true => Err("its front matter is not closed; end it with a line of ---".into()),
            false => Ok((Read { keys: Map::new(), body: text }, true)),
        };
    };
    let is_front = |front: &str| {
        front
            .lines()
            .find(|line| !line.trim().is_empty() && !line.starts_with('#'))
            .map_or(front.trim().is_empty(), is_key_line)
    };
    if !is_front(first.front) {
        return Ok((Read { keys: Map::new(), body: text }, true));
    }
    // With two blocks the first decides.
    let body = split(first.body).filter(|second| is_front(second.front)).map_or(first.body, |second| second.body);
    let strict = strictly(first.front);
    let is_regular = strict.is_some() && text.starts_with("---") && body.len() == first.body.len();
    Ok((Read { keys: strict.unwrap_or_else(|| loosely(first.front)), body }, is_regular))
}
