//! Globs as the authors of rule files mean them.

use globset::{Glob, GlobBuilder};
use serde_json::Value;

use crate::text::paths::{MAX_PATTERN_BYTES, join};
use crate::text::scalar::texts;

pub use crate::text::list::{split, unquote};

pub const MAX_GLOBS: usize = 256;

/// The globs of a front matter value, seen from the root. `folder` is where they start.
pub fn of(value: &Value, folder: &str) -> Result<Vec<String>, String> {
    let written = texts(value).ok_or("its globs must be text or a list of text, as in [\"src/**/*.rs\"]")?;
    let globs: Vec<String> = written.iter().flat_map(|text| split(text)).map(|glob| from_root(glob, folder)).collect();
    if globs.len() > MAX_GLOBS {
        return Err(format!("it has more than {MAX_GLOBS} globs; split the file"));
    }
    globs.iter().try_for_each(|glob| compile(glob).map(drop))?;
    Ok(globs)
}

fn from_root(glob: &str, folder: &str) -> String {
    let (negation, glob) = glob.strip_prefix('!').map_or(("", glob), |glob| ("!", glob));
    // Without a slash it matches at any depth, as in .gitignore.
    let anywhere = if glob.trim_end_matches('/').contains('/') || glob.starts_with("**") { "" } else { "**/" };
    let below = if glob.ends_with('/') { "**" } else { "" };
    let part = |part: &str| match part.strip_prefix("**") {
        Some(rest) if !rest.is_empty() => format!("**/*{}", rest.trim_start_matches('*')),
        _ => part.into(),
    };
    let glob = glob.trim_start_matches("./").trim_start_matches('/').split('/').map(part).collect::<Vec<_>>().join("/");
    format!("{negation}{}", join(&globset::escape(folder), &format!("{anywhere}{glob}{below}")))
}

/// A leading `!` is the caller's to mind: such a glob excludes.
pub fn compile(glob: &str) -> Result<Glob, String> {
    if glob.len() > MAX_PATTERN_BYTES {
        return Err(format!("a glob has at most {MAX_PATTERN_BYTES} bytes"));
    }
    let mut builder = GlobBuilder::new(glob.strip_prefix('!').unwrap_or(glob));
    builder.literal_separator(true).backslash_escape(true).empty_alternates(true);
    builder.build().map_err(|error| format!("the glob `{glob}` is malformed: {}", error.kind()))
}

/// Many owners' globs, matched in one pass.
#[derive(Debug, Default)]
pub struct Matcher {
    set: globset::GlobSet,
    globs: Vec<(usize, String)>,
}

impl Matcher {
    pub fn new<'a>(owners: impl Iterator<Item = (usize, &'a Vec<String>)>) -> Result<Self, String> {
        let globs: Vec<(usize, String)> =
            owners.flat_map(|(owner, globs)| globs.iter().map(move |glob| (owner, glob.clone()))).collect();
        let compiled = globs.iter().map(|(_, glob)| compile(glob)).collect::<Result<Vec<_>, _>>()?;
        Ok(Self { set: globset::GlobSet::new(compiled).map_err(|error| error.to_string())?, globs })
    }

    /// Each owner that the path matches, with its matching globs.
    pub fn matches(&self, path: &str) -> Vec<(usize, &str)> {
        let hits = self
            .set
            .matches(path)
            .into_iter()
            .filter_map(|at| self.globs.get(at))
            .map(|(owner, glob)| (*owner, glob.as_str()));
        let (excluded, mut included): (Vec<_>, Vec<_>) = hits.partition(|(_, glob)| glob.starts_with('!'));
        included.retain(|(owner, _)| excluded.iter().all(|(other, _)| other != owner));
        included
    }
}

/// How narrowly a glob selects: its fixed folders, then its fixed characters.
pub fn specificity(glob: &str) -> (usize, usize) {
    let is_special = |c| "*?[]{},".contains(c);
    (
        glob.split('/').take_while(|part| !part.contains(is_special)).count(),
        glob.chars().filter(|c| !is_special(*c) && *c != '/').count(),
    )
}
