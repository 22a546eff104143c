//! What a command prints, and how it ends.

use std::io::{self, Write};
use std::process::ExitCode;

/// What went wrong and how to mend it, for a person.
pub type Exit = Result<ExitCode, String>;

/// Colour reaches only a terminal, and a reader that has left, such as `head`, is no error.
pub fn print(text: impl std::fmt::Display) -> Exit {
    match write!(anstream::stdout().lock(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(format!("the output can't be written: {error}")),
        _ => Ok(ExitCode::SUCCESS),
    }
}
