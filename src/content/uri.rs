//! `guide://` URIs.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Map, Value};

use crate::text::scalar::boolean;

pub(crate) const SCHEME: &str = "guide://";
pub(crate) const MAX_URI_BYTES: usize = 16 << 10;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~');

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Resource {
    Content {
        expression: String,
        pattern: Option<String>,
    },
    /// The command's name and its arguments, not yet told apart.
    Command {
        segments: Vec<String>,
    },
    Skills,
    Skill {
        name: String,
        member: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Uri {
    pub resource: Resource,
    pub session_id: Option<String>,
    /// The rest of the query.
    pub options: Map<String, Value>,
}

pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// Encodes each segment, and keeps the slashes.
pub(crate) fn encode_path(path: &str) -> String {
    path.split('/').map(encode).collect::<Vec<_>>().join("/")
}

fn decode(text: &str) -> Result<String, String> {
    percent_decode_str(text).decode_utf8().map(Into::into).map_err(|_| "The URI is not UTF-8 once decoded.".into())
}

pub fn parse(uri: &str) -> Result<Uri, String> {
    if uri.len() > MAX_URI_BYTES {
        return Err(format!("A URI has at most {MAX_URI_BYTES} bytes."));
    }
    let rest = uri.trim().split_at_checked(SCHEME.len()).filter(|(scheme, _)| scheme.eq_ignore_ascii_case(SCHEME));
    let (_, rest) = rest.ok_or("A URI must start with guide://, as in guide://guidelines.")?;
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (session_id, options) = parse_query(query)?;
    let segments =
        |path: &str| path.split('/').filter(|segment| !segment.is_empty()).map(decode).collect::<Result<Vec<_>, _>>();
    let split = |path: &str| {
        let path = segments(path)?.join("/");
        Ok::<_, String>(
            path.split_once('/').map_or((path.clone(), None), |(name, rest)| (name.into(), Some(rest.into()))),
        )
    };
    // A client that fills in a URI template may encode the `$`.
    let resource = if let Some(skill) = path.strip_prefix('$').or_else(|| path.strip_prefix("%24")) {
        match split(skill)? {
            (name, _) if name.is_empty() => Resource::Skills,
            (name, member) => Resource::Skill { name, member },
        }
    } else if let Some(command) = path.strip_prefix('_') {
        Resource::Command { segments: segments(command)? }
    } else {
        match split(path)? {
            (expression, _) if expression.is_empty() => {
                return Err("The URI names nothing; try guide://guidelines or guide://_help.".into());
            }
            (expression, pattern) => Resource::Content { expression, pattern },
        }
    };
    Ok(Uri { resource, session_id, options })
}

/// The options that are only ever on or off, each with its letter.
pub(crate) const SWITCHES: [(char, &str); 6] =
    [('v', "verbose"), ('h', "help"), ('q', "quiet"), ('f', "force"), ('d', "debug"), ('t', "table")];

/// Reads the value of `name=text`, for URIs and the prompt alike. `false` must become a boolean, since a template takes
/// any non-empty text as true.
pub(crate) fn option_value(name: &str, text: &str) -> Value {
    let is_switch = SWITCHES.iter().any(|(_, switch)| *switch == name);
    let is_plain = text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false");
    boolean(text).filter(|_| is_switch || is_plain).map_or(text.into(), Value::Bool)
}

/// The `session_id`, and the other keys as options.
pub(crate) fn parse_query(query: &str) -> Result<(Option<String>, Map<String, Value>), String> {
    let (mut session_id, mut options) = (None, Map::new());
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        let (key, value) = (decode(key)?.replace('-', "_"), decode(&value.replace('+', " "))?);
        let repeated = match value.as_str() {
            _ if key == "session_id" => session_id.replace(value).is_some(),
            "" => options.insert(key.clone(), true.into()).is_some(),
            _ => options.insert(key.clone(), option_value(&key, &value)).is_some(),
        };
        if repeated {
            return Err(format!("The URI gives `{key}` twice; give it once."));
        }
    }
    Ok((session_id.filter(|id| !id.is_empty()), options))
}

/// The first segment of a rule file's URI. No category can have this name.
pub(crate) const RULE_FILES: &str = "@rules";
