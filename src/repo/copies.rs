//! Private copies of file contents that git does not hold, each under the id of its content.

use std::path::PathBuf;

use super::file_text::FileText;
use crate::os;

pub(crate) struct Copies(pub PathBuf);

impl Copies {
    pub(crate) fn has(&self, id: &str) -> bool {
        self.0.join(id).exists()
    }

    pub(crate) fn keep(&self, id: &str, bytes: &[u8]) {
        if !self.has(id) {
            // Without the copy, a later change of that file is reported as not judged.
            let _ = os::replace_cache(&self.0.join(id), bytes);
        }
    }

    pub(crate) fn text(&self, id: &str) -> Option<FileText> {
        Some(FileText::read(&self.0.join(id))).filter(|text| *text != FileText::Missing)
    }
}
