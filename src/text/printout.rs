//! What a command has to say.

use std::fmt::{Display, Write};

/// A command adds to it as it works, and the command line prints it, also when the command then fails.
#[derive(Default)]
pub(crate) struct Printout(pub String);

impl Printout {
    pub(crate) fn add(&mut self, text: impl Display) {
        let _ = write!(self.0, "{text}");
    }
}
