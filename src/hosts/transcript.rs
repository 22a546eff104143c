//! Reads the end of a host's transcript. The cost never depends on its length.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use crate::os;

const FIRST_LOOK_BYTES: u64 = 16 << 10;
pub(crate) const MAX_LOOK_BYTES: u64 = 4 << 20;

/// The whole lines from `start` on, and where they end.
fn lines_from(path: &Path, start: impl FnOnce(u64) -> u64) -> Option<(u64, String, u64)> {
    let mut file = os::open_regular(path).ok()?;
    let length = file.metadata().ok()?.len();
    let (start, mut bytes) = (start(length).clamp(length.saturating_sub(MAX_LOOK_BYTES), length), Vec::new());
    file.seek(SeekFrom::Start(start)).ok()?;
    file.take(length - start).read_to_end(&mut bytes).ok()?;
    bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1));
    Some((start, String::from_utf8_lossy(&bytes).into(), start + bytes.len() as u64))
}

/// The last line that `is_wanted` takes.
pub(crate) fn last_line(path: &Path, is_wanted: impl Fn(&str) -> bool) -> Option<Option<String>> {
    for window in [FIRST_LOOK_BYTES, FIRST_LOOK_BYTES << 4, MAX_LOOK_BYTES] {
        let (start, text, _) = lines_from(path, |length| length.saturating_sub(window))?;
        let whole = if start == 0 { &text[..] } else { text.split_once('\n').map_or("", |(_, rest)| rest) };
        let found = whole.lines().rev().find(|line| is_wanted(line));
        if found.is_some() || start == 0 {
            return Some(found.map(String::from));
        }
    }
    None
}

/// What has been added since the last look, which the first look takes to be nothing. `None` if that
/// is more than can be read, or the file has been cut.
pub(crate) fn added(path: &Path, offset: &mut Option<u64>) -> Option<String> {
    let known = *offset;
    let Some((start, text, end)) = lines_from(path, |length| known.unwrap_or(length)) else {
        // It is not there yet, so all of it will be new.
        *offset = known.or(Some(0));
        return Some(String::new());
    };
    *offset = Some(end);
    known.is_none_or(|known| known == start).then_some(text)
}

/// As many of the last whole lines as one look may read. The first may be cut.
pub(crate) fn tail(path: &Path) -> String {
    lines_from(path, |_| 0).unwrap_or_default().1
}

#[cfg(test)]
#[test]
fn only_whole_lines_count_and_only_within_a_look() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let last = |text: String| {
        std::fs::write(file.path(), text).unwrap();
        last_line(file.path(), |line| line.starts_with('w'))
    };
    let filler = |bytes: u64| "a".repeat(bytes as usize) + "\n";
    assert_eq!(last("w1\nw2".into()), Some(Some("w1".into())));
    assert_eq!(last("a\n".into()), Some(None));
    assert_eq!(last(format!("w1\na{}\n", "w".repeat(2 * FIRST_LOOK_BYTES as usize))), Some(Some("w1".into())));
    assert_eq!(last(format!("w1\n{}", filler(MAX_LOOK_BYTES))), None);
    assert_eq!(last(filler(MAX_LOOK_BYTES) + "w2\n"), Some(Some("w2".into())));

    std::fs::write(file.path(), "one\ntw").unwrap();
    let mut offset = Some(0);
    assert_eq!((added(file.path(), &mut offset), offset), (Some("one\n".into()), Some(4)));
}
