//! What any Rust program costs to start.

fn main() {}
