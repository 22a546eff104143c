//! What a file holds on one side of a change.

use std::io::{ErrorKind, Read};
use std::path::Path;
use std::rc::Rc;

use crate::os;
use crate::root::sha256_u64;

pub(crate) const MAX_TEXT_BYTES: u64 = 16 << 20;
/// Git takes a file with a NUL among so many bytes for a binary one.
pub(crate) const SNIFFED_BYTES: u64 = 8_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileText {
    Missing,
    /// With plain newlines, and no BOM.
    Text(Rc<str>),
    /// A digest that tells two of them apart. It also stands for a text that must not be kept.
    Binary(u64),
    /// There is a file, and this says why its text is not at hand.
    Unread(Rc<str>),
}

fn is_binary(bytes: &[u8]) -> bool {
    encoding_rs::Encoding::for_bom(bytes).is_none() && bytes.iter().take(SNIFFED_BYTES as usize).any(|byte| *byte == 0)
}

impl FileText {
    pub fn of(text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        Self::Text(if text.contains('\r') {
            text.replace("\r\n", "\n").replace('\r', "\n").into()
        } else {
            text.into()
        })
    }

    pub(crate) fn of_bytes(bytes: &[u8]) -> Self {
        if is_binary(bytes) { Self::Binary(sha256_u64(bytes)) } else { Self::of(&encoding_rs::UTF_8.decode(bytes).0) }
    }

    /// For a file past the limit, of which only the start was read.
    pub(crate) fn of_start(start: &[u8], length: u64) -> Self {
        match is_binary(start) {
            true => Self::Binary(sha256_u64(start) ^ length),
            false => Self::Unread(format!("it has {length} bytes, and the limit is {MAX_TEXT_BYTES}").into()),
        }
    }

    /// Only a regular file counts, so no link at the path's end is followed.
    pub(crate) fn bytes_at(path: &Path) -> Result<Vec<u8>, Self> {
        let unread = |error: std::io::Error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename => Self::Missing,
            _ => Self::Unread(format!("it can't be read: {error}").into()),
        };
        let length =
            Some(path.symlink_metadata().map_err(unread)?).filter(|it| it.is_file()).ok_or(Self::Missing)?.len();
        if length <= MAX_TEXT_BYTES {
            return os::read_bytes(path, MAX_TEXT_BYTES).map_err(unread);
        }
        let mut start = Vec::new();
        os::open_regular(path).and_then(|file| file.take(SNIFFED_BYTES).read_to_end(&mut start)).map_err(unread)?;
        Err(Self::of_start(&start, length))
    }

    pub(crate) fn read(path: &Path) -> Self {
        Self::bytes_at(path).map_or_else(|other| other, |bytes| Self::of_bytes(&bytes))
    }

    pub(crate) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub(crate) fn digest(&self) -> Option<u64> {
        match self {
            Self::Text(text) => Some(sha256_u64(text.as_bytes())),
            Self::Binary(digest) => Some(*digest),
            Self::Missing | Self::Unread(_) => None,
        }
    }

    /// A text that is not at hand is the same as no other.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Unread(_), _) => false,
            (Self::Binary(_), _) | (_, Self::Binary(_)) => self.digest() == other.digest(),
            _ => self == other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_that_are_not_at_hand_are_told_apart_as_far_as_they_can_be() {
        let large = |start: &[u8], length| FileText::of_start(start, MAX_TEXT_BYTES + length);
        assert!((1..9).all(|length| large(b"\0a", 1).is_same(&large(b"\0a", length)) == (length == 1)));
        assert!(!large(b"\0a", 1).is_same(&large(b"\0b", 1)));
        assert!(!large(b"text", 1).is_same(&large(b"text", 1)));
        let secret = FileText::of("secret");
        assert!(FileText::Binary(secret.digest().unwrap()).is_same(&secret));
    }
}
