//! Time, as events bring it.

/// A time or a duration, on a clock that starts with the process and never runs backwards.
pub type Millis = u64;
