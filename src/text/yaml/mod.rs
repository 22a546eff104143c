//! YAML 1.1, as stored files and front matter use it: read into JSON values, and changed in place.

mod edit;
mod emit;
mod load;

pub use edit::edit;
pub use emit::to_block;
pub(crate) use load::parse_cheaply;
pub use load::{Layout, MAX_DEPTH, Parsed, YamlError, parse};
