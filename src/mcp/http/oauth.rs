//! Access tokens from an OAuth issuer: JWTs, checked against the keys that it publishes.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::Uri;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::jwk::{KeyOperations, PublicKeyUse};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde::Deserialize;
use serde_json::Value;
use serde_json::json;
use tokio::sync::Semaphore;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::verdict::{self, Refused};
use crate::machine::access::{Principal, Role};
use crate::os;
use crate::text::scalar::texts;

const KEYS_LAST: Duration = Duration::from_secs(600);
/// Keys are fetched at most this often, so that made-up key ids can't make the server flood the issuer.
const FETCH_PAUSE: Duration = Duration::from_secs(5);
/// At most this many requests wait for a key fetch, since each is unauthenticated and holds a thread.
const MAX_WAITING: usize = 16;
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_DOCUMENT_BYTES: u64 = 1 << 20;
const CLOCK_SKEW_SECONDS: u64 = 5;

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct IssuerSettings {
    pub issuer: String,
    pub audience: String,
    /// If this is unset, the key set's URL comes from the issuer's metadata.
    jwks_uri: Option<String>,
    tenant_claim: Option<String>,
    role_claim: Option<String>,
    /// The endpoint's public URL, if it differs from the audience.
    resource: Option<String>,
    /// The scopes that clients should request from the issuer.
    scopes: Option<Vec<String>>,
}

impl IssuerSettings {
    pub(crate) fn public_url(&self) -> Option<&str> {
        let is_url = |text: &&str| text.starts_with("https://") || text.starts_with("http://");
        self.resource.as_deref().or(Some(self.audience.as_str()).filter(is_url))
    }

    /// Returns the scopes to advertise. Roles are offered as scopes only if the role claim is `scope` or `scp`, since
    /// an issuer refuses unknown scopes.
    pub(crate) fn scopes(&self) -> Vec<String> {
        let are_roles = matches!(self.role_claim.as_deref(), Some("scope" | "scp"));
        self.scopes
            .clone()
            .unwrap_or_else(|| ["reader", "editor"].into_iter().filter(|_| are_roles).map(String::from).collect())
    }
}

/// A name may be a path, such as `realm_access.roles`. A key may itself hold dots, as a URL does.
fn claim<'a>(claims: &'a Value, name: &str) -> Option<&'a Value> {
    let below = |(at, _): (usize, &str)| claim(claims.get(&name[..at])?, &name[at + 1..]);
    claims.get(name).or_else(|| name.match_indices('.').find_map(below))
}

/// Whether the key may verify this algorithm, going by whichever of `use`, `key_ops` and `alg` it has.
fn verifies(key: &Jwk, algorithm: Algorithm) -> bool {
    let key = &key.common;
    key.public_key_use.as_ref().is_none_or(|purpose| *purpose == PublicKeyUse::Signature)
        && key.key_operations.as_ref().is_none_or(|operations| operations.contains(&KeyOperations::Verify))
        && key.key_algorithm.is_none_or(|own| json!(own) == json!(algorithm))
}

fn reason(error: &jsonwebtoken::errors::Error) -> &'static str {
    match error.kind() {
        ErrorKind::ExpiredSignature => "the token has expired",
        ErrorKind::ImmatureSignature => "the token is not valid yet",
        ErrorKind::InvalidAudience => "the token is for another audience",
        ErrorKind::InvalidIssuer => "the token is from another issuer",
        ErrorKind::MissingRequiredClaim(_) => "the token lacks exp, iss, aud or sub",
        _ => "the token's signature is wrong",
    }
}

pub(crate) struct Issuer {
    pub settings: IssuerSettings,
    keys: Mutex<Option<Arc<Vec<Jwk>>>>,
    /// This lock is held during a fetch, so that only one fetch runs at a time.
    last_fetch: Mutex<Option<Instant>>,
    waiting: Semaphore,
}

/// Requires HTTPS except on loopback, since keys fetched in plain text could be replaced on the way.
fn check_url(url: &str) -> Result<(), String> {
    let is_safe = |uri: Uri| {
        uri.scheme_str() == Some("https")
            || (uri.scheme_str() == Some("http") && matches!(uri.host(), Some("localhost" | "127.0.0.1" | "[::1]")))
    };
    if url.parse().is_ok_and(is_safe) { Ok(()) } else { Err(format!("{url} must be an https URL")) }
}

fn fetch(url: &str) -> Result<Value, String> {
    check_url(url)?;
    let roots = os::system_certificates().iter().map(|root| Certificate::from_der(root).to_owned()).collect::<Vec<_>>();
    let provider = rustls::crypto::aws_lc_rs::default_provider().into();
    let tls =
        TlsConfig::builder().root_certs(RootCerts::from(roots)).unversioned_rustls_crypto_provider(provider).build();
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
    pub(crate) fn new(settings: IssuerSettings) -> Result<Self, String> {
        check_url(settings.jwks_uri.as_ref().unwrap_or(&settings.issuer))?;
        settings.resource.iter().try_for_each(|url| check_url(url))?;
        if settings
            .scopes()
            .iter()
            .any(|scope| scope.is_empty() || scope.contains(|c: char| !c.is_ascii_graphic() || "\"\\".contains(c)))
        {
            return Err("a scope is one word, without quotation marks".into());
        }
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
            // RFC 8414, section 3.3.
            if metadata["issuer"] != self.settings.issuer.as_str() {
                return Err(format!(
                    "the metadata is of the issuer {:.200}; `issuer` must be exactly that",
                    metadata["issuer"].to_string()
                ));
            }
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
    fn keys(&self, id: Option<&str>) -> Result<Vec<Jwk>, Refused> {
        let find = || {
            let all = os::lock(&self.keys).clone().ok_or(Refused::NoKeys)?;
            let fitting = all.iter().filter(|key| id.is_none() || key.common.key_id.as_deref() == id);
            Some(Vec::from_iter(fitting.cloned()))
                .filter(|keys| !keys.is_empty())
                .ok_or(Refused::Invalid("the issuer has no key with the token's id"))
        };
        // A known key is used while another request fetches.
        let (mut last_fetch, pause, _place) = match find() {
            Ok(keys) => match self.last_fetch.try_lock() {
                Ok(last_fetch) => (last_fetch, KEYS_LAST, None),
                Err(_) => return Ok(keys),
            },
            Err(_) => {
                let place = self.waiting.try_acquire().map_err(|_| Refused::NoKeys)?;
                (os::lock(&self.last_fetch), FETCH_PAUSE, Some(place))
            }
        };
        if last_fetch.is_none_or(|at| at.elapsed() >= pause) {
            match self.fetch_keys() {
                Ok(keys) => *os::lock(&self.keys) = Some(keys.into()),
                Err(reason) => tracing::warn!(reason, "the issuer's keys were not fetched"),
            }
            *last_fetch = Some(Instant::now());
        }
        find()
    }

    /// Checks signature, issuer, audience and expiry.
    pub(crate) fn verify(&self, token: &str) -> Result<(Principal, Role), Refused> {
        let header = jsonwebtoken::decode_header(token)
            .map_err(|_| Refused::Invalid("the token is not listed, and is not a JWT"))?;
        // HMAC is refused, since anyone could sign a token with a published key as the secret.
        if matches!(header.alg, Algorithm::HS256 | Algorithm::HS384 | Algorithm::HS512) {
            return Err(Refused::Invalid("the token is signed with a shared secret"));
        }
        let keys = self.keys(header.kid.as_deref())?;
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.settings.issuer]);
        validation.set_audience(&[&self.settings.audience]);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        (validation.validate_nbf, validation.leeway) = (true, CLOCK_SKEW_SECONDS);
        let keys =
            keys.iter().filter(|key| verifies(key, header.alg)).filter_map(|key| DecodingKey::from_jwk(key).ok());
        let mut decoded = Err("no key of the issuer is for the token's algorithm");
        for key in keys {
            decoded = decoded
                .or_else(|_| jsonwebtoken::decode::<Value>(token, &key, &validation).map_err(|error| reason(&error)));
        }
        let claims = decoded.map_err(Refused::Invalid)?.claims;
        let claim = |name: &Option<String>, default: &str| {
            claim(&claims, name.as_deref().unwrap_or(default)).unwrap_or(&Value::Null)
        };
        let roles = texts(claim(&self.settings.role_claim, "role")).unwrap_or_default();
        let role = roles
            .iter()
            .flat_map(|words| words.split_whitespace())
            .filter_map(verdict::role)
            .max_by_key(|role| *role == Role::Editor);
        let subject = claims["sub"].as_str().ok_or(Refused::Invalid("the token's sub is not text"))?;
        let tenant = claim(&self.settings.tenant_claim, "tenant")
            .as_str()
            .ok_or(Refused::Forbidden("the token names no tenant in tenant_claim"))?;
        let role = role.ok_or(Refused::Forbidden("the token has neither reader nor editor in role_claim"))?;
        // A static token's name has no colon, so an OAuth caller can never have the same name.
        Ok((Principal { tenant: tenant.into(), name: format!("oauth:{subject}") }, role))
    }
}
