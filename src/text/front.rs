//! Front matter. Much of it in the wild is not valid YAML, so `loosely` takes each key that YAML
//! can't read as `key: rest of line`.

use serde_json::{Map, Value};

use super::list::{self, unquote};
use super::yaml::{self, Layout, Parsed, YamlError};

pub(crate) const MAX_FRONT_MATTER_BYTES: usize = 1 << 20;

/// A text cut at its front matter.
#[derive(Debug, PartialEq, Eq)]
pub struct Split<'a> {
    /// Everything up to the opening fence, with it.
    pub head: &'a str,
    pub front: &'a str,
    pub body: &'a str,
}

/// `None` without front matter. Blank lines may stand above it. [DOC-4]
pub fn split(text: &str) -> Option<Split<'_>> {
    let (fence, rest) = text.trim_start().split_once('\n')?;
    if fence.trim_end() != "---" {
        return None;
    }
    let mut end = 0;
    for line in rest.split_inclusive('\n') {
        if line.trim() == "---" {
            return Some(Split {
                head: &text[..text.len() - rest.len()],
                front: &rest[..end],
                body: &rest[end + line.len()..],
            });
        }
        end += line.len();
    }
    None
}

/// The keys, in lower case, and where they stand.
pub(crate) fn parse_front_matter(front: &str) -> Result<(Map<String, Value>, Layout), YamlError> {
    keys(front, yaml::parse)
}

/// The keys of front matter that is valid YAML, at a cost that is linear in its length.
pub(crate) fn strictly(front: &str) -> Option<Map<String, Value>> {
    Some(keys(front, yaml::parse_cheaply).ok()?.0)
}

fn keys(front: &str, parse: fn(&str) -> Result<Parsed, YamlError>) -> Result<(Map<String, Value>, Layout), YamlError> {
    if front.len() > MAX_FRONT_MATTER_BYTES {
        return Err(YamlError { line: 1, reason: format!("it has more than {MAX_FRONT_MATTER_BYTES} bytes") });
    }
    let parsed = parse(front)?;
    match parsed.value {
        Value::Object(map) => Ok((lower_keys(map), parsed.layout)),
        Value::Null => Ok(Default::default()),
        _ => Err(YamlError { line: 1, reason: "it must be `key: value` lines".into() }),
    }
}

pub(crate) fn lower_keys(map: Map<String, Value>) -> Map<String, Value> {
    map.into_iter().map(|(key, value)| (key.to_lowercase(), value)).collect()
}

pub(crate) fn is_key_line(line: &str) -> bool {
    line.split_once(':').is_some_and(|(key, _)| crate::root::is_name(unquote(key), 64))
}

pub(crate) fn loosely(front: &str) -> Map<String, Value> {
    let mut blocks: Vec<String> = Vec::new();
    for line in front.split_inclusive('\n') {
        match blocks.last_mut() {
            Some(block) if line.starts_with([' ', '\t', '-']) || !is_key_line(line) => block.push_str(line),
            _ => blocks.push(line.into()),
        }
    }
    let read = |block: &String| strictly(block).unwrap_or_else(|| by_line(block).into_iter().collect());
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
        list::split(items).collect()
    } else {
        unquote(&joined).into()
    };
    Some((key.trim().to_lowercase(), value))
}
