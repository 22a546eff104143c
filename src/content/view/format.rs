//! Joins documents as the flag `content-format` says.

use crate::content::source::cache::CachePolicy;
use crate::content::uri::{SCHEME, encode_path};
use crate::root::sha256_hex;
use crate::text::markdown::is_markdown;
use crate::text::yaml;

/// One rendered document.
#[derive(Clone, Debug)]
pub(crate) struct ContentPart {
    pub category: String,
    pub name: String,
    pub text: String,
    pub cache: Option<CachePolicy>,
}

/// The text, and where each document after the first starts in it.
pub(crate) fn join(format: &str, mut parts: Vec<ContentPart>) -> (String, Vec<usize>) {
    let (pieces, separator) = match (format, &mut parts[..]) {
        (_, []) => return Default::default(),
        ("mime", [only]) => return (mime_part(only), Vec::new()),
        (_, [only]) => return (std::mem::take(&mut only.text), Vec::new()),
        ("mime", several) => (multipart(several), ""),
        ("plain", several) => (
            several.iter().map(|part| format!("--- {}/{} ---\n{}", part.category, part.name, part.text)).collect(),
            "\n",
        ),
        _ => (parts.into_iter().map(|part| part.text).collect(), "\n"),
    };
    join_pieces(&pieces, separator)
}

pub(crate) fn join_pieces(pieces: &[String], separator: &str) -> (String, Vec<usize>) {
    let ends = pieces.iter().scan(0, |end, piece| {
        *end += piece.len() + separator.len();
        Some(*end)
    });
    (pieces.join(separator), ends.take(pieces.len().saturating_sub(1)).collect())
}

fn multipart(parts: &[ContentPart]) -> Vec<String> {
    let parts: Vec<String> = parts.iter().map(mime_part).collect();
    // The boundary is a digest of the parts, so no part can contain it. Paging also needs the boundary to be the same
    // at each call, which a random one is not.
    let digest = u128::from_str_radix(&sha256_hex(parts.concat().as_bytes())[..32], 16).unwrap_or_default();
    let boundary = format!("guide-boundary-{}", uuid::Builder::from_random_bytes(digest.to_be_bytes()).into_uuid());
    let piece = |(at, part): (usize, &String)| {
        let head = if at == 0 {
            format!("Content-Type: multipart/mixed; boundary=\"{boundary}\"\r\n\r\n")
        } else {
            String::new()
        };
        let tail = if at + 1 == parts.len() { format!("--{boundary}--\r\n") } else { String::new() };
        format!("{head}--{boundary}\r\n{part}\r\n{tail}")
    };
    parts.iter().enumerate().map(piece).collect()
}

/// The location is percent-encoded, so no name can break out of its header. [CACHE-3] [DOC-5]
fn mime_part(part: &ContentPart) -> String {
    let (media_type, endings) = guess_type(&part.name, &part.text);
    let has_ending = endings.iter().any(|ending| part.name.ends_with(ending));
    let ending = endings.first().filter(|_| !has_ending).unwrap_or(&"");
    format!(
        "Content-Type: {media_type}\r\nContent-Location: {SCHEME}{}{ending}\r\nContent-Length: {}\r\nCache-Control: {}\r\n\r\n{}",
        encode_path(&format!("{}/{}", part.category, part.name)),
        part.text.len(),
        CachePolicy::header(part.cache),
        part.text,
    )
}

/// The media type, and the file endings that go with it.
fn guess_type(name: &str, text: &str) -> (&'static str, &'static [&'static str]) {
    let text = text.trim();
    // Much Markdown also parses as YAML or CSV, so there the name decides.
    let may_be_data = !name.ends_with(".md");
    if text.starts_with(['{', '[', '"']) && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() {
        ("application/json", &[".json"])
    } else if text.parse::<toml_edit::DocumentMut>().is_ok_and(|toml| !toml.is_empty()) {
        ("application/toml", &[".toml"])
    } else if may_be_data && is_csv(text) {
        ("text/csv", &[".csv"])
    } else if may_be_data && yaml::parse(text).is_ok_and(|parsed| parsed.value.is_object() || parsed.value.is_array()) {
        ("text/yaml", &[".yaml", ".yml"])
    } else if is_markdown(text) {
        ("text/markdown", &[".md", ".markdown"])
    } else {
        ("text/plain", &[])
    }
}

fn is_csv(text: &str) -> bool {
    b",\t|;".iter().any(|delimiter| {
        let mut reader =
            csv::ReaderBuilder::new().has_headers(false).delimiter(*delimiter).from_reader(text.as_bytes());
        reader
            .byte_records()
            .try_fold(0, |rows, row| row.ok().filter(|row| row.len() > 1).map(|_| rows + 1))
            .is_some_and(|rows| rows > 1)
    })
}
