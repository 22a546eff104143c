//! Checks whether a pack's source has newer content than the lock.

use std::path::Path;

use super::fetch::fetch;
use super::git::{self, Scratch};
use crate::os::ScratchFolder;
use crate::project::team::lock::Locked;

/// Splits a tag such as `v1.2` into `v` and `[1, 2]`. A pre-release tag gives `None`.
fn version(tag: &str) -> Option<(&str, Vec<u64>)> {
    let (prefix, numbers) = tag.split_at(tag.find(|c: char| c.is_ascii_digit())?);
    let mut numbers: Vec<u64> = numbers.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    while numbers.pop_if(|last| *last == 0).is_some() {}
    Some((prefix, numbers))
}

/// Describes what the source has that is newer than the lock.
pub(crate) fn news(home: &Path, scratch: &ScratchFolder, locked: &Locked) -> Result<Vec<String>, String> {
    let Some(url) = &locked.source.git else {
        let has_changed = fetch(home, scratch, &locked.source)?.locked.files != locked.files;
        return Ok(Vec::from_iter(has_changed.then(|| "its folder has changed".into())));
    };
    git::check_source(url)?;
    let (refs, reference) = (
        Scratch::new(scratch, "sha1")?.refs(&git::locate(home, url))?,
        locked.source.reference.as_deref().unwrap_or("HEAD"),
    );
    let names = [reference.to_owned(), format!("refs/tags/{reference}"), format!("refs/heads/{reference}")];
    let commit = names.iter().find_map(|name| refs.iter().rfind(|(there, _)| there == name)).map(|(_, commit)| commit);
    let moved = match commit {
        Some(commit) => {
            (Some(commit) != locked.commit.as_ref()).then(|| format!("{reference} has moved to {commit:.10}"))
        }
        None => (Some(reference) != locked.commit.as_deref()).then(|| format!("{reference} is gone from the source")),
    };
    let newest = version(reference).and_then(|(prefix, ours)| {
        let tags = refs.iter().filter_map(|(name, _)| name.strip_prefix("refs/tags/"));
        tags.filter_map(|tag| Some((version(tag).filter(|(its, numbers)| *its == prefix && *numbers > ours)?.1, tag)))
            .max()
    });
    Ok(moved.into_iter().chain(newest.map(|(_, tag)| format!("{tag} is newer than {reference}"))).collect())
}
