//! Files, accounts and processes. Calls that differ between systems are in `unix` and `windows`.

mod events;
mod evidence;
mod files;
mod names;
mod scratch;
mod stamp;
mod sync;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

pub(crate) use dunce::canonicalize as canonical;
pub(crate) use evidence::{Evidence, SealedEvidence, Watcher};
pub(crate) use files::{
    create_new, decode, is_executable, read_for_editing, read_text, replace_file, replace_private_file,
};
pub(crate) use files::{
    create_private_folder, lock_file, open_private, open_regular, read_bytes, read_lossy, rename, replace_cache,
    take_turn, when_free,
};
pub(crate) use names::{IGNORES_CASE, composed, is_on_the_network, native, stored_name};
pub(crate) use scratch::ScratchFolder;
pub(crate) use stamp::Stamp;
pub(crate) use sync::lock;
pub use system::create_private;
pub(crate) use system::{changed, is_held_open, is_stderr_a_file, keep_private, private_files};
pub(crate) use system::{default_config_home, is_running, stop_requested};

/// Panics if the system has no random numbers, as seeding a `HashMap` would.
fn random_bytes<const COUNT: usize>() -> [u8; COUNT] {
    let mut bytes = [0; COUNT];
    getrandom::fill(&mut bytes).expect("the system gives random numbers");
    bytes
}

/// 256 random bits, as 64 hex digits.
pub(crate) fn secret() -> String {
    random_bytes::<32>().iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(crate) fn random_number() -> u64 {
    u64::from_le_bytes(random_bytes())
}

pub(crate) fn unix_seconds(time: SystemTime) -> f64 {
    time.duration_since(UNIX_EPOCH).map_or(0.0, |since| since.as_secs_f64())
}

/// Expands `~`, `~user`, `$VAR` and `${VAR}` with this process's accounts and environment.
/// [PATH-2] [PATH-5]
pub(crate) fn expand(text: &str) -> Result<String, String> {
    let variables =
        |text| shellexpand::env(text).map_err(|error| format!("the variable {} is not set", error.var_name));
    let Some(rest) = text.strip_prefix('~') else { return Ok(variables(text)?.into_owned()) };
    let (user, rest) = rest.split_at(rest.find(['/', '\\']).unwrap_or(rest.len()));
    let home = if user.is_empty() { std::env::home_dir() } else { system::home_of(user) };
    let home = home.ok_or_else(|| format!("~{user} names no account with a home folder"))?;
    Ok(format!("{}{}", home.display(), variables(rest)?))
}

/// One of the server's own paths, expanded and made absolute. [PATH-5]
pub(crate) fn own_path(text: &str) -> Result<PathBuf, String> {
    std::path::absolute(expand(text)?).map_err(|error| error.to_string())
}

/// Resolves the symlinks in as much of the path as exists.
pub(crate) fn resolve_links(path: &Path) -> PathBuf {
    let resolved = path.ancestors().find_map(|part| Some((canonical(part).ok()?, path.strip_prefix(part).ok()?)));
    resolved.map_or_else(|| path.into(), |(real, rest)| real.components().chain(rest.components()).collect())
}

/// The authorities that this machine trusts.
pub(crate) fn system_certificates() -> Vec<rustls::pki_types::CertificateDer<'static>> {
    rustls_native_certs::load_native_certs().certs
}
