//! A project's root folder, and where that lies among checkouts.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::git_dir::{GitDir, checkout_of};
use crate::os;
use crate::root::{Identity, Root};

/// The root may be on another machine, so only a caller that may read it asks the questions below.
#[derive(Debug)]
pub(crate) struct Site {
    pub root: Root,
    pub identity: Identity,
    /// Of its entry in the configuration.
    pub key: String,
    up_to_top: OnceLock<Vec<PathBuf>>,
    main_identity: OnceLock<Option<Identity>>,
}

impl Site {
    pub(crate) fn new(root: Root, identity: Identity) -> Self {
        Self { root, key: identity.key(), identity, up_to_top: OnceLock::new(), main_identity: OnceLock::new() }
    }

    /// With the configuration that is named after the root.
    pub(crate) fn of(root: Root) -> Self {
        Self::new(root.clone(), Identity::of(&root))
    }

    /// `None` for another system's kind of path.
    fn path(&self) -> Option<&Path> {
        Some(Path::new(self.root.as_str())).filter(|root| root.is_absolute())
    }

    /// The root without links, and each folder above it in its checkout.
    pub(crate) fn up_to_top(&self) -> &[PathBuf] {
        self.up_to_top.get_or_init(|| {
            let Some(real) = self.path().map(os::resolve_links) else { return Vec::new() };
            let top = checkout_of(&real).unwrap_or(&real);
            real.ancestors().take_while(|folder| folder.starts_with(top)).map(Path::to_path_buf).collect()
        })
    }

    /// For a root in a linked worktree: the project at the same place in the main checkout. [RULE-3]
    pub(crate) fn main_identity(&self) -> Option<&Identity> {
        let find = || {
            let root = self.path().filter(|_| Identity::of(&self.root) == self.identity)?;
            let top = checkout_of(root)?;
            let main = GitDir::of(top)?.main_checkout()?.join(root.strip_prefix(top).ok()?);
            Some(Identity::of(&Root::parse(main.to_str()?).ok()?))
        };
        self.main_identity.get_or_init(find).as_ref()
    }
}
