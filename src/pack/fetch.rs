//! Takes the guidance out of a source, and only that. [SHARE-5]

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::git::{self, Blob, Scratch};
use crate::os;
use crate::project::packs::{MAX_FILES, is_guidance, is_leftover, rule_at};
use crate::project::team::file::PackSource;
use crate::project::team::folder::DOCS;
use crate::project::team::lock::{Locked, digest};
use crate::repo::checkout::relative_to;
use crate::repo::git_dir::{checkout_of, searched_from};
use crate::repo::tree::Tree;
use crate::repo::walk::walk;
use crate::rules::finder::FOLDER;
use crate::rules::formats::{Dialect, packages_of};
use crate::rules::globs;
use crate::rules::imports::{at_words, kiro_files};
use crate::rules::matcher::Matcher;
use crate::rules::reader::MAX_RULE_BYTES;
use crate::text::hidden::first_hidden;
use crate::text::markdown::{Mention, linked_file, mentions};
use crate::text::paths::{below, climbs, down_to, file_name, is_absolute, join, normalise, parent};

const MAX_TOTAL_BYTES: usize = 64 << 20;
const IGNORED: &str = "git ignores";

pub(crate) struct Fetched {
    pub locked: Locked,
    /// The files' texts, with `\n` line ends.
    pub texts: BTreeMap<String, String>,
    /// The scripts of skills that can be run.
    pub executables: BTreeSet<String>,
    /// The globs of `include` that match no file of the source.
    pub dead_includes: Vec<String>,
    /// What was left out, and why.
    pub skipped: BTreeMap<String, &'static str>,
}

/// The folder that a source on this disk stands for.
pub(crate) fn local_folder(home: &Path, source: &PackSource) -> Option<PathBuf> {
    let top = source.git.as_ref().map_or(Some(home.into()), |url| git::on_this_disk(home, url))?;
    let top = os::resolve_links(&top);
    let top = top.parent().filter(|_| source.git.is_some() && top.ends_with(".git")).unwrap_or(&top);
    Some(os::resolve_links(&top.join(source.path.as_deref().unwrap_or_default().replace('\\', "/"))))
}

/// Refuses a source that holds the repository or the home folder. The project file names the source, and must not be
/// able to gather the person's own rule files. [SHARE-5]
fn refuse_if_too_wide(home: &Path, source: &PackSource) -> Result<(), String> {
    let Some(folder) = local_folder(home, source) else { return Ok(()) };
    let own_home = std::env::home_dir().map(|own| os::resolve_links(&own));
    let held = match own_home {
        Some(own) if own.starts_with(&folder) => "your home folder",
        _ if home.starts_with(&folder) => "this repository",
        _ => return Ok(()),
    };
    Err(format!("its source {} holds {held}; give the folder that has only the guidance", folder.display()))
}

pub(crate) fn fetch(home: &Path, scratch: &os::ScratchFolder, source: &PackSource) -> Result<Fetched, String> {
    refuse_if_too_wide(home, source)?;
    let folder = source.path.as_deref().unwrap_or_default().replace('\\', "/");
    let Some(url) = &source.git else {
        let top = os::canonical(home.join(&folder))
            .map_err(|error| format!("{folder}: {error}; give a folder, or a git URL"))?;
        let (blobs, ignored) = local_files(&top)?;
        return choose(source, None, blobs, &ignored, &|blob| {
            os::read_bytes(&top.join(&blob.path), MAX_RULE_BYTES).map_err(|it| it.to_string())
        });
    };
    let reference = source.reference.as_deref().unwrap_or("HEAD");
    git::check_source(url).and(git::check_ref(reference))?;
    if is_absolute(&folder) || climbs(&folder) {
        return Err(format!("the path `{folder}` leaves the source; give a folder from its top"));
    }
    // Git's own words would speak of access rights.
    let explained = |reason| match git::on_this_disk(home, url).filter(|path| !path.exists()) {
        Some(_) => format!("there is no folder {url}; give a folder, or a git URL"),
        None => reason,
    };
    let (scratch, commit) = Scratch::fetched(scratch, &git::locate(home, url), reference).map_err(explained)?;
    let folder = normalise(&folder);
    let inside =
        |blob: Blob| Some(Blob { path: below(&blob.path, &folder).filter(|rest| !rest.is_empty())?.into(), ..blob });
    let blobs = scratch.blobs(&commit)?.into_iter().filter_map(inside).collect();
    let contents = scratch.contents();
    choose(source, Some(commit), blobs, &[], &|blob| {
        contents.bytes(&blob.id).map_err(|_| format!("git can't read {}", blob.path))
    })
}

/// Paths that git ignores, each with whether it is a folder.
type IgnoredPaths = Vec<(String, bool)>;

/// Lists the files of a plain folder, and what git ignores in it. The folder itself may be ignored, as an installed
/// package is, since the user named it.
fn local_files(folder: &Path) -> Result<(Vec<Blob>, IgnoredPaths), String> {
    let highest_ignore_file = || searched_from(folder).filter(|above| above.join(".gitignore").is_file()).last();
    let top = checkout_of(folder).or_else(highest_ignore_file).unwrap_or(folder);
    let start = relative_to(top, folder).ok_or("its path is not text; rename the folder")?;
    let (tree, mut blobs, mut ignored) = (Tree::at(top), Vec::new(), Vec::new());
    let mut visit = tree.visit();
    let cut = walk(&mut visit, &start, |walked| {
        let path = below(&walked.path(), &start).unwrap_or_default().to_owned();
        if walked.is_ignored() {
            ignored.push((path, walked.is_folder));
        } else if let Some(metadata) = walked.entry.metadata().ok().filter(|_| !walked.is_folder) {
            blobs.push(Blob {
                path,
                id: String::new(),
                bytes: metadata.len(),
                is_link: metadata.is_symlink(),
                is_executable: os::is_executable(&metadata),
            });
        }
    });
    cut.iter().chain(&visit.unusable).next().map_or(Ok((blobs, ignored)), |problem| Err(problem.to_string()))
}

fn choose(
    source: &PackSource,
    commit: Option<String>,
    blobs: Vec<Blob>,
    ignored: &[(String, bool)],
    read: &dyn Fn(&Blob) -> Result<Vec<u8>, String>,
) -> Result<Fetched, String> {
    let by_path = BTreeMap::from_iter(blobs.iter().map(|blob| (blob.path.as_str(), blob)));
    let include = globs::or_all(&source.include.clone().into(), "").map_err(|reason| format!("include: {reason}"))?;
    let spellings = by_path.keys().flat_map(|path| [Some(*path), below(path, DOCS)]).flatten().map(String::from);
    let dead = Matcher::of_sound([(0, &include)]).unmatched(spellings).into_iter().map(|(_, glob)| glob);
    let (dead_includes, include) = (dead.collect(), Matcher::of_sound([(0, &include)]));
    let is_included =
        |path: &str| [Some(path), below(path, DOCS)].iter().flatten().any(|it| !include.matches(it).is_empty());
    let is_skill =
        |path: &&str| is_included(path) && rule_at(path).is_some_and(|(format, _)| format.dialect == Dialect::Skill);
    let skills = BTreeSet::from_iter(by_path.keys().copied().filter(is_skill).map(parent));
    let is_in_skill = |path: &str| down_to(parent(path)).any(|folder| skills.contains(folder));
    let is_wanted = |blob: &&Blob| {
        let is_linked_folder = blob.is_link && (packages_of(&blob.path, true).next().is_some() || blob.path == FOLDER);

        (is_guidance(&blob.path, &skills) || is_linked_folder) && (is_included(&blob.path) || is_in_skill(&blob.path))
    };
    // Each file is paired with its rule format, which decides how its imports are read.
    let mut wanted =
        Vec::from_iter(by_path.values().copied().filter(is_wanted).map(|blob| (blob, rule_at(&blob.path))));
    let (mut texts, mut skipped, mut folded, mut total) = (BTreeMap::new(), BTreeMap::new(), HashSet::new(), 0);
    for (path, is_folder) in ignored {
        let holds_guidance = *is_folder && (packages_of(path, true).next().is_some() || below(DOCS, path).is_some());
        if holds_guidance || (is_guidance(path, &skills) && is_included(path)) {
            skipped.insert(path.clone(), IGNORED);
        }
    }
    while let Some((blob, rule)) = wanted.pop() {
        let refuse = |reason: &str| Err(format!("{0}: {reason}, or leave it out with --include '!{0}'", blob.path));
        if texts.contains_key(&blob.path) {
            continue;
        } else if blob.is_link {
            return refuse("it is a symlink; make it a file in the source");
        } else if !is_portable(&blob.path) || !folded.insert(blob.path.to_lowercase()) {
            return refuse("not every system can hold that name; rename it in the source");
        }
        let text = match blob.bytes {
            0..=MAX_RULE_BYTES => {
                os::decode(&read(blob)?).map_err(|_| "it is not text; save it as UTF-8 in the source".to_owned())
            }
            _ => Err(format!("it has more than {MAX_RULE_BYTES} bytes; split it in the source")),
        };
        let text = match text {
            Ok(text) => text.replace("\r\n", "\n").replace('\r', "\n"),
            Err(reason) if rule.is_some() || blob.path.contains(".md") => return refuse(&reason),
            Err(_) => {
                skipped.insert(blob.path.clone(), "is not text");
                continue;
            }
        };
        if let Some((line, c)) = first_hidden(&text) {
            return refuse(&format!(
                "line {line} holds the hidden character U+{:04X}; delete it in the source",
                u32::from(c)
            ));
        }
        let (references, start) = match rule.map(|(format, package)| (format.dialect, package)) {
            Some((Dialect::Importing, _)) => (at_words(&text), parent(&blob.path)),
            Some((Dialect::Kiro, package)) => (kiro_files(&text), package),
            _ => (Vec::new(), ""),
        };
        let paths = Vec::from_iter(references.iter().map(|reference| normalise(&join(start, &reference.path()))));
        let is_ignored = |path: &&String| ignored.iter().any(|(ignored, _)| below(path, ignored).is_some());
        skipped.extend(paths.iter().filter(is_ignored).map(|path| (path.clone(), IGNORED)));
        let imported = paths.iter().filter_map(|path| by_path.get(path.as_str()));
        let imported = imported.filter(|blob| !file_name(&blob.path).starts_with(".git"));
        wanted.extend(imported.map(|blob| {
            (*blob, rule.filter(|(format, _)| format.dialect == Dialect::Importing).or(rule_at(&blob.path)))
        }));
        for path in rule.into_iter().flat_map(|(_, package)| linked_files(&text, parent(&blob.path), package)) {
            match by_path.get(path.as_str()) {
                // It is a rule of its own, which `include` takes or leaves.
                Some(linked) if rule_at(&path).is_some() || is_wanted(linked) => {}
                Some(linked) if is_plain_text(linked, read) => wanted.push((linked, None)),
                Some(_) => drop(skipped.insert(path, "a rule links to, and which is not plain text")),
                None if by_path
                    .range(&*format!("{path}/")..)
                    .next()
                    .is_some_and(|(next, _)| below(next, &path).is_some()) => {}
                None => drop(skipped.insert(path, "a rule links to, and which is not in the pack")),
            }
        }
        total += text.len();
        texts.insert(blob.path.clone(), text);
        if texts.len() > MAX_FILES || total > MAX_TOTAL_BYTES {
            return Err(format!(
                "it has more than {MAX_FILES} files or {MAX_TOTAL_BYTES} bytes of guidance; take a part with --path or --include"
            ));
        }
    }
    if let Some(path) = skipped.keys().next().filter(|_| texts.is_empty()) {
        return Err(format!("it holds no guidance but {path}, which {}", skipped[path]));
    } else if texts.is_empty() {
        return Err(format!("it holds no rule files, skills, guardrails or {DOCS}; check --path and --include"));
    }
    let files = texts.iter().map(|(path, text)| (path.clone(), digest(text))).collect();
    let executables =
        texts.keys().filter(|path| by_path[path.as_str()].is_executable && is_in_skill(path)).cloned().collect();
    Ok(Fetched { locked: Locked { source: source.clone(), commit, files }, texts, executables, dead_includes, skipped })
}

/// The files that a rule's links name. A path starts at the rule's folder; Cursor's, and one with a slash first, at its package.
fn linked_files(text: &str, folder: &str, package: &str) -> Vec<String> {
    let path = |(_, mention)| {
        let Mention::Link(target) = mention else { return None };
        let start = if target.starts_with("mdc:") || target.starts_with('/') { package } else { folder };
        Some(normalise(&join(start, linked_file(&target)?.trim_start_matches('/'))))
    };
    mentions(text).into_iter().filter_map(path).collect()
}

/// Whether a file that is only linked to can be copied with no refusal. A hidden file may hold a secret.
fn is_plain_text(blob: &Blob, read: &dyn Fn(&Blob) -> Result<Vec<u8>, String>) -> bool {
    let is_sound = !blob.is_link
        && blob.bytes <= MAX_RULE_BYTES
        && is_portable(&blob.path)
        && !file_name(&blob.path).starts_with('.');
    is_sound
        && !is_leftover(&blob.path)
        && read(blob).ok().and_then(|bytes| os::decode(&bytes).ok()).is_some_and(|text| first_hidden(&text).is_none())
}

/// Whether a path is safe to write on every system. A git tree may hold any name, `..` and `.git` among them.
fn is_portable(path: &str) -> bool {
    let is_plain = |name: &str| {
        !name.is_empty()
            && !name.ends_with(['.', ' '])
            && !name.eq_ignore_ascii_case(".git")
            && !name.eq_ignore_ascii_case("git~1")
    };
    path.split('/').all(is_plain)
        && !path.contains(|c: char| c.is_control() || "\\:*?\"<>|\u{fffd}".contains(c))
        && first_hidden(path).is_none()
}
