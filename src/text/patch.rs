//! The patches of the tool `apply_patch`.

/// The files that a patch adds or changes. One that it only deletes needs no rules.
pub fn patched_files(patch: &str) -> Vec<&str> {
    let marks = ["*** Add File:", "*** Update File:", "*** Move to:"];
    let named = patch.lines().filter_map(|line| marks.iter().find_map(|mark| line.trim_start().strip_prefix(mark)));
    named.map(str::trim).filter(|path| !path.is_empty()).collect()
}

/// The lines that a patch adds, as they will stand in the file. Any other text is as it was.
pub(crate) fn without_patch_marks(text: &str) -> String {
    match text.contains("*** Begin Patch") {
        true => Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix('+'))).join("\n"),
        false => text.into(),
    }
}
