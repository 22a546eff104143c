//! The skill that drafts guardrails, as a file that a host finds by itself.

use std::path::Path;

use super::change::{Changes, inside};
use crate::hosts::facts::Facts;

pub(crate) const NAME: &str = "draft-guardrails";
const TEXT: &str = include_str!("../library/_skills/draft-guardrails/SKILL.md");

fn file_in(folder: &str) -> String {
    format!("{folder}/{NAME}/SKILL.md")
}

/// As few copies as these hosts need. One that the team has edited stays, and so does a folder that
/// a link leads out of the repository. Tells whether any host has it.
pub(crate) fn add(root: &Path, hosts: &[&Facts], changes: &mut Changes) -> Result<bool, String> {
    let (mut hosts, mut folders) = (hosts.to_vec(), Vec::new());
    hosts.sort_by_key(|host| host.skill_folders.len());
    for host in hosts {
        if !host.skill_folders.iter().any(|folder| folders.contains(folder)) {
            folders.extend(host.skill_folders.first());
        }
    }
    // One folder of skills is often a link to another.
    let files = folders.iter().filter_map(|folder| inside(root, &file_in(folder)).ok());
    let files = std::collections::BTreeSet::from_iter(files.map(|file| crate::os::resolve_links(&file)));
    for file in &files {
        changes.edit(file, |text| Ok(if text.is_empty() { TEXT.replace("\r\n", "\n") } else { text.into() }))?;
    }
    Ok(!files.is_empty())
}

/// Takes out the copies that no host in `staying` reads, unless they were edited.
pub(crate) fn remove(root: &Path, host: &Facts, staying: &[&Facts], changes: &mut Changes) -> Result<(), String> {
    let unused =
        host.skill_folders.iter().filter(|folder| !staying.iter().any(|other| other.skill_folders.contains(folder)));
    for file in unused.filter_map(|folder| inside(root, &file_in(folder)).ok()).filter(|file| file.is_file()) {
        changes.edit(&file, |text| Ok(if text == TEXT.replace("\r\n", "\n") { String::new() } else { text.into() }))?;
    }
    Ok(())
}
