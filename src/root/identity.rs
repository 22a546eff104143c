//! Which stored configuration a root and a name select.

use alloc::format;
use alloc::string::String;

use sha2::{Digest, Sha256};

use super::Root;

pub const MAX_NAME_CHARS: usize = 50;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub name: String,
    /// All 64 hex digits of the root's SHA-256.
    pub hash: String,
}

impl Identity {
    /// The configuration named by the root's basename. [BIND-1] [PATH-4]
    pub fn of(root: &Root) -> Self {
        let name = root.basename().chars().map(|c| if is_name_char(c) { c } else { '-' });
        Self { name: name.take(MAX_NAME_CHARS).collect(), hash: sha256_hex(root.as_str().as_bytes()) }
    }

    /// Another configuration of the same root, if `name` is one that can be stored. [BIND-4]
    pub fn renamed(&self, name: &str) -> Option<Self> {
        is_name(name, MAX_NAME_CHARS).then(|| Self { name: name.into(), hash: self.hash.clone() })
    }

    /// The identity of a stored entry whose key, name and hash all agree. [CONF-1]
    pub fn stored(key: &str, name: &str, hash: &str) -> Option<Self> {
        let is_hash = hash.len() == 64 && hash.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
        let identity = Self { name: name.into(), hash: hash.into() };
        (is_hash && is_name(name, MAX_NAME_CHARS) && identity.key() == key).then_some(identity)
    }

    pub fn key(&self) -> String {
        format!("{}-{:.8}", self.name, self.hash)
    }
}

/// Letters and digits of any script, `_` and `-`.
pub fn is_name_char(c: char) -> bool {
    // Rust also counts as letters the vowel signs and circled letters that the stored format
    // does not, and a name that holds one would stop the Python program from starting.
    let is_sign = unicode_general_category::get_general_category(c).abbreviation().starts_with(['M', 'S']);
    (c.is_alphanumeric() && !is_sign) || matches!(c, '_' | '-')
}

pub fn is_name(text: &str, max_chars: usize) -> bool {
    (1..=max_chars).contains(&text.chars().count()) && text.chars().all(is_name_char)
}

pub fn sha256_hex(bytes: &[u8]) -> String {
    let digits = Sha256::digest(bytes).into_iter().flat_map(|byte| [byte / 16, byte % 16]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

/// The first eight bytes of the SHA-256.
pub fn sha256_u64(bytes: &[u8]) -> u64 {
    Sha256::digest(bytes).first_chunk().copied().map_or(0, u64::from_be_bytes)
}
