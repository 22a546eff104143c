//! Which of a repository's files may be read as guidance. [RULE-1]

use super::formats::packages_of;
use crate::repo::tree::{Barred, TreePlace, Visit};

impl Visit<'_> {
    /// Where a path leads, if that may be read: git does not ignore it, or it is a rule file in its
    /// usual place in a folder that git does not ignore.
    pub(crate) fn admit(&mut self, path: &str) -> Result<TreePlace, Barred> {
        let place = self.resolve(path)?;
        let is_rule = packages_of(&place.real, place.is_folder).any(|package| !self.is_ignored(package, true));
        if is_rule || !self.is_ignored(&place.real, place.is_folder) { Ok(place) } else { Err(Barred::Ignored) }
    }

    /// As `admit`, for what is in `.mcp-guide`. A person may let git ignore that folder, so the ignore files
    /// count only for where a link leads.
    pub(crate) fn admit_own(&mut self, path: &str) -> Result<TreePlace, Barred> {
        self.resolve(path).and_then(|place| if place.real == path { Ok(place) } else { self.admit(path) })
    }
}
