//! The token `have`: which texts a model already holds. It lives in the model's history and nowhere
//! else, so a compaction or a subagent loses it together with the texts. [RULE-6]

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

/// A mark is four bytes of a text's digest. That keeps the token short, and a collision within a project unlikely.
type Mark = [u8; 4];

/// A token covers at most this many texts. Older texts drop out, and are sent again.
const MAX_MARKS: usize = 48;
const VERSION: &str = "h";

#[derive(Default)]
pub(crate) struct Have(Vec<Mark>);

fn mark(digest: u64) -> Mark {
    (digest as u32).to_be_bytes()
}

impl Have {
    /// Parses a token. An invalid token covers no text.
    pub(crate) fn parse(token: &str) -> Self {
        let bytes =
            token.trim().strip_prefix(VERSION).and_then(|rest| URL_SAFE_NO_PAD.decode(rest).ok()).unwrap_or_default();
        let (marks, rest) = bytes.as_chunks();
        Self(if rest.is_empty() && marks.len() <= MAX_MARKS { marks.into() } else { Vec::new() })
    }

    pub(crate) fn covers(&self, digest: u64) -> bool {
        self.0.contains(&mark(digest))
    }

    /// Returns a token that also covers these digests.
    pub(crate) fn with(&self, digests: impl Iterator<Item = u64>) -> String {
        let new = Vec::from_iter(digests.map(mark));
        let all = Vec::from_iter(self.0.iter().filter(|old| !new.contains(old)).chain(&new).copied());
        format!("{VERSION}{}", URL_SAFE_NO_PAD.encode(all[all.len().saturating_sub(MAX_MARKS)..].as_flattened()))
    }
}
