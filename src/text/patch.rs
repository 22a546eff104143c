//! The patches of the tool `apply_patch`, and unified diffs.

/// What a patch does to one file.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum FilePatch {
    Add(String),
    /// Each hunk's old lines and new lines.
    Update(Vec<(String, String)>),
    /// The new name of a moved file, and the lines that the patch adds to it.
    Arrive(String),
    Delete,
}

/// Each file of a patch. A move is a delete and an arrival.
pub(crate) fn file_patches(patch: &str) -> Vec<(&str, FilePatch)> {
    let mut files = Vec::new();
    for line in patch.lines() {
        let named = |mark: &str| line.trim_start().strip_prefix(mark).map(str::trim).filter(|path| !path.is_empty());
        if let Some(path) = named("*** Add File:") {
            files.push((path, FilePatch::Add(String::new())));
        } else if let Some(path) = named("*** Update File:") {
            files.push((path, FilePatch::Update(Vec::new())));
        } else if let Some(path) = named("*** Delete File:") {
            files.push((path, FilePatch::Delete));
        } else if let Some(path) = named("*** Move to:") {
            files.last_mut().into_iter().for_each(|(_, source)| *source = FilePatch::Delete);
            files.push((path, FilePatch::Arrive(String::new())));
        } else if let Some((_, file)) = files.last_mut().filter(|_| !line.starts_with("***")) {
            file.take(line);
        }
    }
    files
}

impl FilePatch {
    fn take(&mut self, line: &str) {
        let (mark, rest) = line.split_at_checked(1).unwrap_or((" ", ""));
        match self {
            Self::Add(text) | Self::Arrive(text) if mark == "+" => text.extend([rest, "\n"]),
            Self::Update(hunks) => {
                if mark == "@" || hunks.is_empty() {
                    hunks.push(Default::default());
                }
                let Some((old, new)) = hunks.last_mut() else { return };
                old.extend(matches!(mark, " " | "-").then_some([rest, "\n"]).into_iter().flatten());
                new.extend(matches!(mark, " " | "+").then_some([rest, "\n"]).into_iter().flatten());
            }
            Self::Add(_) | Self::Arrive(_) | Self::Delete => {}
        }
    }
}

/// The files that a patch adds, changes or deletes.
pub fn patched_files(patch: &str) -> Vec<&str> {
    file_patches(patch).into_iter().map(|(path, _)| path).collect()
}

/// The files that a unified diff names, without git's `a/` and `b/`.
pub(crate) fn diffed_files(diff: &str) -> Vec<&str> {
    let (mut files, mut previous) = (Vec::new(), "");
    for line in diff.lines() {
        if let Some((old, new)) = previous.strip_prefix("--- ").zip(line.strip_prefix("+++ ")) {
            let name = if new.starts_with("/dev/null") { old } else { new };
            files.extend(name.split('\t').next().and_then(|name| Some(name.split_once('/')?.1)));
        }
        previous = line;
    }
    files
}
