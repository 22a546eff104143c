//! A parsed file: front matter and body. It is immutable, and shared by all interactions.

use std::path::PathBuf;
use std::sync::OnceLock;

use serde_json::{Map, Value};

use super::cache::CachePolicy;
use super::instruction::{Declared, Disposition};
use super::template::{Template, TemplateError};
use crate::store::documents::Stored;
use crate::store::flags::Flags;
use crate::store::project::texts;
use crate::store::yaml::{self, Layout, YamlError};

pub const TEMPLATE_SUFFIXES: [&str; 4] = [".mustache", ".hbs", ".handlebars", ".chevron"];
pub const MAX_FRONT_MATTER_BYTES: usize = 1 << 20;

/// A file's name as clients see it.
pub fn without_template_suffix(name: &str) -> &str {
    TEMPLATE_SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}

pub fn is_template(name: &str) -> bool {
    without_template_suffix(name) != name
}

/// `NOTES.MD` is known as `NOTES.md`. [DOC-4]
pub fn with_plain_extensions(name: &str) -> String {
    const KNOWN: [&str; 13] = [
        "md",
        "markdown",
        "mdc",
        "txt",
        "json",
        "yaml",
        "yml",
        "toml",
        "csv",
        "mustache",
        "hbs",
        "handlebars",
        "chevron",
    ];
    let mut parts = name.split('.');
    let stem = parts.next().unwrap_or_default().to_owned();
    parts.fold(stem, |name, part| {
        name + "." + KNOWN.into_iter().find(|known| known.eq_ignore_ascii_case(part)).unwrap_or(part)
    })
}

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
pub fn parse_front_matter(front: &str) -> Result<(Map<String, Value>, Layout), YamlError> {
    if front.len() > MAX_FRONT_MATTER_BYTES {
        return Err(YamlError { line: 1, reason: format!("it has more than {MAX_FRONT_MATTER_BYTES} bytes") });
    }
    let parsed = yaml::parse(front)?;
    match parsed.value {
        Value::Object(map) => Ok((lower_keys(map), parsed.layout)),
        Value::Null => Ok(Default::default()),
        _ => Err(YamlError { line: 1, reason: "it must be `key: value` lines".into() }),
    }
}

fn lower_keys(map: Map<String, Value>) -> Map<String, Value> {
    map.into_iter().map(|(key, value)| (key.to_lowercase(), value)).collect()
}

/// What tells one version of a document from the next.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// Its path without symlinks, and its modification time.
    File(PathBuf, f64),
    Builtin,
    /// Its `updated_at`.
    Stored(String),
}

#[derive(Debug)]
pub struct Document {
    pub origin: Origin,
    pub front: Map<String, Value>,
    /// Broken front matter is dropped, and counts as empty.
    pub front_error: Option<YamlError>,
    pub body: String,
    pub size: usize,
    layout: Layout,
    head_lines: usize,
    lines_before_body: usize,
    template: OnceLock<Result<Template, TemplateError>>,
}

impl Document {
    pub fn parse(text: &str, origin: Origin) -> Self {
        let size = text.len();
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let Split { head, front, body } = split(&text).unwrap_or(Split { head: "", front: "", body: &text });
        let lines = |text: &str| text.matches('\n').count();
        let (parsed, front_error) = match parse_front_matter(front) {
            Ok(parsed) => (parsed, None),
            Err(error) => {
                // `globs: *.rs` is not YAML, but it is how globs are written for other tools.
                let globs =
                    front.len() <= MAX_FRONT_MATTER_BYTES && front.lines().any(|line| line.starts_with("globs:"));
                let keys = if globs { super::rules::front::loosely(front) } else { Map::new() };
                ((keys, Layout::default()), (!globs).then(|| YamlError { line: error.line + lines(head), ..error }))
            }
        };
        Self {
            origin,
            front: parsed.0,
            front_error,
            body: body.into(),
            size,
            layout: parsed.1,
            head_lines: lines(head),
            lines_before_body: lines(&text) - lines(body),
            template: OnceLock::new(),
        }
    }

    /// A stored document's metadata is its front matter.
    pub fn stored(stored: &Stored) -> Self {
        let empty = Self::parse("", Origin::Stored(stored.updated_at.clone()));
        Self { front: lower_keys(stored.metadata()), body: stored.content.clone(), size: stored.content.len(), ..empty }
    }

    pub fn get(&self, key: &str) -> &Value {
        self.front.get(key).unwrap_or(&Value::Null)
    }

    pub fn text(&self, key: &str) -> &str {
        self.get(key).as_str().unwrap_or_default()
    }

    pub fn list(&self, key: &str) -> Vec<String> {
        texts(self.get(key)).unwrap_or_default()
    }

    /// The file's line that holds this front matter key.
    pub fn line_of(&self, key: &str) -> usize {
        self.head_lines + self.layout.line_of(&[key])
    }

    /// The body, parsed once. Lines count from the top of the file.
    pub fn template(&self) -> Result<&Template, &TemplateError> {
        self.template.get_or_init(|| Template::parse(&self.body, self.lines_before_body + 1)).as_ref()
    }

    fn requirements(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.front.iter().filter_map(|(key, wanted)| Some((key.strip_prefix("requires-")?, wanted)))
    }

    pub fn is_allowed_by(&self, flags: &Flags) -> bool {
        self.requirements().all(|(flag, wanted)| flags.meets(flag, wanted))
    }

    pub fn declared_type(&self) -> Declared {
        match self.get("type") {
            Value::Null => Declared::Nothing,
            value => value.as_str().and_then(Disposition::parse).map_or(Declared::Unknown, Declared::Known),
        }
    }

    /// Its own policy. Undeclared, only a Markdown file that no flag can hide has one.
    pub fn cache(&self, name: &str) -> Option<CachePolicy> {
        match self.front.get("cache") {
            Some(declared) => CachePolicy::parse(declared.as_str()?),
            None => (name.ends_with(".md") && self.requirements().next().is_none()).then_some(CachePolicy::STATIC),
        }
    }
}
