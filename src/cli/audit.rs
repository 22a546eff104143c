//! `mcp-guide replay`. [AUDIT-2]

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use super::output::{Exit, print};
use crate::machine::{Input, story};
use crate::runtime::replay;
use crate::text::wording::count;

pub fn replay(file: &Path, explain: bool) -> Exit {
    let journal = File::open(file).map_err(|error| format!("{}: {error}", file.display()))?;
    let replayed = replay::replay(BufReader::new(journal), |line, event, effects| {
        if explain && !(event.input == Input::Sweep && effects.is_empty()) {
            let _ = print(format_args!("line {line}: {}\n", story::tell(event, effects)));
        }
    });
    let summary = replayed.map_err(|fault| format!("{}, line {}: {}", file.display(), fault.line, fault.reason))?;
    for line in &summary.cuts {
        print(format_args!(
            "The journal is cut short after line {line}: that run has no shutdown. It crashed or still runs, or its end was removed.\n"
        ))?;
    }
    print(format_args!(
        "{} in {} follow the rules. The last hash is {}.\n",
        count(summary.steps, "step"),
        count(summary.runs, "run"),
        summary.last_hash
    ))
}
