//! `packs.lock`: where each pack came from, and a digest of each of its files. [SHARE-5]

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::file::PackSource;
use crate::root::sha256_hex;
use crate::text::yaml;
use crate::text::yaml::reading::{FileFault, Reading, parse_map};

pub(crate) const VERSION: u64 = 1;
pub(crate) const MAX_BYTES: u64 = 32 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Locked {
    pub source: PackSource,
    /// A plain folder has none.
    pub commit: Option<String>,
    pub files: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Lock(pub BTreeMap<String, Locked>);

/// The same for every line ending, since git may change those.
pub(crate) fn digest(text: &str) -> String {
    sha256_hex(text.replace("\r\n", "\n").as_bytes())
}

impl Lock {
    pub(crate) fn parse(text: &str) -> Result<Self, FileFault> {
        const FIX: &str = "restore it from git, or delete it and run `mcp-guide pack update`";
        let damaged =
            |(line, reason): FileFault| (line, format!("{}; {FIX}", reason.split(';').next().unwrap_or_default()));
        let parsed = parse_map(text).map_err(damaged)?;
        let mut reading = Reading { text, parsed: &parsed, faults: Vec::new() };
        if !parsed.value.is_null() && reading.word(&["version"]) != Some(VERSION.to_string()) {
            return Err((
                parsed.layout.line_of(&["version"]),
                format!("it is not of version {VERSION}; upgrade mcp-guide, or {FIX}"),
            ));
        }
        reading.map(&[], &["version", "packs"]);
        let names = reading.map(&["packs"], &[]);
        let locked = |name: &str| {
            let (source, commit) =
                (reading.source(name, &["commit", "files"])?, reading.word(&["packs", name, "commit"]));
            let paths = reading.map(&["packs", name, "files"], &[]);
            let files = paths
                .into_iter()
                .filter_map(|path| Some((path.into(), reading.word(&["packs", name, "files", path])?)));
            Some((name.into(), Locked { source, commit, files: files.collect() }))
        };
        let packs = names.into_iter().filter_map(locked).collect();
        reading.faults.into_iter().next().map(damaged).map_or(Ok(Self(packs)), Err)
    }

    pub(crate) fn text(&self) -> String {
        let entry = |locked: &Locked| {
            let mut entry = locked.source.entry();
            locked.commit.iter().for_each(|commit| entry["commit"] = commit.as_str().into());
            entry["files"] = json!(locked.files);
            entry
        };
        let packs = Value::from_iter(self.0.iter().map(|(name, locked)| (name, entry(locked))));
        format!(
            "# Written by `mcp-guide pack`. Commit it, and don't edit it.\n{}",
            yaml::to_block(&json!({"version": VERSION, "packs": packs}))
        )
    }
}
