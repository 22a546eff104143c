//! The built-in sets of guardrails, which the project file's `guardrails` switches on. [GUARD-11]

use include_dir::{Dir, include_dir};

static STARTERS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/guardrails/starters");

pub(crate) fn starter_names() -> impl Iterator<Item = &'static str> {
    STARTERS.dirs().filter_map(|set| set.path().to_str())
}

/// The name and the text of each guardrail of a set.
pub(crate) fn starters_of(set: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let files = STARTERS.get_dir(set).into_iter().flat_map(Dir::files);
    files.filter_map(|file| Some((file.path().file_stem()?.to_str()?, file.contents_utf8()?)))
}
