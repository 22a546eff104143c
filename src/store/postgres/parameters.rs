//! Reads `--store` as libpq does: a URL or `key=value` words, with the `PG…` variables as defaults. [TEAM-15]

use std::collections::BTreeMap;
use std::net::IpAddr;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

/// The parameters that decide how the connection is protected, each with its variable. The driver knows few of them.
const PROTECTION: [(&str, &str); 8] = [
    ("sslmode", "PGSSLMODE"),
    ("requiressl", "PGREQUIRESSL"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("sslcrl", "PGSSLCRL"),
    ("gssencmode", "PGGSSENCMODE"),
    ("channel_binding", "PGCHANNELBINDING"),
];
const USAGE: &str = "--store takes a URL like postgres://user:password@host/database?sslmode=require";

pub(crate) struct Parameters {
    pub driver: Config,
    /// `None` for the authorities that the system trusts.
    pub root_certificates: Option<String>,
    pub certificate: Option<String>,
    pub key: Option<String>,
}

/// Keys and their values.
type Pairs = Vec<(String, String)>;

/// Splits the text into the URL before its query, if the text is a URL, and the parameters in order.
fn split(text: &str) -> Option<(Option<&str>, Pairs)> {
    let Some(rest) = text.strip_prefix("postgres://").or(text.strip_prefix("postgresql://")) else {
        return Some((None, words(text)?));
    };
    // A password may hold a `?`.
    let after_user = rest.split('/').next()?.find('@').unwrap_or(0) + text.len() - rest.len();
    let (url, query) = text.split_at(text[after_user..].find('?').map_or(text.len(), |at| after_user + at));
    let decode = |text| Some(percent_decode_str(text).decode_utf8().ok()?.into_owned());
    let mut pairs = Vec::new();
    for pair in query.trim_start_matches('?').split('&').filter(|pair| !pair.is_empty()) {
        pairs.push(match pair.split_once('=')? {
            ("ssl", "true") => ("sslmode".into(), "require".into()),
            (key, value) => (decode(key)?, decode(value)?),
        });
    }
    Some((Some(url), pairs))
}

/// A value may stand in single quotes, and a backslash escapes the next character.
fn words(text: &str) -> Option<Vec<(String, String)>> {
    let (mut pairs, mut rest) = (Vec::new(), text.trim_start());
    while !rest.is_empty() {
        let (key, after) = rest.split_once('=')?;
        let quoted = after.trim_start().strip_prefix('\'');
        let (mut characters, mut value) = (quoted.unwrap_or(after.trim_start()).chars(), String::new());
        loop {
            match (characters.next(), quoted) {
                (None, Some(_)) => return None,
                (None, None) | (Some('\''), Some(_)) => break,
                (Some(c), None) if c.is_whitespace() => break,
                (Some('\\'), _) => value.extend(characters.next()),
                (Some(c), _) => value.push(c),
            }
        }
        pairs.push((key.trim_end().into(), value));
        rest = characters.as_str().trim_start();
    }
    Some(pairs)
}

fn for_the_driver(url: Option<&str>, pairs: &[(String, String)]) -> Result<Config, String> {
    let in_url = |(key, value): &(String, String)| {
        format!("{}={}", utf8_percent_encode(key, NON_ALPHANUMERIC), utf8_percent_encode(value, NON_ALPHANUMERIC))
    };
    let as_word =
        |(key, value): &(String, String)| format!("{key}='{}'", value.replace('\\', "\\\\").replace('\'', "\\'"));
    let text = match url {
        Some(url) => format!("{url}?{}", Vec::from_iter(pairs.iter().map(in_url)).join("&")),
        None => Vec::from_iter(pairs.iter().map(as_word)).join(" "),
    };
    text.parse().map_err(|error: tokio_postgres::Error| {
        // The driver's error names the parameter and never quotes a value, so it can't leak a password.
        format!("{USAGE}{}", std::error::Error::source(&error).map(|cause| format!(" ({cause})")).unwrap_or_default())
    })
}

fn stays_on_this_machine(driver: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    match driver.get_hostaddrs() {
        [] => driver.get_hosts().iter().all(is_local),
        addresses => addresses.iter().all(IpAddr::is_loopback),
    }
}

impl Parameters {
    pub(crate) fn read(text: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self, String> {
        let (url, pairs) = split(text.trim()).ok_or(USAGE)?;
        let (own, mut others): (Vec<_>, Vec<_>) =
            pairs.into_iter().partition(|(key, _)| PROTECTION.iter().any(|(name, _)| name == key));
        let defaults = PROTECTION.iter().filter_map(|(name, its)| Some((name.to_string(), variable(its)?)));
        let mut own = BTreeMap::from_iter(defaults.chain(own));
        let mut take = |name: &str| own.remove(name).filter(|value| !value.is_empty());

        let given = for_the_driver(url, &others)?;
        for (name, its, is_given) in [
            ("host", "PGHOST", !given.get_hosts().is_empty()),
            ("port", "PGPORT", !given.get_ports().is_empty()),
            ("user", "PGUSER", given.get_user().is_some()),
            ("password", "PGPASSWORD", given.get_password().is_some()),
            ("dbname", "PGDATABASE", given.get_dbname().is_some()),
        ] {
            others.extend(variable(its).filter(|_| !is_given).map(|value| (name.into(), value)));
        }
        others.extend(take("channel_binding").map(|value| ("channel_binding".into(), value)));
        let mut driver = for_the_driver(url, &others)?;

        if take("gssencmode").is_some_and(|mode| mode != "disable" && mode != "prefer") {
            return Err("GSSAPI encryption is not supported; give gssencmode=disable, and use TLS".into());
        }
        if take("sslcrl").is_some() {
            return Err("certificate revocation lists are not supported; remove sslcrl, or unset PGSSLCRL".into());
        }
        let root_certificates = take("sslrootcert");
        let trusts_system = root_certificates.as_deref() == Some("system");
        let mode = take("sslmode").or(take("requiressl").filter(|is_on| is_on == "1").map(|_| "require".into()));
        driver.ssl_mode(match mode.as_deref() {
            None | Some("verify-full") if trusts_system => SslMode::Require,
            Some(mode) if trusts_system => {
                return Err(format!("sslrootcert=system needs sslmode=verify-full, not {mode}"));
            }
            // The certificate and host name are always verified, so libpq's three strict modes are one.
            Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
            Some("prefer" | "allow") => SslMode::Prefer,
            Some("disable") => SslMode::Disable,
            Some(_) => {
                return Err("sslmode is one of disable, allow, prefer, require, verify-ca and verify-full".into());
            }
            None if stays_on_this_machine(&driver) => SslMode::Prefer,
            // libpq would fall back to plain text here, which would expose every tenant's documents.
            None => SslMode::Require,
        });
        let root_certificates = root_certificates.filter(|_| !trusts_system);
        Ok(Self { driver, root_certificates, certificate: take("sslcert"), key: take("sslkey") })
    }
}
