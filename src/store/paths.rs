//! The rules for paths that a project stores. They are advice to the agent: the server itself
//! writes no project file but the probe.

use crate::root::Root;
use crate::text::paths::{climbs, is_absolute, is_below};

const SYSTEM_FOLDERS: [&str; 17] = [
    "/etc",
    "/bin",
    "/sbin",
    "/usr/bin",
    "/usr/sbin",
    "/boot",
    "/dev",
    "/proc",
    "/sys",
    "/root",
    "/var/log",
    "/var/run",
    "/var/lib",
    "c:/windows",
    "c:/system32",
    "c:/program files",
    "c:/program files (x86)",
];

fn is_system(path: &str) -> bool {
    let Ok(root) = Root::parse(path) else { return is_absolute(path) };
    let path = if root.as_str().starts_with('/') {
        root.as_str().into()
    } else {
        root.as_str().replace('\\', "/").to_lowercase()
    };
    SYSTEM_FOLDERS.iter().any(|folder| is_below(&path, folder))
        || ((is_below(&path, "/home") || is_below(&path, "/Users")) && path.split('/').any(|part| part == ".ssh"))
}

/// Checks the conditions that every stored path must meet.
pub(crate) fn check(path: &str) -> Result<(), &'static str> {
    if path.trim().is_empty() {
        Err("it is blank")
    } else if path.len() > crate::root::MAX_PATH_BYTES {
        Err("it has more than 4096 bytes")
    } else if path.contains(char::is_control) {
        Err("it holds a control character")
    } else if climbs(path) {
        Err("it holds `..`")
    } else if is_system(path) {
        Err("it is in a system folder")
    } else {
        Ok(())
    }
}

/// Whether `allowed` lets the agent write there. Temporary folders need no entry.
pub(crate) fn may_write(path: &str, allowed: &[String]) -> bool {
    let path = path.replace('\\', "/");
    let path = path.trim_start_matches("./");
    let is_temporary = path.split('/').rev().skip(1).any(|part| matches!(part, "tmp" | "temp" | ".cache"));
    check(path).is_ok()
        && (is_temporary
            || allowed.iter().any(|entry| entry == path || (entry.ends_with('/') && is_below(path, entry))))
}
