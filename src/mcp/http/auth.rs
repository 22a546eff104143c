//! `--auth FILE`: the tenants, and the tokens that open them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::limits::{Allowances, MAX_STREAMS};
use super::oauth::Issuer;
use super::verdict::Refused;
use crate::guide::Tenant;
use crate::machine::access::{Principal, Role};
use crate::mcp::Pass;
use crate::os::{self, Stamp};
use crate::root::{MAX_NAME_CHARS, is_name, sha256_hex};
use crate::text::yaml;

pub use super::verdict::{Denied, role};

const MAX_FILE_BYTES: u64 = 16 << 20;

/// Opens a tenant's stores, given its name and its own docroot.
pub type OpenTenant = Box<dyn Fn(&str, Option<PathBuf>) -> Tenant + Send + Sync>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TenantEntry {
    docroot: Option<String>,
    tokens: Option<Vec<TokenEntry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TokenEntry {
    name: String,
    sha256: String,
    role: String,
}

/// One good version of the file.
#[derive(Default)]
struct Directory {
    tenants: HashMap<String, Arc<Tenant>>,
    /// By the token's SHA-256.
    tokens: HashMap<String, (Arc<Principal>, Role)>,
    issuer: Option<Arc<Issuer>>,
}

pub struct Auth {
    path: PathBuf,
    open_tenant: OpenTenant,
    streams: Allowances,
    last: Mutex<Last>,
}

#[derive(Default)]
struct Last {
    /// `None` until the file has been still for long enough to trust its stamp.
    stamp: Option<Stamp>,
    /// What was last read, good or not, so that one fault is logged once.
    read: Option<Result<String, String>>,
    good: Arc<Directory>,
}

fn read(path: &Path) -> Result<String, String> {
    os::read_text(path, MAX_FILE_BYTES).map(|text| text.replace("\r\n", "\n")).map_err(|error| error.to_string())
}

impl Auth {
    /// At start-up a broken file is fatal. [TEAM-9]
    pub fn open(path: PathBuf, open_tenant: OpenTenant) -> Result<Arc<Self>, String> {
        let auth = Self { path, open_tenant, streams: Allowances::default(), last: Mutex::default() };
        let text = read(&auth.path);
        let good = text
            .clone()
            .and_then(|text| auth.parse(&text, &Directory::default()))
            .map_err(|reason| format!("{}: {reason}", auth.path.display()))?;
        *os::lock(&auth.last) = Last { stamp: None, read: Some(text), good: good.into() };
        Ok(Arc::new(auth))
    }

    /// An edit holds from the next request on. A broken one keeps the last good file. [TEAM-9]
    fn directory(&self) -> Arc<Directory> {
        let (stamp, mut last) = (Stamp::read(&self.path), os::lock(&self.last));
        if stamp.is_none() || last.stamp != stamp {
            last.stamp = stamp.filter(Stamp::is_settled);
            let text = read(&self.path);
            if last.read.as_ref() != Some(&text) {
                match text.clone().and_then(|text| self.parse(&text, &last.good)) {
                    Ok(good) => last.good = good.into(),
                    Err(reason) => {
                        tracing::error!(?reason, "the auth file is broken, so the last good one stays in force")
                    }
                }
                last.read = Some(text);
            }
        }
        last.good.clone()
    }

    fn parse(&self, text: &str, before: &Directory) -> Result<Directory, String> {
        let parsed = yaml::parse(text).map_err(|error| error.to_string())?;
        let at =
            |path: &[&str], reason: &dyn std::fmt::Display| format!("line {}: {reason}", parsed.layout.line_of(path));
        let tenants =
            parsed.value["tenants"].as_object().ok_or_else(|| at(&["tenants"], &"it needs a map of `tenants`"))?;
        if let Some(key) = parsed
            .value
            .as_object()
            .into_iter()
            .flat_map(|top| top.keys())
            .find(|key| !matches!(key.as_str(), "tenants" | "oauth"))
        {
            return Err(at(&[key], &format!("`{key}` is unknown; the keys are `tenants` and `oauth`")));
        }
        let mut directory = Directory::default();
        for (name, entry) in tenants {
            let wrong = |reason: String| at(&["tenants", name], &format!("in the tenant `{name}`: {reason}"));
            // The name is also a folder's, on file systems that may ignore case.
            if !is_name(name, MAX_NAME_CHARS)
                || directory.tenants.keys().any(|other| other.to_lowercase() == name.to_lowercase())
            {
                return Err(wrong(format!(
                    "its name must be up to {MAX_NAME_CHARS} letters, digits, `_` or `-`, and differ from the others by more than case"
                )));
            }
            let entry: TenantEntry = typed::<Option<_>>(entry).map_err(wrong)?.unwrap_or_default();
            let docroot = entry
                .docroot
                .as_deref()
                .map(|docroot| os::expand(docroot).map(|docroot| self.path.with_file_name("").join(docroot)))
                .transpose()
                .map_err(wrong)?;
            let kept = before.tenants.get(name).filter(|tenant| tenant.docroots.own == docroot).cloned();
            let tenant = kept.unwrap_or_else(|| Arc::new((self.open_tenant)(name, docroot)));
            let shared = os::own_path(&tenant.docroots.shared).map(|shared| os::resolve_links(&shared));
            let own = tenant.docroots.own.as_deref().map(os::resolve_links);
            if own.zip(shared.ok()).is_some_and(|(own, shared)| own != shared && own.starts_with(shared)) {
                return Err(wrong(
                    "its docroot lies inside the shared one, where every tenant could read it; move it out".into(),
                ));
            }
            directory.tenants.insert(name.clone(), tenant);
            for token in entry.tokens.into_iter().flatten() {
                let role = role(&token.role)
                    .ok_or_else(|| wrong(format!("the role of `{}` must be reader or editor", token.name)))?;
                if !is_name(&token.name, MAX_NAME_CHARS)
                    || token.sha256.len() != 64
                    || !token.sha256.bytes().all(|digit| digit.is_ascii_hexdigit())
                {
                    return Err(wrong("a token needs a name of letters, digits, `_` or `-`, and a sha256 of 64 hex digits; `mcp-guide token` makes one".into()));
                }
                let principal = Arc::new(Principal { tenant: name.clone(), name: token.name });
                if directory.tokens.insert(token.sha256.to_ascii_lowercase(), (principal, role)).is_some() {
                    return Err(wrong("one of its tokens is listed twice in the file".into()));
                }
            }
        }
        if let Some(settings) = typed::<Option<_>>(&parsed.value["oauth"]).map_err(|reason| at(&["oauth"], &reason))? {
            let kept = before.issuer.clone().filter(|issuer| issuer.settings == settings);
            directory.issuer = Some(
                kept.map_or_else(|| Issuer::new(settings).map(Arc::new), Ok)
                    .map_err(|reason| at(&["oauth"], &reason))?,
            );
        }
        Ok(directory)
    }

    /// It waits if the issuer's keys must be fetched.
    fn identify(&self, directory: &Directory, token: &str) -> Result<(Arc<Principal>, Role, Arc<Tenant>), Refused> {
        let (principal, role) = match directory.tokens.get(&sha256_hex(token.as_bytes())) {
            Some(known) => known.clone(),
            None => directory
                .issuer
                .as_ref()
                .ok_or(Refused::Invalid("the token is not listed"))?
                .verify(token)
                .map(|(principal, role)| (Arc::new(principal), role))?,
        };
        let tenant = directory
            .tenants
            .get(&principal.tenant)
            .ok_or(Refused::Forbidden("the token's tenant is not in the auth file"))?
            .clone();
        Ok((principal, role, tenant))
    }

    pub async fn check(self: Arc<Self>, token: String) -> Result<Pass, Denied> {
        Ok(self.pass(token).await?)
    }

    pub(crate) async fn pass(self: Arc<Self>, token: String) -> Result<Pass, Refused> {
        let directory = self.directory();
        let may_wait = directory.issuer.is_some() && token.contains('.');
        let check = move || {
            let (principal, role, tenant) = self.identify(&directory, &token)?;
            let (streams, owner) = (self.streams.of(&principal, MAX_STREAMS), principal.clone());
            let is_still_valid = move || self.identify(&self.directory(), &token).is_ok_and(|(now, ..)| now == owner);
            Ok(Pass { principal, role, tenant, streams, is_still_valid: Some(Arc::new(is_still_valid)) })
        };
        if may_wait {
            tokio::task::spawn_blocking(check).await.unwrap_or(Err(Refused::Invalid("its check failed")))
        } else {
            check()
        }
    }

    /// The protected-resource metadata of RFC 9728.
    pub fn metadata(&self, own_url: &str) -> Value {
        let mut metadata = json!({"resource": own_url, "bearer_methods_supported": ["header"]});
        if let Some(issuer) = &self.directory().issuer {
            metadata["authorization_servers"] = json!([issuer.settings.issuer]);
            // Behind a proxy only the settings know the public address.
            metadata["resource"] = issuer.settings.public_url().unwrap_or(own_url).into();
            Some(issuer.settings.scopes())
                .filter(|it| !it.is_empty())
                .into_iter()
                .for_each(|it| metadata["scopes_supported"] = it.into());
        }
        metadata
    }
}

fn typed<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    T::deserialize(value).map_err(|error| error.to_string())
}
