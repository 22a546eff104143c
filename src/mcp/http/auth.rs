//! `--auth FILE`: the tenants, and the tokens that open them.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::limits::{Allowances, MAX_STREAMS};
use super::oauth::Issuer;
use super::verdict::{Refused, role};
use crate::machine::access::{Principal, Role};
use crate::mcp::Pass;
use crate::os::{self, Stamp};
use crate::project::tenant::Tenant;
use crate::root::{MAX_NAME_CHARS, is_name, sha256_hex};
use crate::text::yaml;

const MAX_FILE_BYTES: u64 = 16 << 20;
/// A broken auth file gets this much grace, since an editor may leave it empty or missing while saving.
const SAVING: Duration = Duration::from_secs(2);

/// Opens a tenant's stores, given its name and its own docroot.
pub(crate) type OpenTenant = Box<dyn Fn(&str, Option<PathBuf>) -> Tenant + Send + Sync>;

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
    /// The text that stands for each token, by its SHA-256, and for the issuer, under `oauth`.
    entries: HashMap<String, String>,
}

/// YAML without its comments and spacing.
fn essence(text: &str) -> String {
    text.lines().flat_map(|line| line.split_whitespace().take_while(|word| !word.starts_with('#'))).collect()
}

impl Directory {
    /// Returns what a broken auth file still grants: only the entries of this good version that
    /// appear in it unchanged. [TEAM-9]
    fn still_in(&self, broken: &str) -> Self {
        let broken = essence(broken);
        let stands = |key: &str| self.entries.get(key).is_some_and(|entry| broken.contains(entry));
        let (mut tenants, mut tokens) = (self.tenants.clone(), self.tokens.clone());
        tenants.retain(|name, _| broken.contains(&format!("{name}:")));
        tokens.retain(|hash, _| stands(hash));
        Self { tenants, tokens, issuer: self.issuer.clone().filter(|_| stands("oauth")), entries: HashMap::new() }
    }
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
    /// The text or error that was last read is kept, so that each fault is logged once.
    read: Option<Result<String, String>>,
    good: Arc<Directory>,
    /// While the file is broken, this holds the end of the grace period and the grants that remain after it.
    broken: Option<(Instant, Arc<Directory>)>,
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
        *os::lock(&auth.last) = Last { stamp: None, read: Some(text), good: good.into(), broken: None };
        Ok(Arc::new(auth))
    }

    /// Returns the current grants. An edit applies from the next request; a broken edit adds
    /// nothing, but still revokes. [TEAM-9]
    fn directory(&self) -> Arc<Directory> {
        let (stamp, mut last) = (Stamp::read(&self.path), os::lock(&self.last));
        if stamp.is_none() || last.stamp != stamp {
            let text = read(&self.path);
            last.stamp = stamp.filter(|stamp| stamp.is_settled() && text.is_ok());
            if last.read.as_ref() != Some(&text) {
                match text.clone().and_then(|text| self.parse(&text, &last.good)) {
                    Ok(good) => (last.good, last.broken) = (good.into(), None),
                    Err(reason) => {
                        tracing::error!(reason, "the auth file is broken, so only its unchanged tokens go on working");
                        let from = last.broken.as_ref().map_or_else(|| self.end_of_saving(), |(from, _)| *from);
                        last.broken = Some((from, last.good.still_in(&text.clone().unwrap_or_default()).into()));
                    }
                }
                last.read = Some(text);
            }
        }
        let left = last.broken.as_ref().filter(|(from, _)| Instant::now() >= *from);
        left.map_or(&last.good, |(_, left)| left).clone()
    }

    /// Returns the end of the grace period. It starts at the edit, which may be long before a request notices it.
    fn end_of_saving(&self) -> Instant {
        let metadata = self.path.metadata().or_else(|_| self.path.with_file_name("").metadata());
        let age = metadata.map_or(SAVING, |metadata| os::changed(&metadata).elapsed().unwrap_or_default());
        Instant::now() + SAVING.saturating_sub(age)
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
        let written = |layout: &yaml::Layout| essence(text.get(layout.span.clone()).unwrap_or_default());
        directory.entries.extend(parsed.layout.at(&["oauth"]).map(|layout| ("oauth".into(), written(layout))));
        for (name, entry) in tenants {
            let wrong = |reason: String| at(&["tenants", name], &format!("in the tenant `{name}`: {reason}"));
            // A tenant's name is also a folder name, and some file systems ignore case.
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
            // No fault, since the folder may be made or mounted later.
            if tenant.docroots.own.as_ref().is_some_and(|own| !own.is_dir()) {
                tracing::warn!(tenant = name, "this tenant's docroot is not a folder; check its path in the auth file");
            }
            directory.tenants.insert(name.clone(), tenant);
            let layouts = parsed.layout.at(&["tenants", name, "tokens"]).map_or(&[][..], |list| &list.children);
            for (position, token) in entry.tokens.into_iter().flatten().enumerate() {
                let entry = layouts.get(position).map(|item| written(&item.value));
                let entry = entry.filter(|entry| entry.contains(&token.sha256));
                directory.entries.extend(entry.map(|entry| (token.sha256.to_ascii_lowercase(), entry)));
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
        let docroots = directory
            .tenants
            .iter()
            .filter_map(|(name, tenant)| Some((os::resolve_links(tenant.docroots.own.as_ref()?), name)));
        let docroots = BTreeMap::from_iter(docroots);
        for (docroot, name) in &docroots {
            if let Some(outer) = docroot.ancestors().skip(1).find_map(|above| docroots.get(above)) {
                let reason =
                    format!("the docroot of `{name}` lies inside that of `{outer}`, which could read it; move it out");
                return Err(at(&["tenants", name], &reason));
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

    /// Finds a token's caller. This blocks if the issuer's keys must be fetched.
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
