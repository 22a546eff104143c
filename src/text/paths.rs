//! Paths as text. Nothing here looks at a disk.

use crate::root::Root;

pub(crate) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.into() } else { format!("{}/{name}", folder.trim_end_matches('/')) }
}

/// Without empty or `.` parts, and with `..` only where it climbs above the start.
pub(crate) fn normalise(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    if path.starts_with('/') { format!("/{}", parts.join("/")) } else { parts.join("/") }
}

pub(crate) const MAX_PATTERN_BYTES: usize = 1024;

pub(crate) const MAX_FOLDER_DEPTH: usize = 16;

pub(crate) fn climbs(path: &str) -> bool {
    path.split(['/', '\\']).any(|part| part == "..")
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

pub(crate) fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\']) || Root::parse(path).is_ok()
}

pub(crate) fn is_below(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder.trim_end_matches('/')).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub(crate) fn with_slash(dir: &str) -> String {
    if dir.ends_with('/') { dir.into() } else { format!("{dir}/") }
}

/// The folder that holds it; empty for one at the top.
pub(crate) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The top, which is empty, each folder on the way, and the path itself.
pub(crate) fn down_to(path: &str) -> impl Iterator<Item = &str> {
    let ends = path.match_indices('/').map(|(at, _)| at).chain((!path.is_empty()).then_some(path.len()));
    [0].into_iter().chain(ends).map(|end| &path[..end])
}

/// The rest of a path that is in `folder` or is that folder. Every path is in the top.
pub(crate) fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if folder.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

pub(crate) fn depth(path: &str) -> usize {
    path.split_terminator('/').count()
}

/// Whether it ends as a file's name does.
pub(crate) fn has_ending(path: &str) -> bool {
    let is_ending = |it: &str| {
        it.len() <= 10
            && it.starts_with(|c: char| c.is_ascii_lowercase())
            && it.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
    };
    file_name(path).rsplit_once('.').is_some_and(|(_, ending)| is_ending(ending))
}
