//! A parsed file: front matter and body. It is immutable, and shared by all interactions.

use std::path::PathBuf;
use std::sync::OnceLock;

use serde_json::{Map, Value};

use super::cache::CachePolicy;
use super::instruction::{Declared, Disposition};
use crate::content::template::{Template, TemplateError};
use crate::store::documents::Stored;
use crate::store::flags::Flags;
use crate::text::front::{MAX_FRONT_MATTER_BYTES, Split, loosely, lower_keys, parse_front_matter, split};
use crate::text::scalar::{boolean, texts};
use crate::text::yaml::{Layout, YamlError};

pub(crate) const TEMPLATE_SUFFIXES: [&str; 4] = [".mustache", ".hbs", ".handlebars", ".chevron"];

/// A file's name as clients see it.
pub(crate) fn without_template_suffix(name: &str) -> &str {
    TEMPLATE_SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name)
}

pub(crate) fn is_template(name: &str) -> bool {
    without_template_suffix(name) != name
}

/// `NOTES.MD` is known as `NOTES.md`. [DOC-4]
pub(crate) fn with_plain_extensions(name: &str) -> String {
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

/// Where a document came from, with the data that tells its versions apart.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// A file, with its path after symlinks are resolved, and its modification time.
    File(PathBuf, f64),
    Builtin,
    /// A stored document, with its `updated_at`.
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
    /// The document comes from a repository, so its template must not see the person's own data. [SHARE-3]
    pub(crate) is_guests: bool,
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
                let globs = front.len() <= MAX_FRONT_MATTER_BYTES
                    && front.lines().any(|line| line.starts_with("globs:") || line.starts_with("contains:"));
                let keys = if globs { loosely(front) } else { Map::new() };
                // A syntax error elsewhere in the block must not expose a document that a `requires-` key hides.
                let requirements = loosely(&front[..front.floor_char_boundary(MAX_FRONT_MATTER_BYTES)]);
                let requirements = requirements.into_iter().filter(|(key, _)| key.starts_with("requires-"));
                let typed =
                    |(key, value): (String, Value)| (key, value.as_str().and_then(boolean).map_or(value, Value::Bool));
                let keys = keys.into_iter().chain(requirements.map(typed)).collect();
                ((keys, Layout::default()), (!globs).then(|| YamlError { line: error.line + lines(head), ..error }))
            }
        };
        Self {
            origin,
            front: parsed.0,
            front_error,
            body: body.into(),
            size,
            is_guests: false,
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

    /// Returns the document's cache policy. Without a `cache` key, only Markdown that no flag can hide is cacheable.
    pub fn cache(&self, name: &str) -> Option<CachePolicy> {
        match self.front.get("cache") {
            Some(declared) => CachePolicy::parse(declared.as_str()?),
            None => (name.ends_with(".md") && self.requirements().next().is_none()).then_some(CachePolicy::STATIC),
        }
    }
}
