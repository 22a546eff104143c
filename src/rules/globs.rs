//! Globs as the authors of rule files mean them.

use serde_json::Value;

use super::matcher::check;
use crate::text::list::{split, unquote};
use crate::text::paths::join;
use crate::text::scalar::texts;

pub(crate) const MAX_GLOBS: usize = 256;

/// The globs of a front matter value, seen from the root. `folder` is where they start.
pub fn of(value: &Value, folder: &str) -> Result<Vec<String>, String> {
    let mut faults = Vec::new();
    let globs = sound(value, folder, &mut faults)?;
    faults.into_iter().next().map_or(Ok(globs), Err)
}

/// As `of`. Where all of them exclude, or there is none, they stand for all other files.
pub(crate) fn or_all(value: &Value, folder: &str) -> Result<Vec<String>, String> {
    let mut globs = of(value, folder)?;
    globs.extend(globs.iter().all(|glob| glob.starts_with('!')).then(|| under(folder, "**")));
    Ok(globs)
}

/// As `of`, but one that can't be used goes to `faults`, as long as another one can.
pub(crate) fn sound(value: &Value, folder: &str, faults: &mut Vec<String>) -> Result<Vec<String>, String> {
    let written = texts(value).ok_or("its globs must be text or a list of text, as in [\"src/**/*.rs\"]")?;
    let each = written.iter().flat_map(|text| split(text)).flat_map(apart).take(MAX_GLOBS + 1);
    let mut globs = Vec::from_iter(each.map(|glob| from_root(&respelt(glob), folder)));
    if globs.len() > MAX_GLOBS {
        return Err(format!("it has more than {MAX_GLOBS} globs; split the file"));
    }
    let mut found = Vec::new();
    globs.retain(|glob| check(glob).map_err(|fault| found.push(fault)).is_ok());
    if !found.is_empty() && globs.iter().all(|glob| glob.starts_with('!')) {
        return Err(found.remove(0));
    }
    faults.extend(found);
    Ok(globs)
}

/// Authors also list globs with `|`, with `;`, and with spaces.
fn apart(text: &str) -> impl Iterator<Item = &str> {
    let is_spaced_list = text.split_whitespace().all(|word| word.contains('*'));
    let mut depth = 0_usize;
    let is_separator = move |c: char| {
        match c {
            '{' | '(' => depth += 1,
            '}' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && (matches!(c, '|' | ';') || (is_spaced_list && c.is_whitespace()))
    };
    text.split(is_separator).map(|glob| unquote(glob).trim_end_matches('\\')).filter(|glob| !glob.is_empty())
}

/// Windows' separators, `(a|b)` and `{a, b}`, as a glob spells them.
fn respelt(glob: &str) -> String {
    let pieces = || glob.split('\\').skip(1);
    let is_escape = |after: &str| !after.starts_with(|c: char| c.is_alphanumeric() || c == '*' || c == '\\');
    let mut glob = match glob.contains('/') {
        false if !pieces().all(is_escape) => glob.replace('\\', "/"),
        _ => pieces().fold(glob.split('\\').next().unwrap_or_default().to_owned(), |start, piece| {
            start + if piece.starts_with(char::is_alphanumeric) || piece.starts_with("**") { "/" } else { "\\" } + piece
        }),
    };
    let choice = |glob: &str| {
        let bar = glob.find('|')?;
        let (open, close) = (glob[..bar].rfind('(')?, bar + glob[bar..].find(')')?);
        let start = Some(&glob[..open]).filter(|start| !start.ends_with(['!', '+', '?']))?;
        Some(format!(
            "{}{{{}}}{}",
            start.trim_end_matches('@'),
            glob[open + 1..close].replace('|', ","),
            &glob[close + 1..]
        ))
    };
    // Bounded, since a glob that is too long has yet to be refused.
    for _ in 0..8 {
        glob = choice(&glob).unwrap_or(glob);
    }
    if glob.contains('{') { glob.replace(", ", ",") } else { glob }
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

/// How narrowly a glob selects: its fixed folders, then its fixed characters.
pub(crate) fn specificity(glob: &str) -> (usize, usize) {
    let is_special = |c| "*?[]{},".contains(c);
    (
        glob.split('/').take_while(|part| !part.contains(is_special)).count(),
        glob.chars().filter(|c| !is_special(*c) && *c != '/').count(),
    )
}

/// A glob that started at `folder`, as seen from above it.
pub(crate) fn under(folder: &str, glob: &str) -> String {
    let (negation, glob) = glob.strip_prefix('!').map_or(("", glob), |glob| ("!", glob));
    format!("{negation}{}", join(&globset::escape(folder), glob))
}
