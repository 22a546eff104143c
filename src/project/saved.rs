//! A project's document rules, kept on disk so that a hook need not parse the settings or the docroot.
//!
//! The file is a cache: a line of JSON, and then the rendered texts. It holds while every file and folder
//! that it was made from has the stamp that it had.

use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::documents::{DocumentRules, TextSource};
use super::failure::Failure;
use super::open::{Project, Settings};
use crate::content::source::profiles;
use crate::os::{self, Evidence, SealedEvidence};
use crate::root::sha256_hex;
use crate::rules::select::{Candidate, Candidates};
use crate::text::problem::Problem;

/// In the cache folder.
pub(crate) const FOLDER: &str = "rules";
const MAX_HEAD_BYTES: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
struct Head {
    evidence: SealedEvidence,
    /// Each with the place of its text, after this line.
    candidates: Vec<(Candidate, Range<u64>)>,
    problems: Vec<Problem>,
    trouble: Option<String>,
    never_holds: bool,
}

fn load(path: &Path) -> Option<DocumentRules> {
    let (mut file, mut line) = (BufReader::new(os::open_regular(path).ok()?), Vec::new());
    let start = file.by_ref().take(MAX_HEAD_BYTES).read_until(b'\n', &mut line).ok()? as u64;
    let Head { candidates, problems, trouble, never_holds, .. } =
        serde_json::from_slice(&line).ok().filter(|head: &Head| head.evidence.holds())?;
    let file = Arc::new(file.into_inner());
    let in_file = |range: Range<u64>| start.saturating_add(range.start)..start.saturating_add(range.end);
    let (list, texts) =
        candidates.into_iter().map(|(it, range)| (it, TextSource::Saved(file.clone(), in_file(range)))).unzip();
    Some(DocumentRules { candidates: Candidates::new(list), texts, problems, trouble, never_holds, made_from: None })
}

impl Project<'_> {
    pub(crate) fn find_document_rules(&self) -> Result<DocumentRules, Failure> {
        let (Settings { layers, own_entry, .. }, mut fronts) =
            (self.settings()?, os::lock(&self.tenant.shelves.fronts));
        let is_start_teams = layers.as_ref().is_some_and(|layers| layers.decided.has("project_flags", "start-content"));
        let (found, made_from) = self.make(|scene, entry| {
            DocumentRules::find(
                scene,
                entry,
                own_entry,
                is_start_teams,
                &self.lead,
                layers.as_ref().map(|it| &it.team),
                &mut fronts,
            )
        })?;
        fronts.save();
        let problems = layers.iter().flat_map(|layers| &layers.problems).map(ToString::to_string);
        let trouble = problems.chain(found.trouble.clone()).reduce(|all, next| format!("{all}. {next}"));
        Ok(DocumentRules { made_from: Some(made_from), trouble, ..found })
    }

    /// Whatever is not a file and decides the rules is in the name, the build too, which stands for the format.
    fn saved_file(&self, config_folder: &Path) -> PathBuf {
        let naming = (self.naming.prompt_name, self.naming.tool_prefix);
        let key = format!(
            "{:?}",
            (env!("SOURCE_DIGEST"), self.site.root.as_str(), &self.lead, &self.tenant.docroots, naming)
        );
        config_folder.join(super::tenant::CACHE_FOLDER).join(FOLDER).join(&sha256_hex(key.as_bytes())[..32])
    }

    pub(crate) fn saved_or_new(&self) -> Result<DocumentRules, Failure> {
        let Some(config_folder) = &self.tenant.folder else { return self.find_document_rules() };
        let file = self.saved_file(config_folder);
        if let Some(saved) = load(&file) {
            return Ok(saved);
        }
        // Stamps are taken before the files are read. A `.git` file says whose worktree this is.
        let mut evidence = Evidence::default();
        let stores = ["config.yaml", "documents.db", "documents.db-wal"].map(|name| config_folder.join(name));
        let folders = self.site.up_to_top().iter();
        let marks = folders.flat_map(|folder| [".mcp-guide", ".git"].map(|name| folder.join(name)));
        for path in stores.into_iter().chain(marks.filter(|path| !(path.ends_with(".git") && path.is_dir()))) {
            let _ = evidence.note_followed(&path);
        }
        let (found, settings) = (self.find_document_rules()?, self.settings()?);
        let (rendered, of_texts) =
            self.recording(|scene| Vec::from_iter(found.texts.iter().map(|text| text.render(scene))))?;
        let (_, of_profile) = settings.own_library.recording(|library| profiles::find(library, profiles::DEFAULT));
        let of_layers = settings.layers.as_ref().map(|layers| &layers.evidence);
        for part in
            [&of_texts, &of_profile].into_iter().chain(of_layers).chain(found.made_from.as_ref().map(|it| &it.evidence))
        {
            evidence.absorb(part);
        }
        // A store that was busy may answer the next time, with no change to any stamp.
        let is_whole = found.problems.iter().all(|problem| !problem.path.starts_with("the stored documents"));
        if let Some(evidence) = evidence.sealed().filter(|_| is_whole) {
            save(&file, evidence, &found, rendered);
        }
        Ok(found)
    }
}

/// If it fails, the next hook makes the rules again.
fn save(file: &Path, evidence: SealedEvidence, found: &DocumentRules, rendered: Vec<Option<String>>) {
    let (mut candidates, mut texts) = (Vec::new(), String::new());
    for (candidate, text) in found.candidates.list.iter().zip(rendered) {
        let start = texts.len() as u64;
        texts.extend(text);
        candidates.push((candidate.clone(), start..texts.len() as u64));
    }
    let (problems, trouble) = (found.problems.clone(), found.trouble.clone());
    if let Ok(head) =
        serde_json::to_string(&Head { evidence, candidates, problems, trouble, never_holds: found.never_holds })
    {
        let _ = os::replace_cache(file, format!("{head}\n{texts}").as_bytes());
    }
}
