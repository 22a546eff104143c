//! The `.gitignore` files from the root down to one folder.

use std::path::Path;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::os;

const MAX_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, Default)]
pub struct Ignores(Vec<Arc<Gitignore>>);

impl Ignores {
    /// These, and the folder's own. The crate's own walker would wait for ever on a FIFO.
    pub fn inside(&self, folder: &Path) -> Self {
        let own = os::read_text(&folder.join(".gitignore"), MAX_BYTES).ok().and_then(|text| {
            let mut builder = GitignoreBuilder::new(folder);
            // As git does, go on past a malformed line.
            text.lines().for_each(|line| drop(builder.add_line(None, line)));
            builder.build().ok()
        });
        Self(self.0.iter().cloned().chain(own.map(Arc::new)).collect())
    }

    /// The nearest file with an opinion decides.
    pub fn cover(&self, path: &Path, is_folder: bool) -> bool {
        let mut verdicts = self.0.iter().rev().map(|ignore| ignore.matched(path, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}
