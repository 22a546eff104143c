//! `mcp-guide replay`, and the keys that sign journals. [AUDIT-2]

use std::fs::File;
use std::io::{BufReader, Write};
use std::path::Path;
use std::process::ExitCode;

use super::options::Replay;
use super::output::{Exit, print};
use crate::machine::{Input, story};
use crate::os;
use crate::session::evidence::{AuditedCall, AuditedReply, Testimony};
use crate::session::journal::JournalEntry;
use crate::session::replay::{Line, Replayer};
use crate::session::signing::{PublicKey, new_key_files};
use crate::text::wording::{count, one_line};

const MAX_GAPS_SHOWN: usize = 20;

pub(crate) fn replay(command: &Replay) -> Exit {
    let keys = command.key.iter().map(|file| PublicKey::read(file)).collect::<Result<_, _>>()?;
    let (mut replayer, mut anchors) = (
        Replayer { keys, ..Replayer::default() },
        Vec::from_iter(command.expect.iter().map(|hash| hash.trim().to_lowercase())),
    );
    let mut is_whole = true;
    for file in &command.files {
        let journal = File::open(file).map_err(|error| format!("{}: {error}", file.display()))?;
        let name = if command.files.len() > 1 { format!("{}: ", file.display()) } else { String::new() };
        let replayed = replayer.file(BufReader::new(journal), |line| {
            anchors.retain(|anchor| anchor != line.hash);
            told(line, command)
                .into_iter()
                .for_each(|told| _ = print(format_args!("{name}line {}: {}\n", line.number, one_line(&told))));
        });
        let summary = replayed.map_err(|fault| format!("{}, line {}: {}", file.display(), fault.line, fault.reason))?;
        for line in &summary.cuts {
            print(format_args!(
                "{name}The journal is cut short after line {line}: that run has no shutdown. It crashed or still runs, or its end was removed.\n"
            ))?;
        }
        let (steps, runs) = (count(summary.steps, "step"), count(summary.runs, "run"));
        print(format_args!("{name}{steps} in {runs} follow the rules. The last hash is {}.\n", summary.last_hash))?;
        is_whole &= summary.cuts.is_empty() && summary.runs > 0;
    }
    let (gaps, joined) = (replayer.joined.gaps(), replayer.joined.interactions());
    if joined > 0 {
        print(String::from_iter(gaps.iter().take(MAX_GAPS_SHOWN).map(|gap| format!("{gap}\n"))))?;
        print(format_args!(
            "The replicas' steps on {} join, with {}.\n",
            count(joined, "interaction"),
            count(gaps.len(), "gap")
        ))?;
    }
    match anchors.first() {
        Some(anchor) => Err(format!("no line has the hash {anchor}: the end was removed, or the file was rewritten")),
        None if command.fail_on_cut && !(is_whole && gaps.is_empty()) => {
            Err("the journal is not whole, and --fail-on-cut was given".into())
        }
        // Signatures show that no line was changed, but not that none is missing at the end. [AUDIT-4]
        None if !(command.key.is_empty() || command.allow_cut || (is_whole && gaps.is_empty())) => Err(
            "the journal is not whole, so it is not verified; if its server still runs or crashed, pass --allow-cut"
                .into(),
        ),
        None => Ok(ExitCode::SUCCESS),
    }
}

/// A run's start always, and with `--explain` each step.
fn told(line: &Line<'_>, command: &Replay) -> Option<String> {
    let Testimony { at, run, call, reply, .. } = &line.evidence;
    match &line.entry {
        JournalEntry::Start { rules, .. } => {
            let facts = run.as_ref().map(|run| {
                let signed = match (&run.key, command.key.is_empty()) {
                    (None, _) => "not signed",
                    (Some(_), true) => "signed (not verified: give --key)",
                    (Some(_), false) => "signed and verified",
                };
                let replica = run
                    .lease_timeout
                    .map(|timeout| format!(", a replica with leases of {timeout} ms"))
                    .unwrap_or_default();
                format!(" at {at}, build {}, {signed}{replica}", run.build)
            });
            Some(format!("a run starts{}, with the rules {}", facts.unwrap_or_default(), serde_json::json!(rules)))
        }
        JournalEntry::Step { event, effects }
            if command.explain && !(event.input == Input::Sweep && effects.is_empty()) =>
        {
            let call = call.as_ref().map(|AuditedCall { tenant, caller, tool }| match caller.is_empty() {
                true => format!(" ({at}: {tool})"),
                false => format!(" ({at}: {tool}, by {caller} of {tenant})"),
            });
            let reply = reply.as_ref().map(|AuditedReply { outcome, wrote, sha256 }| {
                let served = sha256.as_ref().map(|digest| format!(", served {digest}")).unwrap_or_default();
                format!(" ({at}: {outcome}, {}{served})", if *wrote { "wrote" } else { "wrote nothing" })
            });
            Some(story::tell(event, effects) + &call.or(reply).unwrap_or_default())
        }
        JournalEntry::Step { .. } => None,
    }
}

/// Never replaces a key, and leaves no file if it fails.
pub(crate) fn make_key(file: &Path) -> Exit {
    let (files, halves) = ([file.to_owned(), file.with_added_extension("pub")], new_key_files()?);
    if let Some(taken) = files.iter().find(|file| file.exists()) {
        return Err(format!("{} exists already; name a new file", taken.display()));
    }
    let mut made = Vec::new();
    for (file, half) in files.iter().zip(halves) {
        let written = os::create_private(file).and_then(|mut new| {
            made.push(file);
            new.write_all(half.as_bytes()).and_then(|()| new.sync_all())
        });
        if let Err(error) = written {
            for file in made {
                let _ = std::fs::remove_file(file);
            }
            return Err(format!("{}: {error}", file.display()));
        }
    }
    print(format_args!(
        "Give {} to the server as --journal-key, and {} to `replay` as --key.\n",
        files[0].display(),
        files[1].display()
    ))
}
