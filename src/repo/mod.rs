//! A checkout: its files, what git ignores, its worktrees, and what changes in it. The files are a
//! stranger's, so nothing here follows a path out of the checkout.

pub(crate) mod blobs;
pub(crate) mod change;
pub(crate) mod checkout;
pub(crate) mod copies;
pub(crate) mod differences;
pub(crate) mod excludes;
pub(crate) mod file_text;
pub(crate) mod git_dir;
pub(crate) mod history;
pub(crate) mod ignores;
pub(crate) mod index;
pub(crate) mod plumbing;
pub(crate) mod site;
pub(crate) mod survey;
pub(crate) mod tree;
pub(crate) mod walk;
