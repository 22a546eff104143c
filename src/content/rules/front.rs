//! The front matter of rule files. Most of it in the wild is not valid YAML, so each key that YAML
//! can't read is taken as `key: rest of line`.

use serde_json::{Map, Value};

use super::globs::{self, unquote};
use crate::content::document::{parse_front_matter, split};

#[derive(Debug, Default, PartialEq)]
pub struct Read<'a> {
    /// Keys are in lower case.
    pub keys: Map<String, Value>,
    pub body: &'a str,
}

/// `text` has plain newlines.
pub fn read(text: &str) -> Result<Read<'_>, String> {
    let below_comment =
        text.trim_start().strip_prefix("<!--").and_then(|rest| rest.split_once("-->")).map_or(text, |(_, rest)| rest);
    let Some(first) = split(below_comment) else {
        let mut lines = below_comment.trim_start().lines();
        return match lines.next().is_some_and(|line| line.trim() == "---") && lines.next().is_some_and(is_key_line) {
            true => Err("its front matter is not closed; end it with a line of ---".into()),
            false => Ok(Read { keys: Map::new(), body: text }),
        };
    };
    let is_front = |front: &str| {
        front
            .lines()
            .find(|line| !line.trim().is_empty() && !line.starts_with('#'))
            .map_or(front.trim().is_empty(), is_key_line)
    };
    if !is_front(first.front) {
        return Ok(Read { keys: Map::new(), body: text });
    }
    // With two blocks the first decides.
    let body = split(first.body).filter(|second| is_front(second.front)).map_or(first.body, |second| second.body);
    Ok(Read { keys: parse_front_matter(first.front).map_or_else(|_| loosely(first.front), |(keys, _)| keys), body })
}

fn is_key_line(line: &str) -> bool {
    line.split_once(':').is_some_and(|(key, _)| crate::root::is_name(unquote(key), 64))
}

pub fn loosely(front: &str) -> Map<String, Value> {
    let mut blocks: Vec<String> = Vec::new();
    for line in front.split_inclusive('\n') {
        match blocks.last_mut() {
            Some(block) if line.starts_with([' ', '\t', '-']) || !is_key_line(line) => block.push_str(line),
            _ => blocks.push(line.into()),
        }
    }
    let read = |block: &String| {
        parse_front_matter(block).map_or_else(|_| by_line(block).into_iter().collect(), |(keys, _)| keys)
    };
    blocks.iter().flat_map(read).collect()
}

fn by_line(block: &str) -> Option<(String, Value)> {
    let (key, rest) = block.split_once(':')?;
    let lines = || {
        rest.lines()
            .map(|line| line.split(" #").next().unwrap_or(line).trim())
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
    };
    let joined = lines().collect::<Vec<_>>().join(" ");
    let value = if lines().all(|line| line.starts_with("- ")) {
        lines().map(|line| unquote(&line[2..])).collect()
    } else if let Some(items) = joined.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        globs::split(items).collect()
    } else {
        unquote(&joined).into()
    };
    Some((key.trim().to_lowercase(), value))
}
