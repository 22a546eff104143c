//! How long a client may keep a document.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CacheScope {
    Private,
    Public,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct CachePolicy {
    pub ttl_ms: u64,
    pub scope: CacheScope,
}

const LONG: u64 = 86_400_000;
const MEDIUM: u64 = 900_000;
const SHORT: u64 = 120_000;

impl CachePolicy {
    pub const STATIC: Self = Self { ttl_ms: LONG, scope: CacheScope::Public };

    /// Parses the front matter's `cache` key. `none`, and any unknown word, means no policy.
    pub fn parse(text: &str) -> Option<Self> {
        let (mut ttl_ms, mut scope) = (None, None);
        for word in text.split(',') {
            let repeated = match word.trim().to_ascii_lowercase().as_str() {
                "long" => ttl_ms.replace(LONG).is_some(),
                "medium" => ttl_ms.replace(MEDIUM).is_some(),
                "short" => ttl_ms.replace(SHORT).is_some(),
                "public" | "shared" => scope.replace(CacheScope::Public).is_some(),
                "private" => scope.replace(CacheScope::Private).is_some(),
                _ => return None,
            };
            if repeated {
                return None;
            }
        }
        Some(Self { ttl_ms: ttl_ms.unwrap_or(MEDIUM), scope: scope.unwrap_or(CacheScope::Public) })
    }

    pub fn private(self) -> Self {
        Self { scope: CacheScope::Private, ..self }
    }

    /// The shorter life and the more private scope; no policy if either has none. [CACHE-2]
    pub fn combine(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        let (a, b) = (a?, b?);
        Some(Self { ttl_ms: a.ttl_ms.min(b.ttl_ms), scope: a.scope.min(b.scope) })
    }

    pub fn header(policy: Option<Self>) -> String {
        match policy {
            Some(Self { ttl_ms, scope: CacheScope::Public }) => format!("public, max-age={}", ttl_ms / 1000),
            Some(Self { ttl_ms, scope: CacheScope::Private }) => format!("private, max-age={}", ttl_ms / 1000),
            None => "no-cache".into(),
        }
    }
}
