//! Finds `.mcp-guide/`, and reads its project file. [SHARE-1]

use std::path::Path;
use std::sync::Arc;

use super::file::{self, ProjectFile};
use super::lock::{self, Lock};
use crate::os::{self, Evidence};
use crate::repo::tree::{Barred, Tree, Visit};
use crate::root::sha256_hex;
use crate::rules::finder::FOLDER;
use crate::text::paths::{below, down_to, join};
use crate::text::problem::{Problem, ProblemKind};
use crate::text::yaml::reading::FileFault;

pub(crate) const CONFIG: &str = ".mcp-guide/config.yaml";
pub(crate) const DOCS: &str = ".mcp-guide/docs";
pub(crate) const PACKS: &str = ".mcp-guide/packs";
pub(crate) const LOCK: &str = ".mcp-guide/packs.lock";

/// Paths are from the top.
#[derive(Debug)]
pub(crate) struct Team {
    pub tree: Arc<Tree>,
    /// The folder that holds `.mcp-guide`.
    pub home: String,
    /// Empty if there is none, or it can't be read.
    pub file: ProjectFile,
    /// Each pack that is there, with its resolved folder.
    pub packs: Vec<(String, String)>,
    pub problems: Vec<Problem>,
}

/// Where a pack is kept while a command replaces it. As long as that is there, it is the pack.
pub(crate) fn set_aside(name: &str) -> String {
    format!("{PACKS}/.{name}.old")
}

/// `None` if there is no such file.
fn read(visit: &mut Visit<'_>, path: &str, limit: u64) -> Option<Result<String, FileFault>> {
    let place =
        visit.has_entry(path).then(|| visit.admit_own(path))?.map_err(|barred| format!("it {}", barred.reason()));
    Some(
        place
            .and_then(|place| visit.read(&place, limit).map_err(|error| error.to_string()))
            .map_err(|reason| (1, reason)),
    )
}

impl Team {
    /// The nearest, from a folder up. The evidence also covers that there is none.
    /// With a `last_good` folder, a project file that breaks is replaced by its last copy that could be read.
    pub(crate) fn find(tree: &Arc<Tree>, from: &str, last_good: Option<&Path>) -> (Option<Self>, Evidence) {
        let mut visit = tree.visit();
        let folders = Vec::from_iter(down_to(from));
        let Some(home) = folders.into_iter().rfind(|folder| visit.has_entry(&join(folder, FOLDER))) else {
            return (None, visit.evidence);
        };
        let mut team = Self {
            tree: tree.clone(),
            home: home.into(),
            file: ProjectFile::default(),
            packs: Vec::new(),
            problems: Vec::new(),
        };
        if let Err(barred) = visit.admit_own(&team.path(FOLDER)) {
            team.problems.push(barred.problem(&team.shown(FOLDER)));
            return (Some(team), visit.evidence);
        }
        let name = || sha256_hex(tree.top.join(home).as_os_str().as_encoded_bytes());
        let copy = last_good.map(|folder| folder.join(&name()[..32]));
        let kept = || os::read_text(copy.as_ref()?, file::MAX_BYTES).ok();
        match read(&mut visit, &team.path(CONFIG), file::MAX_BYTES).map(|text| ProjectFile::parse(text?)) {
            Some(Ok(file)) => {
                if let Some(copy) = copy.as_ref().filter(|_| kept().as_ref() != Some(&file.text)) {
                    // Without the copy, a broken file is still named.
                    let _ = os::replace_cache(copy, file.text.as_bytes());
                }
                team.file = file;
            }
            Some(Err((line, mut reason))) => {
                if let Some(file) = kept().and_then(|text| ProjectFile::parse(text).ok()) {
                    team.file = file;
                    team.file.faults.clear();
                    reason += ". Until then its last good version is used";
                }
                team.problems.push(team.problem(CONFIG, &(line, reason)));
            }
            None => {}
        }
        team.problems.extend(Vec::from_iter(team.file.faults.iter().map(|fault| team.problem(CONFIG, fault))));
        for misnamed in ["config.yml", "Config.yaml", "config.yaml.txt"].map(|name| join(FOLDER, name)) {
            if !visit.has_entry(&team.path(CONFIG)) && visit.has_entry(&team.path(&misnamed)) {
                team.problems.push(
                    team.problem(&misnamed, &(1, "it is not read by that name; rename it to config.yaml".into())),
                );
            }
        }
        for name in Vec::from_iter(team.file.packs.iter().map(|(name, _)| name.clone())) {
            let kept = visit.admit_own(&team.path(&set_aside(&name)));
            match kept.or_else(|_| visit.admit_own(&team.path(&join(PACKS, &name)))) {
                Ok(place) if place.is_folder => team.packs.push((name, place.real)),
                Ok(_) | Err(Barred::Missing) => {
                    let reason = format!("the pack `{name}` is not in {PACKS}; run `mcp-guide pack update {name}`");
                    team.problems.push(team.problem(CONFIG, &(team.file.line_of(&["packs", &name]), reason)));
                }
                Err(barred) => team.problems.push(barred.problem(&team.shown(&join(PACKS, &name)))),
            }
        }
        (Some(team), visit.evidence)
    }

    /// A path from the home, as seen from the top.
    pub(crate) fn path(&self, path: &str) -> String {
        join(&self.home, path)
    }

    /// A path from the home, as the project's root sees it.
    pub(crate) fn shown(&self, path: &str) -> String {
        self.tree.shown(&self.path(path))
    }

    pub(crate) fn problem(&self, path: &str, (line, reason): &FileFault) -> Problem {
        Problem { line: Some(*line), ..Problem::new(ProblemKind::Unreadable, &self.shown(path), reason) }
    }

    /// A pack's `scope`, from the top; empty if it has none.
    pub(crate) fn scope_of(&self, pack: &str) -> Vec<String> {
        self.file
            .scopes
            .get(pack)
            .into_iter()
            .flatten()
            .map(|glob| crate::rules::globs::under(&self.home, glob))
            .collect()
    }

    /// The layers of documents, the topmost first.
    pub(crate) fn layers(&self) -> Vec<String> {
        [self.path(DOCS)].into_iter().chain(self.packs.iter().rev().map(|(_, folder)| join(folder, DOCS))).collect()
    }

    /// The file, from the top, that an entry of `disable` names among a pack's documents.
    pub(crate) fn disabled_document(&self, entry: &str) -> Option<String> {
        let (name, path) = below(entry, PACKS).unwrap_or(entry).split_once('/')?;
        let (_, folder) = self.packs.iter().find(|(pack, _)| pack == name)?;
        Some(join(&join(folder, DOCS), below(path, DOCS).unwrap_or(path)))
    }

    /// Empty if there is none.
    pub(crate) fn lock(&self) -> Result<Lock, Problem> {
        let text = read(&mut self.tree.visit(), &self.path(LOCK), lock::MAX_BYTES).unwrap_or(Ok(String::new()));
        text.and_then(|text| Lock::parse(&text)).map_err(|fault| self.problem(LOCK, &fault))
    }
}
