//! Reads a journal's lines, and passes each on only after its place in the hash chain is verified.

use std::io::{BufRead, Read};

use serde::Deserialize;

use crate::root::sha256_hex;
use crate::session::evidence::Testimony;
use crate::session::journal::{self, JournalEntry, MAX_LINE_BYTES};
use crate::session::signing::PublicKey;

#[derive(Debug, PartialEq, Eq)]
pub struct Fault {
    pub line: usize,
    pub reason: String,
}

pub struct Line<'a> {
    pub number: usize,
    pub hash: &'a str,
    pub entry: JournalEntry<'a>,
    pub(crate) evidence: Testimony,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum WithEvidence {
    Start(Testimony),
    Step(Testimony),
}

/// Stops at the first line that is wrong, or that `see` objects to. Tells whether the file ends in half a line.
pub(crate) fn read(
    mut input: impl BufRead,
    keys: &[PublicKey],
    mut see: impl FnMut(Line<'_>) -> Result<(), String>,
) -> Result<bool, Fault> {
    // A half-written line is accepted only at the end of the file, or if the next run's start records its digest.
    let (mut previous, mut torn) = (String::new(), None::<(Fault, String, bool)>);
    for number in 1.. {
        let fault = |reason: &str| Fault { line: number, reason: reason.into() };
        let mut bytes = Vec::new();
        if input
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut bytes)
            .map_err(|error| fault(&error.to_string()))?
            == 0
        {
            break;
        }
        if !bytes.ends_with(b"\n") && bytes.len() as u64 == MAX_LINE_BYTES {
            return Err(fault(&format!("it has more than {MAX_LINE_BYTES} bytes, so it is not a journal line")));
        }
        let text = String::from_utf8_lossy(&bytes);
        let Some((hash, written)) = journal::split(&text) else {
            let digest = sha256_hex(text.trim_end_matches(['\r', '\n']).as_bytes());
            match torn.replace((fault("it is not a journal line"), digest, text.ends_with('\n'))) {
                Some((first, ..)) => return Err(first),
                None => continue,
            }
        };
        let parsed = serde_json::from_str::<JournalEntry<'_>>(written)
            .and_then(|entry| Ok((entry, serde_json::from_str(written)?)));
        if let Some((first, digest, _)) = torn.take()
            && !matches!(&parsed, Ok((JournalEntry::Start { after_cut: Some(cut), .. }, _)) if *cut == digest)
        {
            return Err(first);
        }
        if journal::chain(&previous, written) != hash {
            return Err(fault(
                "its hash does not follow from the line before: it was altered, or a line before it is missing",
            ));
        }
        if !keys.is_empty() && !keys.iter().any(|key| key.has_signed(&previous, written)) {
            return Err(fault(
                "it is not signed by that key: it, or a line before it, was altered, or its server had no such key",
            ));
        }
        let (entry, WithEvidence::Start(evidence) | WithEvidence::Step(evidence)) = parsed
            .map_err(|error| fault(&format!("this build can't read it ({error}); use the build that wrote it")))?;
        see(Line { number, hash, entry, evidence }).map_err(|reason| fault(&reason))?;
        hash.clone_into(&mut previous);
    }
    match torn {
        Some((fault, _, is_whole)) if is_whole || previous.is_empty() => Err(fault),
        None if previous.is_empty() => Err(Fault { line: 1, reason: "the journal is empty".into() }),
        torn => Ok(torn.is_some()),
    }
}
