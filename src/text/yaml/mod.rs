//! YAML 1.1, as stored files and front matter use it: read into JSON values, and changed in place.

pub mod edit;
pub(crate) mod emit;
pub(crate) mod load;
pub(crate) mod reading;

pub use edit::edit;
pub use emit::to_block;
pub use load::parse;
pub(crate) use load::{Layout, Parsed, YamlError, parse_cheaply};
