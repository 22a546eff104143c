//! What a command prints, and how it ends.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::builder::styling::Style;

use crate::text::wording::inert;

/// What went wrong and how to mend it, for a person.
pub(crate) type Exit = Result<ExitCode, String>;

/// Nothing in the text can steer a terminal, since much of it comes from a stranger's files.
pub(crate) fn print(text: impl Display) -> Exit {
    print_styled(Style::new(), text)
}

/// Colour reaches only a terminal, and a reader that has left, such as `head`, is no error.
pub(crate) fn print_styled(style: Style, text: impl Display) -> Exit {
    print_coloured(&format!("{style}{}{style:#}", inert(&text.to_string())))
}

/// For a text that has colours of its own, and is otherwise inert already.
pub(crate) fn print_coloured(text: &str) -> Exit {
    match anstream::stdout().lock().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(format!("the output can't be written: {error}")),
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// A line on standard error.
pub(crate) fn tell(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", inert(&text.to_string()));
}
