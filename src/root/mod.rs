//! Client paths and project identity. Pure: nothing here looks at a disk or an environment.

mod identity;
mod path;

pub use identity::{Identity, MAX_NAME_CHARS, is_name, is_name_char, sha256_hex, sha256_u64};
#[cfg(feature = "server")]
pub(crate) use path::from_git_bash;
pub use path::{Form, MAX_PATH_BYTES, PathError, Root, classify};
