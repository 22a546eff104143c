//! Access tokens from an OAuth issuer: JWTs, checked against the keys that it publishes.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::Uri;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Semaphore;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::verdict::{self, Denied};
use crate::machine::access::{Principal, Role};
use crate::os;
use crate::text::scalar::texts;

const KEYS_LAST: Duration = Duration::from_secs(600);
/// Made-up key ids can't make the server fetch more often than this.
const FETCH_PAUSE: Duration = Duration::from_secs(5);
/// Requests that may wait for a fetch. They have no credentials yet, and each holds a thread.
const MAX_WAITING: usize = 16;
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_DOCUMENT_BYTES: u64 = 1 << 20;
const CLOCK_SKEW_SECONDS: u64 = 5;

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IssuerSettings {
    pub issuer: String,
    pub audience: String,
    /// Without it, the issuer's own metadata names it.
    jwks_uri: Option<String>,
    tenant_claim: Option<String>,
    role_claim: Option<String>,
}

pub struct Issuer {
    pub settings: IssuerSettings,
    keys: Mutex<Option<Arc<Vec<Jwk>>>>,
    /// Held during a fetch, so that there is one at a time.
    last_fetch: Mutex<Option<Instant>>,
    waiting: Semaphore,
}

/// Keys that anyone on the way could replace would prove nothing.
fn check_url(url: &str) -> Result<(), String> {
    let is_safe = |uri: Uri| {
        uri.scheme_str() == Some("https")
            || (uri.scheme_str() == Some("http") && matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]")))
    };
    if url.parse().is_ok_and(is_safe) { Ok(()) } else { Err(format!("{url} must be an https URL")) }
}

fn fetch(url: &str) -> Result<Value, String> {
    check_url(url)?;
    let roots = rustls_native_certs::load_native_certs()
        .certs
        .iter()
        .map(|root| Certificate::from_der(root).to_owned())
        .collect::<Vec<_>>();
    let tls = TlsConfig::builder().root_certs(RootCerts::from(roots)).build();
    let agent = ureq::Agent::config_builder()
        .timeout_global(Some(FETCH_TIMEOUT))
        .max_redirects(0)
        .tls_config(tls)
        .build()
        .new_agent();
    let body = agent
        .get(url)
        .call()
        .and_then(|response| response.into_body().into_with_config().limit(MAX_DOCUMENT_BYTES).read_to_vec());
    serde_json::from_slice(&body.map_err(|error| format!("{url}: {error}"))?).map_err(|error| format!("{url}: {error}"))
}

impl Issuer {
    pub fn new(settings: IssuerSettings) -> Result<Self, String> {
        check_url(settings.jwks_uri.as_ref().unwrap_or(&settings.issuer))?;
        Ok(Self {
            settings,
            keys: Mutex::default(),
            last_fetch: Mutex::default(),
            waiting: Semaphore::new(MAX_WAITING),
        })
    }

    fn fetch_keys(&self) -> Result<Vec<Jwk>, String> {
        let discover = || {
            let issuer = self.settings.issuer.trim_end_matches('/');
            let (origin, path) = issuer.split_at(issuer.match_indices('/').nth(2).map_or(issuer.len(), |(at, _)| at));
            let metadata = fetch(&format!("{issuer}/.well-known/openid-configuration"))
                .or_else(|_| fetch(&format!("{origin}/.well-known/oauth-authorization-server{path}")))?;
            metadata["jwks_uri"]
                .as_str()
                .map(String::from)
                .ok_or_else(|| "the issuer's metadata has no jwks_uri".to_owned())
        };
        let set = fetch(&self.settings.jwks_uri.clone().map_or_else(discover, Ok)?)?;
        // A key of a kind that we don't know must not hide the others.
        Ok(set["keys"]
            .as_array()
            .ok_or("the key set has no `keys`")?
            .iter()
            .filter_map(|key| Jwk::deserialize(key).ok())
            .filter(|key| DecodingKey::from_jwk(key).is_ok())
            .collect())
    }

    /// The key with that id; every key, for a token that names none.
    fn keys(&self, id: Option<&str>) -> Result<Vec<Jwk>, Denied> {
        let find = || {
            let all = os::lock(&self.keys).clone().ok_or(Denied::NoKeys)?;
            let fitting = all.iter().filter(|key| id.is_none() || key.common.key_id.as_deref() == id);
            Some(Vec::from_iter(fitting.cloned())).filter(|keys| !keys.is_empty()).ok_or(Denied::Invalid)
        };
        // A known key is used while another request fetches.
        let (mut last_fetch, pause, _place) = match find() {
            Ok(keys) => match self.last_fetch.try_lock() {
                Ok(last_fetch) => (last_fetch, KEYS_LAST, None),
                Err(_) => return Ok(keys),
            },
            Err(_) => {
                let place = self.waiting.try_acquire().map_err(|_| Denied::NoKeys)?;
                (os::lock(&self.last_fetch), FETCH_PAUSE, Some(place))
            }
        };
        if last_fetch.is_none_or(|at| at.elapsed() >= pause) {
            match self.fetch_keys() {
                Ok(keys) => *os::lock(&self.keys) = Some(keys.into()),
                Err(reason) => tracing::warn!(?reason, "the issuer's keys were not fetched"),
            }
            *last_fetch = Some(Instant::now());
        }
        find()
    }

    /// Checks signature, issuer, audience and expiry.
    pub fn verify(&self, token: &str) -> Result<(Principal, Role), Denied> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| Denied::Invalid)?;
        // A published key is no secret, so it can't stand behind an HMAC.
        if matches!(header.alg, Algorithm::HS256 | Algorithm::HS384 | Algorithm::HS512) {
            return Err(Denied::Invalid);
        }
        let keys = self.keys(header.kid.as_deref())?;
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.settings.issuer]);
        validation.set_audience(&[&self.settings.audience]);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        (validation.validate_nbf, validation.leeway) = (true, CLOCK_SKEW_SECONDS);
        let decode = |key| jsonwebtoken::decode(token, &DecodingKey::from_jwk(key).ok()?, &validation).ok();
        let claims: Value = keys.iter().find_map(decode).ok_or(Denied::Invalid)?.claims;
        let claim = |name: &Option<String>, default: &str| &claims[name.as_deref().unwrap_or(default)];
        let roles = texts(claim(&self.settings.role_claim, "role")).unwrap_or_default();
        let role = roles
            .iter()
            .flat_map(|words| words.split_whitespace())
            .filter_map(verdict::role)
            .max_by_key(|role| *role == Role::Editor);
        let (tenant, subject) =
            claim(&self.settings.tenant_claim, "tenant").as_str().zip(claims["sub"].as_str()).ok_or(Denied::Invalid)?;
        // A static token's name has no colon, so the two kinds of caller never meet.
        Ok((Principal { tenant: tenant.into(), name: format!("oauth:{subject}") }, role.ok_or(Denied::Invalid)?))
    }
}
