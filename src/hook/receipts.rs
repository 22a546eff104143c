//! Which rules were sent, and which a model had when it wrote. No line holds a rule's text or a
//! file's content. [HOOK-9]

use std::fs;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::locked::by_age;
use crate::os;

pub(crate) const VERSION: u32 = 2;
/// A day's file is put aside at this size.
const MAX_FILE_BYTES: u64 = 8 << 20;
const MAX_TOTAL_BYTES: u64 = 64 << 20;
const MAX_AGE: Duration = Duration::from_secs(90 * 24 * 3600);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Occasion {
    #[default]
    Delivery,
    /// The hook let a write through. The host or the person may still have stopped it.
    Pass,
    /// The file changed. In version 1 this is what `Pass` is now.
    Write,
    Guardrail,
}

/// What became of a breach of a guardrail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Outcome {
    Refused,
    Asked,
    Reminded,
    /// It was found after the write, and the model was told.
    Told,
    SentBack,
    Fixed,
    LeftOpen,
    NotJudged,
    /// The guardrail itself was changed, disabled or deleted during the run.
    Changed,
    /// The guardrail can't be used.
    Skipped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum How {
    Start,
    Read,
    Refusal,
    Return,
    /// Assumed to be loaded by the host.
    Host,
    /// The model wrote the rule.
    Author,
    Unbriefed,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Receipt {
    pub version: u32,
    /// RFC 3339, in UTC.
    pub time: String,
    pub event: Occasion,
    pub host: String,
    pub context: String,
    pub root: String,
    /// From the root. A start has none.
    pub path: Option<String>,
    /// A write that no rule applies to has none.
    pub rule: Option<String>,
    pub sha256: Option<String>,
    /// What this delivery sent of the text.
    pub bytes: usize,
    pub how: Option<How>,
    /// Why it is unbriefed; or the rule whose text holds this one's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    /// What was checked out. Version 1 has neither.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// A guardrail's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guardrail: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
}

pub(crate) struct Receipts(PathBuf);

impl Receipts {
    pub(crate) fn in_config_folder(folder: &Path) -> Self {
        Self(folder.join("receipts"))
    }

    /// One write, so that the lines of hooks that run at once don't mingle.
    pub(crate) fn append(&self, receipts: &[Receipt]) -> io::Result<()> {
        let Some(first) = receipts.first() else { return Ok(()) };
        let path = self.0.join(format!("{:.10}.jsonl", first.time));
        let mut file = os::open_private(&path, true)?;
        let (before, mut last) = (file.metadata()?.len(), [b'\n']);
        // A full disk can leave half a line, which must not swallow the next.
        let _ = file.seek(SeekFrom::End(-1)).and_then(|_| file.read_exact(&mut last));
        let mut lines = if last == [b'\n'] { Vec::new() } else { vec![b'\n'] };
        for receipt in receipts {
            serde_json::to_writer(&mut lines, receipt)?;
            lines.push(b'\n');
        }
        file.write_all(&lines)?;
        if before > MAX_FILE_BYTES {
            fs::rename(&path, path.with_extension(format!("{}.jsonl", Timestamp::now().as_millisecond())))?;
        }
        if before == 0 {
            self.prune();
        }
        Ok(())
    }

    /// Leaves room for the file that has just been begun.
    fn prune(&self) {
        let mut total = MAX_FILE_BYTES;
        for (changed, size, path) in by_age(&self.0).into_iter().rev() {
            total += size;
            if total > MAX_TOTAL_BYTES || changed.elapsed().is_ok_and(|age| age > MAX_AGE) {
                let _ = fs::remove_file(path);
            }
        }
    }

    /// The oldest first. `None` stands for a line that can't be read.
    pub(crate) fn read(&self) -> impl Iterator<Item = Option<Receipt>> {
        by_age(&self.0).into_iter().flat_map(|(.., path)| {
            let read = |line: &str| {
                serde_json::from_str::<Receipt>(line).ok().filter(|it| (1..=VERSION).contains(&it.version))
            };
            os::read_lossy(&path, MAX_TOTAL_BYTES)
                .map_or(vec![None], |text| text.lines().filter(|line| !line.is_empty()).map(read).collect())
        })
    }
}
