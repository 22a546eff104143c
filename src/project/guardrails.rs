//! Finds the guardrails of a `.mcp-guide`: its own, its packs', and the starter sets that it names. [GUARD-1]

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::SystemTime;

use super::team::file::ProjectFile;
use super::team::folder::{CONFIG, PACKS, Team};
use crate::guardrails::format::{GuardrailFile, MAX_BYTES, Placement};
use crate::guardrails::guardrail::Guardrail;
use crate::guardrails::starters::starters_of;
use crate::os;
use crate::repo::blobs::Blobs;
use crate::repo::file_text::FileText;
use crate::repo::tree::Visit;
use crate::rules::finder::FOLDER;
use crate::rules::globs;
use crate::text::paths::{below, down_to, file_name, join};
use crate::text::yaml::reading::FileFault;

pub(crate) const GUARDRAILS: &str = ".mcp-guide/guardrails";
/// In one folder.
const MAX_GUARDRAILS: usize = 1_000;
const MAX_ID_BYTES: usize = 80;

/// One guardrail's file, which has yet to be parsed.
#[derive(Clone)]
pub(crate) struct GuardrailSource {
    pub placement: Placement,
    /// From the top. For a starter, the project file.
    pub file: String,
    pub text: Result<String, String>,
    /// It is the repository's own, and not a pack's or a starter.
    pub is_own: bool,
    /// The entry of `disable` that names it.
    pub disabled_by: Option<String>,
}

/// Each entry of a folder, by its name, with its text.
type FolderTexts = Vec<(String, Result<String, String>)>;

impl GuardrailSource {
    pub(crate) fn parse(&self) -> Result<GuardrailFile, FileFault> {
        GuardrailFile::parse(self.text.as_ref().map_err(|reason| (1, reason.clone()))?, &self.placement)
    }

    pub(crate) fn guardrail(&self) -> Result<Rc<Guardrail>, FileFault> {
        self.parse().map(|file| file.guardrail.into())
    }
}

/// Editors and people leave these beside guardrails.
fn is_bystander(name: &str) -> bool {
    let name = name.to_lowercase();
    name.starts_with(['.', '#'])
        || ["~", ".md", ".bak", ".orig", ".swp", ".tmp", "thumbs.db", "desktop.ini"].iter().any(|it| name.ends_with(it))
}

fn id_of(name: &str) -> Result<&str, String> {
    let (id, ending) = name.rsplit_once('.').unwrap_or((name, ""));
    if !["yaml", "yml"].contains(&&*ending.to_lowercase()) {
        Err(format!("it is not read by that name; each guardrail is one file {GUARDRAILS}/ID.yaml"))
    } else if id.len() > MAX_ID_BYTES || !id.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
        Err(format!("its name can't be an id; use up to {MAX_ID_BYTES} letters, digits, `-`, `_` or `.`"))
    } else {
        Ok(id)
    }
}

/// `packs` are each pack's name and folder.
fn gather(
    home: &str,
    project: &ProjectFile,
    packs: &[(String, String)],
    mut list: impl FnMut(&str) -> FolderTexts,
) -> Vec<GuardrailSource> {
    let mut found = Vec::<GuardrailSource>::new();
    let mut add = |id: String, from: &str, file: String, text: Result<String, String>, is_own: bool| {
        let paths = below(&file, home).filter(|file| *file != CONFIG).into_iter().flat_map(down_to);
        let disabled_by =
            down_to(&id).chain(paths).find(|name| project.disable.iter().any(|entry| entry == name)).map(String::from);
        let is_repeated = found.last().is_some_and(|last| last.placement.id == id);
        let text = if is_repeated { Err(format!("another file has the id `{id}`; remove one of them")) } else { text };
        let scope = id.split_once('/').filter(|_| from != home).and_then(|(pack, _)| project.scopes.get(pack));
        let scope = scope.into_iter().flatten().map(|glob| globs::under(home, glob)).collect();
        let placement = Placement { id, home: home.into(), rules_from: from.into(), scope };
        found.push(GuardrailSource { placement, file, text, is_own, disabled_by });
    };
    for (pack, from) in [("", home)].into_iter().chain(packs.iter().map(|(name, folder)| (&**name, &**folder))) {
        let folder = join(from, GUARDRAILS);
        let mut entries = list(&folder);
        entries.sort();
        for (number, (name, text)) in entries.into_iter().enumerate().take(MAX_GUARDRAILS + 1) {
            let too_many = || format!("its folder has more than {MAX_GUARDRAILS} guardrails; join some");
            let id = id_of(&name).and_then(|id| if number < MAX_GUARDRAILS { Ok(id) } else { Err(too_many()) });
            add(join(pack, id.as_ref().unwrap_or(&&*name)), from, join(&folder, &name), id.and(text), pack.is_empty());
        }
    }
    for set in &project.starters {
        for (name, text) in starters_of(set) {
            add(join(set, name), home, join(home, CONFIG), Ok(text.into()), false);
        }
    }
    found
}

fn texts_on_disk(visit: &mut Visit<'_>, folder: &str) -> FolderTexts {
    let listed = match visit.admit_own(folder) {
        Ok(place) => visit.list(&place).map_err(|error| format!("it can't be listed: {error}; make it a folder")),
        Err(barred) if visit.has_entry(folder) => Err(format!("it {}", barred.reason())),
        Err(_) => return Vec::new(),
    };
    let read = |name: String| {
        let place = visit.admit_own(&join(folder, &name)).map_err(|barred| format!("it {}", barred.reason()));
        (name, place.and_then(|place| visit.read(&place, MAX_BYTES).map_err(|error| error.to_string())))
    };
    match listed {
        Ok(entries) => entries
            .map(|(name, _)| name)
            .filter(|name| !is_bystander(name))
            .take(MAX_GUARDRAILS + 1)
            .map(read)
            .collect(),
        Err(reason) => vec![("all.yaml".into(), Err(reason.replacen("it", "its folder", 1)))],
    }
}

impl Team {
    pub(crate) fn guardrails(&self) -> Vec<GuardrailSource> {
        let mut visit = self.tree.visit();
        gather(&self.home, &self.file, &self.packs, |folder| texts_on_disk(&mut visit, folder))
    }

    /// When its own file or the project file was last written.
    pub(crate) fn time_of(&self, source: &GuardrailSource) -> Option<SystemTime> {
        let time = |file: &String| self.tree.top.join(file).symlink_metadata().ok().map(|it| os::changed(&it));
        time(&source.file).max(time(&self.path(CONFIG)))
    }
}

/// The folders, from the top down to this one, that hold a `.mcp-guide`. The guardrails of each apply
/// below it, so a new folder of that name switches none off.
pub(crate) fn homes_above(visit: &mut Visit<'_>, folder: &str) -> Vec<String> {
    let mut homes = Vec::new();
    for above in down_to(folder) {
        // A `.mcp-guide` within another is a pack's.
        if file_name(above) == FOLDER || visit.resolve(above).is_err() {
            break;
        }
        if visit.has_entry(&join(above, FOLDER)) && (above.is_empty() || !visit.is_ignored(above, true)) {
            homes.push(above.into());
        }
    }
    homes
}

/// The folder that holds the `.mcp-guide` in which a file lies.
pub(crate) fn home_of_own_file(path: &str) -> Option<&str> {
    down_to(path).find(|folder| below(path, &join(folder, FOLDER)).is_some())
}

/// Those of a commit, given its files with their ids; and the project files that can't be read.
pub(crate) fn guardrails_in_commit(
    files: &BTreeMap<String, String>,
    blobs: &Blobs,
) -> (Vec<GuardrailSource>, Vec<(String, FileFault)>) {
    let text = |id: &str| match blobs.text(id) {
        FileText::Text(text) => Ok(text.to_string()),
        FileText::Unread(reason) => Err(reason.to_string()),
        FileText::Missing | FileText::Binary(_) => Err("it is not text; save it as UTF-8".into()),
    };
    let list = |folder: &str| {
        let inside = files.range(format!("{folder}/")..).map_while(|(path, id)| Some((below(path, folder)?, id)));
        inside
            .filter(|(name, _)| !is_bystander(name) && !name.contains('/'))
            .map(|(name, id)| (name.into(), text(id)))
            .collect()
    };
    let (mut found, mut faults) = (Vec::new(), Vec::new());
    for home in std::collections::BTreeSet::from_iter(
        files.keys().filter(|path| path.contains(FOLDER)).filter_map(|path| home_of_own_file(path)),
    ) {
        let file = join(home, CONFIG);
        let read = |id: &String| text(id).map_err(|reason| (1, reason)).and_then(ProjectFile::parse);
        let project = files.get(&file).map_or_else(|| Ok(ProjectFile::default()), read).unwrap_or_else(|fault| {
            faults.push((file, fault));
            ProjectFile::default()
        });
        let packs =
            Vec::from_iter(project.packs.iter().map(|(name, _)| (name.clone(), join(home, &join(PACKS, name)))));
        found.extend(gather(home, &project, &packs, list));
    }
    (found, faults)
}
