//! A client's path, as text. The client may be on another machine, with another system.

use alloc::borrow::Cow;
use alloc::string::String;
use alloc::vec::Vec;
use alloc::{fmt, format};

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

pub const MAX_PATH_BYTES: usize = 4096;

/// The form of a client's path, which decides what is needed to turn it into a root.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Form {
    Absolute,
    /// The path starts with `~` or holds a variable.
    Shorthand,
    Relative,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathError {
    Empty,
    TooLong,
    ControlCharacter,
    Relative,
    BareRoot,
    BadUri,
}

impl fmt::Display for PathError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => f.write_str("the path is empty"),
            Self::TooLong => write!(f, "the path is longer than {MAX_PATH_BYTES} bytes"),
            Self::ControlCharacter => f.write_str("the path holds a control character"),
            Self::Relative => f.write_str("the path is relative"),
            Self::BareRoot => f.write_str("the path is the top of a file system, not a project's folder"),
            Self::BadUri => f.write_str("the file URI is not UTF-8 once decoded"),
        }
    }
}

/// An absolute, normalised project root: `/a/b`, `C:\a\b` or `\\host\share\a`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Root(String);

/// Finds the form of a client's path, and refuses a path that no expansion could make valid. [PATH-1] [PATH-3]
pub fn classify(text: &str) -> Result<Form, PathError> {
    check_text(text)?;
    // A `$` inside a name, as in the share `c$` or the folder `a$b`, is just a character.
    let is_variable = |part: &str| {
        part.contains("${")
            || part
                .strip_prefix('$')
                .is_some_and(|name| name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'))
    };
    if strip_scheme(text).is_none() && (text.starts_with('~') || text.split(['/', '\\']).any(is_variable)) {
        return Ok(Form::Shorthand);
    }
    match Root::parse(text) {
        Ok(_) => Ok(Form::Absolute),
        Err(PathError::Relative) => Ok(Form::Relative),
        Err(error) => Err(error),
    }
}

impl Root {
    /// Normalises an absolute path or `file:` URI, lexically. [PATH-3] [PATH-4]
    pub fn parse(text: &str) -> Result<Self, PathError> {
        check_text(text)?;
        let text = from_uri(text)?;
        check_text(&text)?;
        let (prefix, rest, separator) = split_prefix(&text)?;
        let mut parts = Vec::new();
        for part in rest.split(['/', separator]) {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()),
                name => parts.push(name),
            }
        }
        if parts.is_empty() {
            return Err(PathError::BareRoot);
        }
        let mut root = prefix;
        for part in parts {
            root.push(separator);
            root.push_str(part);
        }
        Ok(Self(root))
    }

    /// `path` if it is absolute, or else `path` seen from this root. [PATH-2]
    pub fn join(&self, path: &str) -> Result<Self, PathError> {
        match Self::parse(&if self.is_windows() { from_git_bash(path) } else { path.into() }) {
            Err(PathError::Relative) => Self::parse(&format!("{}/{path}", self.0)),
            other => other,
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn basename(&self) -> &str {
        self.0.rsplit(self.separator()).next().unwrap_or_default()
    }

    /// Returns the path of `other` relative to this root, which is empty for the root itself. [PATH-6]
    pub fn relative<'a>(&self, other: &'a Self) -> Option<&'a str> {
        let mut theirs = other.0.splitn(self.0.split(self.separator()).count() + 1, self.separator());
        let is_same = |own: &str, other: &str| own == other || (self.is_windows() && folded(own).eq(folded(other)));
        let is_shared = self.0.split(self.separator()).all(|own| theirs.next().is_some_and(|it| is_same(own, it)));
        is_shared.then(|| theirs.next().unwrap_or_default())
    }

    fn is_windows(&self) -> bool {
        !self.0.starts_with('/')
    }

    fn separator(&self) -> char {
        if self.is_windows() { '\\' } else { '/' }
    }
}

/// Windows compares names letter for letter, so `ß` is not `SS`.
fn folded(name: &str) -> impl Iterator<Item = char> {
    name.chars().map(|c| c.to_uppercase().next().filter(|_| c.to_uppercase().len() == 1).unwrap_or(c))
}

/// Converts Git Bash's `/c/work` to `c:/work`. Other text is left as it is. [PATH-6]
pub(crate) fn from_git_bash(text: &str) -> Cow<'_, str> {
    let is_drive = |name: &str| name.len() == 1 && name.starts_with(|c: char| c.is_ascii_alphabetic());
    match text.strip_prefix('/').map(|rest| rest.split_once('/').unwrap_or((rest, ""))) {
        Some((letter, rest)) if is_drive(letter) => format!("{letter}:/{rest}").into(),
        _ => text.into(),
    }
}

fn check_text(text: &str) -> Result<(), PathError> {
    if text.is_empty() {
        Err(PathError::Empty)
    } else if text.len() > MAX_PATH_BYTES {
        Err(PathError::TooLong)
    } else if text.contains(char::is_control) {
        Err(PathError::ControlCharacter)
    } else {
        Ok(())
    }
}

fn strip_scheme(text: &str) -> Option<&str> {
    let (scheme, rest) = text.split_at_checked("file:".len())?;
    (scheme.eq_ignore_ascii_case("file:") && rest.starts_with('/')).then_some(rest)
}

/// The path that a `file:` URI names. Other text is left as it is.
fn from_uri(text: &str) -> Result<Cow<'_, str>, PathError> {
    let Some(rest) = strip_scheme(text) else { return Ok(Cow::Borrowed(text)) };
    let rest = percent_decode_str(rest).decode_utf8().map_err(|_| PathError::BadUri)?;
    let (host, path) = match rest.strip_prefix("//") {
        Some(rest) => rest.split_once('/').unwrap_or((rest, "")),
        None => ("", rest.trim_start_matches('/')),
    };
    let local = host.is_empty() || host.eq_ignore_ascii_case("localhost");
    Ok(Cow::Owned(if drive(host).is_some() {
        format!("{host}/{path}")
    } else if !local {
        format!("\\\\{host}\\{path}")
    } else if drive(path).is_some() {
        path.into()
    } else {
        format!("/{path}")
    }))
}

/// The drive letter of `C:`, `C:\…` or `C:/…`, and what follows the colon.
fn drive(text: &str) -> Option<(char, &str)> {
    let letter = text.chars().next().filter(char::is_ascii_alphabetic)?;
    let rest = text.get(1..)?.strip_prefix(':')?;
    (rest.is_empty() || rest.starts_with(['/', '\\'])).then_some((letter.to_ascii_uppercase(), rest))
}

/// Splits a path into the prefix that `..` never climbs out of, the rest, and the separator to write.
fn split_prefix(text: &str) -> Result<(String, &str, char), PathError> {
    // Windows writes `\\?\C:\…` and `\\?\UNC\host\…` for long paths.
    let long = "\\\\?\\UNC\\";
    let long_network = text.split_at_checked(long.len()).filter(|(start, _)| start.eq_ignore_ascii_case(long));
    if let Some((letter, rest)) = drive(text.strip_prefix("\\\\?\\").unwrap_or(text)) {
        Ok((format!("{letter}:"), rest, '\\'))
    } else if let Some(network) = long_network.map(|(_, rest)| rest).or(text.strip_prefix("\\\\")) {
        let mut parts = network.splitn(3, ['/', '\\']);
        let mut name =
            || parts.next().filter(|part| !matches!(*part, "" | "." | ".." | "?")).ok_or(PathError::BareRoot);
        let (host, share) = (name()?, name()?);
        Ok((format!("\\\\{host}\\{share}"), parts.next().unwrap_or_default(), '\\'))
    } else if text.starts_with('/') {
        Ok((String::new(), text, '/'))
    } else {
        Err(PathError::Relative)
    }
}
