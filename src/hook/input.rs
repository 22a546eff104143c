//! Reads one event from a host, which may leave its end of the pipe open.

use std::io::{BufRead, ErrorKind};

use serde_json::Value;

const MAX_BYTES: usize = 64 << 20;
/// A parsed value takes dozens of times the bytes of its shortest spelling.
const MAX_VALUES: usize = 1_000_000;

/// Follows JSON only far enough to see where it ends, and how many values it has.
#[derive(Default)]
struct Scan {
    depth: usize,
    values: usize,
    is_in_text: bool,
    is_escaped: bool,
}

impl Scan {
    fn ends_at(&mut self, byte: u8) -> bool {
        match byte {
            _ if self.is_escaped => self.is_escaped = false,
            b'\\' if self.is_in_text => self.is_escaped = true,
            b'"' => self.is_in_text = !self.is_in_text,
            _ if self.is_in_text => {}
            b'{' | b'[' => (self.depth, self.values) = (self.depth + 1, self.values + 1),
            b',' => self.values += 1,
            b'}' | b']' => {
                self.depth = self.depth.saturating_sub(1);
                return self.depth == 0;
            }
            _ => {}
        }
        false
    }
}

/// An event that is past a limit is still read to its end, since a host may mind a pipe that is closed on it.
pub(crate) fn read_event(mut input: impl BufRead) -> Result<Vec<u8>, String> {
    let (mut bytes, mut scan, mut length) = (Vec::new(), Scan::default(), 0_usize);
    loop {
        let chunk = match input.fill_buf() {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            read => read.map_err(|error| error.to_string())?,
        };
        let (end, count) = (chunk.iter().position(|byte| scan.ends_at(*byte)), chunk.len());
        length = length.saturating_add(count);
        if length <= MAX_BYTES {
            bytes.extend(&chunk[..end.map_or(count, |at| at + 1)]);
        }
        input.consume(count);
        if end.is_some() || count == 0 || length > 16 * MAX_BYTES {
            break;
        }
    }
    if length > MAX_BYTES {
        Err(format!("the event is past the limit of {} MiB", MAX_BYTES >> 20))
    } else if scan.values > MAX_VALUES {
        Err(format!("the event is past the limit of {MAX_VALUES} values"))
    } else {
        Ok(bytes)
    }
}

/// PowerShell puts byte order marks first, and JavaScript writes half a surrogate pair where it cut a text.
pub(crate) fn parse_event(bytes: &[u8]) -> serde_json::Result<Value> {
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_start_matches('\u{feff}');
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&without_lone_surrogates(text)))
}

fn without_lone_surrogates(mut rest: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::new();
    while let Some(at) = rest.find('\\') {
        mended += &rest[..at];
        rest = &rest[at..];
        let (kept, length) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (&rest[..12], 12),
            (Some(0xd800..0xe000), _) => ("\\ufffd", 6),
            _ => (&rest[..rest.ceil_char_boundary(2)], rest.ceil_char_boundary(2)),
        };
        mended += kept;
        rest = &rest[length..];
    }
    mended + rest
}

#[cfg(test)]
mod tests {
    use std::io::{BufReader, Read};

    use super::*;

    /// A pipe that is interrupted once, and then would wait for ever.
    struct LeftOpen(bool);

    impl Read for LeftOpen {
        fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
            Err(if std::mem::take(&mut self.0) { ErrorKind::Interrupted } else { ErrorKind::WouldBlock }.into())
        }
    }

    #[test]
    fn an_event_ends_at_its_last_bracket_and_not_at_one_in_a_text() {
        for event in [r#"{"a":"}\"}\\","b":[{}]}"#, r#"{"a":"\\"}"#, r"[\]"] {
            assert_eq!(read_event(BufReader::new(event.as_bytes().chain(LeftOpen(false)))), Ok(event.into()));
        }
        let cut = read_event(BufReader::new(b"{".chain(LeftOpen(true))));
        assert_eq!(cut, Err(std::io::Error::from(ErrorKind::WouldBlock).to_string()));
    }

    #[test]
    fn the_limit_counts_each_list_and_each_comma() {
        let fits = |commas: usize| read_event(format!("[[{}]]", ",".repeat(commas)).as_bytes()).is_ok();
        assert_eq!([MAX_VALUES - 2, MAX_VALUES - 1].map(fits), [true, false]);
    }

    #[test]
    fn a_whole_surrogate_pair_stays_beside_half_of_one() {
        assert_eq!(parse_event(br#""\ud83d\ude00 \ud83d""#).unwrap(), "\u{1f600} \u{fffd}");
    }

    #[test]
    fn an_event_past_the_limit_of_bytes_is_read_to_its_end_and_refused() {
        let read = |bytes: usize| {
            let mut input = BufReader::new(std::io::repeat(b' ').take(bytes as u64 - 2).chain(&b"{}"[..]));
            (read_event(&mut input).is_ok(), input.fill_buf().unwrap().len())
        };
        assert_eq!([MAX_BYTES, MAX_BYTES + 100_000].map(read), [(true, 0), (false, 0)]);
    }
}
