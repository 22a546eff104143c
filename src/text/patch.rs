//! The patches of the tool `apply_patch`.

/// The files that a patch adds or changes. One that it only deletes needs no rules.
pub fn patched_files(patch: &str) -> Vec<&str> {
    let marks = ["*** Add File:", "*** Update File:", "*** Move to:"];
    let named = patch.lines().filter_map(|line| marks.iter().find_map(|mark| line.trim_start().strip_prefix(mark)));
    named.map(str::trim).filter(|path| !path.is_empty()).collect()
}
