//! The project file, as it is written. What its profiles and flags mean is decided where they are known.

use std::collections::BTreeMap;

use crate::rules::globs;
use serde_json::{Map, Value};

use crate::guardrails::starters::starter_names;
use crate::hosts::AgentHost;
use crate::root::is_name;
use crate::text::paths::{MAX_PATTERN_BYTES, climbs, is_absolute, normalise};
use crate::text::scalar::{quantity, texts};
use crate::text::yaml::Parsed;
use crate::text::yaml::reading::{FileFault, Reading, parse_map};

pub(crate) const VERSION: u64 = 1;
pub(crate) const MAX_BYTES: u64 = 1 << 20;
pub(crate) const MAX_PACKS: usize = 32;
const MAX_PACK_NAME_CHARS: usize = 30;
const DEFAULT_BUDGET: u64 = 32_000;
/// What a hook may send for one event.
pub(crate) const DEFAULT_SEND_BUDGET: u64 = 128_000;
const MAX_HOST_ENTRIES: usize = 256;
pub(crate) const KEYS: [&str; 11] = [
    "version",
    "requires",
    "profiles",
    "categories",
    "collections",
    "flags",
    "packs",
    "guardrails",
    "disable",
    "check",
    "send-budget",
];
/// Settings of `config.yaml` that a repository must not make. [SHARE-3]
const PERSONAL_KEYS: [&str; 9] = [
    "docroot",
    "feature_flags",
    "projects",
    "allowed_write_paths",
    "additional_read_paths",
    "max-content-limit",
    "max-document-limit",
    "http-session-rate-limit",
    "http-service-rate-limit",
];

/// Where a pack comes from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct PackSource {
    /// Without it, `path` is a plain local folder.
    pub git: Option<String>,
    pub reference: Option<String>,
    pub path: Option<String>,
    pub include: Vec<String>,
}

#[derive(Debug, Default)]
pub(crate) struct ProjectFile {
    /// With plain newlines.
    pub text: String,
    pub parsed: Parsed,
    pub profiles: Vec<String>,
    pub packs: Vec<(String, PackSource)>,
    /// The globs that confine a pack, by its name, from the folder that holds `.mcp-guide`.
    pub scopes: BTreeMap<String, Vec<String>>,
    /// What the file makes of a finding, by its id: `error`, `warning` or `off`.
    pub severities: Vec<(String, String)>,
    /// The starter sets of guardrails that are on.
    pub starters: Vec<String>,
    pub disable: Vec<String>,
    /// The entries of `disable` that name hosts, each with the hosts that don't get it.
    pub disable_for_hosts: Vec<(String, Vec<&'static str>)>,
    pub send_budget: Option<u64>,
    budget: Option<u64>,
    /// The id of a finding, and the globs of the files in which it is silenced.
    pub ignore: Vec<(String, Vec<String>)>,
    /// Each costs only its own key.
    pub faults: Vec<FileFault>,
}

pub(crate) fn is_pack_name(name: &str) -> bool {
    is_name(name, MAX_PACK_NAME_CHARS) && name.is_ascii() && !name.starts_with('-')
}

impl Reading<'_> {
    /// `more` are the other keys that the entry may have.
    pub(crate) fn source(&mut self, name: &str, more: &[&str]) -> Option<PackSource> {
        if !is_pack_name(name) {
            let fix = format!("use up to {MAX_PACK_NAME_CHARS} letters, digits, `_` or `-`");
            self.fault(&["packs", name], format!("`{name}` is not a pack's name; {fix}"));
            return None;
        }
        self.map(&["packs", name], &[&["git", "ref", "path", "include"], more].concat());
        let [git, reference, path] = ["git", "ref", "path"].map(|key| self.word(&["packs", name, key]));
        if git.is_none() && path.is_none() {
            self.fault(
                &["packs", name],
                format!("the pack `{name}` has no source; give `git`, or `path` for a local folder"),
            );
        }
        Some(PackSource { git, reference, path, include: self.list(&["packs", name, "include"]).unwrap_or_default() })
    }
}

impl PackSource {
    pub(crate) fn entry(&self) -> Value {
        let words = [("git", &self.git), ("ref", &self.reference), ("path", &self.path)];
        let words = words.into_iter().filter_map(|(key, word)| Some((key, Value::from(word.clone()?))));
        Value::from_iter(words.chain((!self.include.is_empty()).then(|| ("include", self.include.clone().into()))))
    }
}

impl ProjectFile {
    pub(crate) fn parse(text: String) -> Result<Self, FileFault> {
        let parsed = parse_map(&text)?;
        let mut reading = Reading { text: &text, parsed: &parsed, faults: Vec::new() };
        if reading.word(&["version"]).is_some_and(|version| version != VERSION.to_string()) {
            return Err((
                parsed.layout.line_of(&["version"]),
                format!("this build reads version {VERSION}; upgrade mcp-guide"),
            ));
        }
        let personal = Vec::from_iter(PERSONAL_KEYS.into_iter().filter(|key| parsed.value.get(key).is_some()));
        for key in &personal {
            reading.fault(&[key], format!("a repository can't set `{key}`; move it to your own config.yaml"));
        }
        reading.map(&[], &[&KEYS[..], &personal].concat());
        let profiles = reading.list(&["profiles"]).unwrap_or_default();
        let (packs, (disable, disable_for_hosts)) = (packs(&mut reading), disabled(&mut reading));
        reading.map(&["check"], &["budget", "ignore", "severity"]);
        require_version(&mut reading);
        let (scopes, severities) = (scopes(&mut reading, &packs), severities(&mut reading));
        let [budget, send_budget] = [&["check", "budget"][..], &["send-budget"]].map(|path| {
            let (written, size) = (reading.value(path), quantity(reading.value(path)));
            if size.is_none() && !written.is_null() {
                reading.fault(path, "the budget is not a size; write it as 32kb".into());
            }
            size
        });
        let ignored = |id: &str| {
            let path = ["check", "ignore", id];
            let files = if *reading.value(&path) == true { vec!["**".into()] } else { reading.list(&path)? };
            Some((id.into(), files.iter().map(|file| file.replace('\\', "/")).collect()))
        };
        let ids = parsed.value["check"]["ignore"].as_object().into_iter().flat_map(Map::keys);
        let ignore = ids.map(String::as_str).filter_map(ignored).collect();
        reading.map(&["check", "ignore"], &[]);
        let starters = starters(&mut reading);
        let faults = reading.faults;
        Ok(Self {
            text,
            parsed,
            profiles,
            packs,
            scopes,
            severities,
            starters,
            disable,
            disable_for_hosts,
            send_budget,
            budget,
            ignore,
            faults,
        })
    }

    pub(crate) fn budget(&self) -> u64 {
        self.budget.unwrap_or(DEFAULT_BUDGET)
    }

    pub(crate) fn line_of(&self, path: &[&str]) -> usize {
        self.parsed.layout.line_of(path)
    }

    pub(crate) fn reading(&self) -> Reading<'_> {
        Reading { text: &self.text, parsed: &self.parsed, faults: Vec::new() }
    }
}

fn packs(reading: &mut Reading<'_>) -> Vec<(String, PackSource)> {
    let names = reading.map(&["packs"], &[]);
    if let Some(first) = names.get(MAX_PACKS) {
        reading.fault(&["packs", first], format!("it and all after it are past {MAX_PACKS} packs; remove some"));
    }
    names
        .into_iter()
        .take(MAX_PACKS)
        .filter_map(|name| Some((name.into(), reading.source(name, &["scope"])?)))
        .collect()
}

/// `0.2` means the same as `>=0.2`.
fn require_version(reading: &mut Reading<'_>) {
    let Some(wanted) = reading.word(&["requires"]) else { return };
    let least = if wanted.starts_with(|c: char| c.is_ascii_digit()) { format!(">={wanted}") } else { wanted };
    let own = env!("CARGO_PKG_VERSION");
    let reason = match (semver::VersionReq::parse(&least), semver::Version::parse(own)) {
        (Ok(wanted), Ok(own)) if wanted.matches(&own) => return,
        (Ok(_), _) => format!("this repository requires mcp-guide {least}, and this is {own}; upgrade mcp-guide"),
        (Err(_), _) => "`requires` is not a version; write it as \">=0.2\"".into(),
    };
    reading.faults.insert(0, (reading.parsed.layout.line_of(&["requires"]), reason));
}

/// A scope that can't be read takes no file, since the pack was not meant for all.
fn scopes(reading: &mut Reading<'_>, packs: &[(String, PackSource)]) -> BTreeMap<String, Vec<String>> {
    let mut scopes = BTreeMap::new();
    for (name, _) in packs {
        let path = ["packs", name, "scope"];
        if !reading.value(&path).is_null() {
            let read = globs::or_all(reading.value(&path), "")
                .inspect_err(|reason| reading.fault(&path, format!("`scope`: {reason}")));
            scopes.insert(name.clone(), read.unwrap_or_else(|_| vec!["!**".into()]));
        }
    }
    scopes
}

fn severities(reading: &mut Reading<'_>) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for id in reading.map(&["check", "severity"], &[]) {
        match reading.word(&["check", "severity", id]).unwrap_or_default() {
            word if ["error", "warning", "off"].contains(&word.as_str()) => found.push((id.into(), word)),
            word => reading.fault(
                &["check", "severity", id],
                format!("`{word:.40}` is no severity; choose error, warning or off"),
            ),
        }
    }
    found
}

fn starters(reading: &mut Reading<'_>) -> Vec<String> {
    let named = reading.list(&["guardrails"]).unwrap_or_default();
    if let Some(name) = named.iter().find(|name| starter_names().all(|known| known != *name)) {
        let known = Vec::from_iter(starter_names()).join(", ");
        reading.fault(
            &["guardrails"],
            format!("there is no starter set `{name:.80}`; choose from {known}. Your own guardrails need no entry"),
        );
    }
    starter_names().filter(|known| named.iter().any(|name| name == known)).map(String::from).collect()
}

type HostEntries = Vec<(String, Vec<&'static str>)>;

/// The entries for all hosts, and those such as `{file: CLAUDE.md, except: [claude-code]}`.
fn disabled(reading: &mut Reading<'_>) -> (Vec<String>, HostEntries) {
    let items = reading.value(&["disable"]).as_array().map_or(&[][..], Vec::as_slice);
    let (maps, plain): (Vec<Value>, Vec<Value>) = items.iter().cloned().partition(Value::is_object);
    let entries = if maps.is_empty() { reading.list(&["disable"]) } else { texts(&plain.into()) };
    let entries = entries.into_iter().flatten().filter_map(|entry| disabled_path(reading, &entry)).collect();
    let mut for_hosts = Vec::new();
    for (number, map) in maps.iter().enumerate().take(MAX_HOST_ENTRIES + 1) {
        let read = if number < MAX_HOST_ENTRIES {
            host_entry(map)
        } else {
            Err(format!("more than {MAX_HOST_ENTRIES} entries name hosts; name folders"))
        };
        match read {
            Ok((file, hosts)) => for_hosts.extend(disabled_path(reading, file).map(|path| (path, hosts))),
            Err(reason) => reading.fault(&["disable"], reason),
        }
    }
    (entries, for_hosts)
}

fn host_entry(map: &Value) -> Result<(&str, Vec<&'static str>), String> {
    let wrong =
        "an entry of `disable` can't be read; write it as {file: PATH, hosts: [HOST]}, or with `except` for `hosts`";
    let is_except = map.get("except").is_some();
    let named =
        texts(&map[if is_except { "except" } else { "hosts" }]).filter(|names| !names.is_empty()).ok_or(wrong)?;
    let file = map["file"].as_str().filter(|_| map.as_object().is_some_and(|keys| keys.len() == 2)).ok_or(wrong)?;
    let all = || AgentHost::all().map(|host| host.facts().name);
    if let Some(name) = named.iter().find(|name| all().all(|known| known != *name)) {
        return Err(format!("there is no host `{name:.80}`; use one of {}", Vec::from_iter(all()).join(", ")));
    }
    Ok((file, all().filter(|host| named.iter().any(|name| name == host) != is_except).collect()))
}

fn disabled_path(reading: &mut Reading<'_>, entry: &str) -> Option<String> {
    let path = normalise(&entry.trim().replace('\\', "/"));
    if is_absolute(entry) || climbs(entry) || entry.len() > MAX_PATTERN_BYTES || path.is_empty() {
        reading.fault(&["disable"], format!("`{path:.80}` can't be disabled; give PACK/NAME, or a path from the root"));
        return None;
    }
    Some(path)
}
