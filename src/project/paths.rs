//! The paths that agents and people give, as seen from the project's root. [RULE-1]

use super::failure::Failure;
use super::open::Project;
use crate::os;
use crate::repo::change::{Change, PathKind};
use crate::repo::checkout::relative_to;
use crate::root::{Form, Root, classify};

/// By the text alone, with `/`.
fn inside(root: &Root, path: &str) -> Result<String, Failure> {
    let refuse = |reason: &dyn std::fmt::Display| {
        Failure::argument("paths", format_args!("`{path}`: {reason}; give a path inside the project's root"))
    };
    let form = classify(path).map_err(|error| refuse(&error))?;
    if form == Form::Shorthand && (path == "~" || path.starts_with("~/")) {
        return Err(refuse(&"it starts from a home folder"));
    }
    let joined = root
        .join(&if form == Form::Absolute { path.into() } else { path.replace('\\', "/") })
        .map_err(|error| refuse(&error))?;
    Ok(root.relative(&joined).ok_or_else(|| refuse(&"it is outside"))?.replace('\\', "/"))
}

impl Project<'_> {
    /// Where the disk may be asked, the root may also be spelt through any link.
    pub(crate) fn change_at(&self, given: &str) -> Result<Change, Failure> {
        let on_disk = || {
            let real_root = self.with_repository(|repository| repository.root().to_owned())?;
            relative_to(&real_root, Root::parse(&os::native(given)).ok()?.as_str().as_ref())
        };
        let path = inside(&self.site.root, given).or_else(|failure| on_disk().ok_or(failure))?;
        Ok(Change::of(path, if given.ends_with(['/', '\\']) { PathKind::Folder } else { PathKind::Unknown }))
    }
}
