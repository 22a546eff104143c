//! The one way to a repository's files, which are a stranger's. [RULE-1]
//!
//! A path is followed one name at a time, and each link is read, not followed by the system. So
//! nothing outside is ever touched, and what may be read is decided on the path that results.

use std::collections::HashMap;
use std::fs::{self, DirEntry};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::os::{self, Evidence, Stamp};

use super::excludes::Excludes;
use super::git_dir::GitDir;
use super::ignores::{self, IgnoreFile};
use super::index::IndexFile;
use crate::text::paths::{below, depth, down_to, join, parent};
use crate::text::problem::{Problem, ProblemKind};

/// Of a package; its own folders and imports may go as deep again. Each costs the system a walk from the top.
pub(crate) const MAX_DEPTH: usize = 64;
const MAX_LINKS: usize = 40;

/// Paths are from the top, with `/`.
#[derive(Debug)]
pub(crate) struct Tree {
    /// Without symlinks.
    pub top: PathBuf,
    /// The project's root, which may lie below the top.
    pub base: String,
    /// The root as its user spelt it. An absolute link may be spelt so too.
    spelling: PathBuf,
    ignore_files: Mutex<HashMap<String, (Stamp, Arc<IgnoreFile>)>>,
    /// By the top of each checkout. `None` in a pack's copy, which is the same for everyone.
    excludes: Option<Mutex<HashMap<String, Arc<Excludes>>>>,
}

/// Why a path is not read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Barred {
    Missing,
    Outside,
    InGit,
    Ignored,
    Circle,
    TooDeep,
    Unreadable(String),
}

impl Barred {
    pub(crate) fn problem(&self, path: &str) -> Problem {
        let kind = match self {
            Self::Outside | Self::InGit | Self::Ignored => ProblemKind::Outside,
            Self::TooDeep => ProblemKind::TooLarge,
            Self::Missing | Self::Circle | Self::Unreadable(_) => ProblemKind::Unreadable,
        };
        Problem::new(kind, path, format_args!("it {}", self.reason()))
    }

    pub(crate) fn reason(&self) -> String {
        match self {
            Self::Missing => "leads to nothing; correct the path".into(),
            Self::Outside => "leads outside the project's root; copy the file into the repository".into(),
            Self::InGit => "leads into .git".into(),
            Self::Ignored => "leads to what git ignores".into(),
            Self::Circle => "is a link in a circle; remove it".into(),
            Self::TooDeep => format!("is more than {MAX_DEPTH} folders deep; move it up"),
            Self::Unreadable(error) => format!("can't be read: {error}"),
        }
    }
}

/// What a path leads to.
#[derive(Clone, Debug)]
pub(crate) struct TreePlace {
    pub real: String,
    pub is_folder: bool,
}

#[derive(Clone)]
enum TreeNode {
    Folder,
    File(Stamp),
    Link(PathBuf),
}

impl Tree {
    pub(crate) fn new(top: PathBuf, base: String, spelling: PathBuf) -> Self {
        Self { top, base, spelling, ignore_files: Mutex::default(), excludes: Some(Mutex::default()) }
    }

    /// A tree whose root is its top, which has no symlinks.
    pub(crate) fn at(top: &Path) -> Self {
        Self::new(top.into(), String::new(), top.into())
    }

    pub(crate) fn of_pack(folder: PathBuf) -> Self {
        Self { excludes: None, ..Self::new(folder.clone(), String::new(), folder) }
    }

    pub(crate) fn visit(&self) -> Visit<'_> {
        let mut evidence = Evidence::default();
        let _ = evidence.note(&self.top);
        Visit {
            tree: self,
            evidence,
            nodes: HashMap::new(),
            stored_names: HashMap::new(),
            excludes: HashMap::new(),
            unusable: Vec::new(),
        }
    }

    /// A path from the top, as the project's root sees it.
    pub(crate) fn shown(&self, path: &str) -> String {
        let shared = down_to(&self.base).filter_map(|folder| Some((folder, below(path, folder)?))).last();
        let (folder, rest) = shared.unwrap_or(("", path));
        ("../".repeat(depth(&self.base) - depth(folder)) + rest).trim_end_matches('/').into()
    }

    /// The way from the top to an absolute path that starts there.
    pub(crate) fn enter(&self, path: &Path) -> Option<PathBuf> {
        let by_spelling = || Some(Path::new(&self.base).join(path.strip_prefix(&self.spelling).ok()?));
        path.strip_prefix(&self.top).ok().map(Path::to_path_buf).or_else(by_spelling)
    }
}

/// One look at the tree. It remembers what it touched.
pub(crate) struct Visit<'a> {
    pub tree: &'a Tree,
    pub evidence: Evidence,
    nodes: HashMap<String, Result<TreeNode, Barred>>,
    stored_names: HashMap<String, String>,
    /// By folder; `None` for one that is not the top of a checkout.
    excludes: HashMap<String, Option<Arc<Excludes>>>,
    /// The ignore files that could not be used.
    pub unusable: Vec<Problem>,
}

/// The names of a path, the last first.
fn steps(path: &Path) -> Result<Vec<String>, Barred> {
    let step = |part| match part {
        Component::CurDir | Component::ParentDir | Component::Normal(_) => part.as_os_str().to_str().map(String::from),
        Component::Prefix(_) | Component::RootDir => None,
    };
    path.components().rev().map(step).collect::<Option<_>>().ok_or(Barred::Outside)
}

/// Windows also finds it as `.git.`, `.git::$INDEX_ALLOCATION` and `GIT~1`.
pub(crate) fn is_git(name: &str) -> bool {
    let name = if cfg!(windows) { name.split(':').next().unwrap_or(name).trim_end_matches(['.', ' ']) } else { name };
    name.eq_ignore_ascii_case(".git") || (cfg!(windows) && name.eq_ignore_ascii_case("git~1"))
}

impl Visit<'_> {
    /// `real`'s folder has been resolved.
    fn node(&mut self, real: &str) -> Result<TreeNode, Barred> {
        if let Some(known) = self.nodes.get(real) {
            return known.clone();
        }
        let path = self.tree.top.join(real);
        let found = self.evidence.note(&path).and_then(|metadata| match metadata.file_type() {
            kind if kind.is_symlink() => fs::read_link(&path).map(TreeNode::Link),
            kind if kind.is_dir() => Ok(TreeNode::Folder),
            _ => Ok(TreeNode::File(Stamp::of(&metadata))),
        });
        let found = found.map_err(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename | ErrorKind::InvalidInput => {
                Barred::Missing
            }
            _ => Barred::Unreadable(error.to_string()),
        });
        self.nodes.insert(real.into(), found.clone());
        found
    }

    /// Of an entry in a resolved folder.
    fn stored_name(&mut self, folder: &str, name: String) -> String {
        if !os::IGNORES_CASE {
            return name;
        }
        let known = self.stored_names.entry(join(folder, &name));
        known.or_insert_with_key(|real| os::stored_name(&self.tree.top.join(real)).unwrap_or(name)).clone()
    }

    /// Whether there is such an entry, wherever it leads.
    pub(crate) fn has_entry(&mut self, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or_default();
        self.resolve(parent(path)).is_ok_and(|it| it.is_folder && self.node(&join(&it.real, name)).is_ok())
    }

    /// Where a path leads. An absolute one must start at the top.
    pub(crate) fn resolve(&mut self, path: &str) -> Result<TreePlace, Barred> {
        let tree = self.tree;
        let from_top = |path: &Path| tree.enter(path).ok_or(Barred::Outside).and_then(|inside| steps(&inside));
        let mut pending = if Path::new(path).has_root() { from_top(path.as_ref())? } else { steps(path.as_ref())? };
        let (mut place, mut links) = (TreePlace { real: String::new(), is_folder: true }, 0);
        // A path may climb above the top only to come straight back, so the disk is not asked.
        let mut above = 0;
        while let Some(name) = pending.pop() {
            match name.as_str() {
                _ if !place.is_folder => return Err(Barred::Missing),
                "." => {}
                ".." if place.real.is_empty() => above += 1,
                ".." => place.real.truncate(parent(&place.real).len()),
                _ if above > 0 && tree.top.iter().nth_back(above - 1) == Some(name.as_ref()) => above -= 1,
                _ if above > 0 => return Err(Barred::Outside),
                _ if is_git(&name) => return Err(Barred::InGit),
                _ if depth(&place.real) > 2 * MAX_DEPTH => return Err(Barred::TooDeep),
                _ => match self.node(&join(&place.real, &name))? {
                    TreeNode::Link(_) if links == MAX_LINKS => return Err(Barred::Circle),
                    TreeNode::Link(target) if target.has_root() => {
                        pending.extend(from_top(&target)?);
                        (place.real, links) = (String::new(), links + 1);
                    }
                    TreeNode::Link(target) => {
                        pending.extend(steps(&target)?);
                        links += 1;
                    }
                    node => {
                        let name = self.stored_name(&place.real, name);
                        if is_git(&name) {
                            return Err(Barred::InGit);
                        }
                        place =
                            TreePlace { real: join(&place.real, &name), is_folder: matches!(node, TreeNode::Folder) };
                    }
                },
            }
        }
        if above == 0 { Ok(place) } else { Err(Barred::Outside) }
    }

    /// With plain newlines.
    pub(crate) fn read(&self, place: &TreePlace, limit: u64) -> io::Result<String> {
        let text = os::read_text(&self.tree.top.join(&place.real), limit)?;
        Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
    }

    pub(crate) fn list(&self, folder: &TreePlace) -> io::Result<impl Iterator<Item = (String, DirEntry)> + use<>> {
        let entries = fs::read_dir(self.tree.top.join(&folder.real))?.flatten();
        Ok(entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry))))
    }

    /// Whether git ignores a resolved path, or a folder above it. It ignores nothing that it tracks.
    pub(crate) fn is_ignored(&mut self, real: &str, is_folder: bool) -> bool {
        let mut ignores = Ignores::default();
        let is_covered = down_to(real).skip(1).any(|path| {
            ignores = self.ignores_in(parent(path), &ignores);
            ignores.cover(path, is_folder || path != real)
        });
        let is_ignored = is_covered && !ignores.tracks(real, is_folder);
        self.note_index_if_asked(&ignores);
        is_ignored
    }

    /// Whether an ignore file above this folder names something in it. A fresh clone may then lack the folder.
    pub(crate) fn holds_ignored(&mut self, folder: &str) -> bool {
        let ignores = down_to(parent(folder)).fold(Ignores::default(), |above, path| self.ignores_in(path, &above));
        ignores.files.iter().any(|(start, file)| below(folder, start).is_some_and(|folder| file.names_within(folder)))
    }

    /// An answer that came from git's index holds only while that file is unchanged.
    pub(crate) fn note_index_if_asked(&mut self, ignores: &Ignores) {
        if let Some(checkout) = ignores.checkout.as_ref().filter(|checkout| checkout.was_asked.swap(false, Relaxed)) {
            let _ = self.evidence.note_followed(&checkout.index.path);
        }
    }

    /// `None` if the top is no checkout.
    pub(crate) fn index_at_top(&mut self) -> Option<Arc<IndexFile>> {
        self.excludes_at("")?.index.clone()
    }

    /// Those from above, and a resolved folder's own.
    pub(crate) fn ignores_in(&mut self, folder: &str, above: &Ignores) -> Ignores {
        let mut ignores = above.clone();
        if let Some(excludes) = self.excludes_at(folder) {
            for (path, file) in &excludes.files {
                self.note_if_unusable(&path.to_string_lossy(), file);
                ignores.files.push((folder.into(), file.clone()));
            }
            let tracking = |index| Tracking { top: folder.into(), index, was_asked: false.into() }.into();
            (ignores.checkout, ignores.is_case_blind) = (excludes.index.clone().map(tracking), excludes.ignores_case);
        }
        let path = join(folder, ".gitignore");
        let file = match self.node(&path) {
            // Git follows no link here.
            Err(Barred::Missing) | Ok(TreeNode::Folder | TreeNode::Link(_)) => return ignores,
            Ok(TreeNode::File(stamp)) => {
                let known = os::lock(&self.tree.ignore_files).get(folder).filter(|it| it.0 == stamp).cloned();
                let file = known.map_or_else(|| self.read_ignore_file(&path), |(_, file)| file);
                if stamp.is_settled() {
                    os::lock(&self.tree.ignore_files).insert(folder.into(), (stamp, file.clone()));
                }
                file
            }
            Err(_) => self.read_ignore_file(&path),
        };
        self.note_if_unusable(&self.tree.shown(&path), &file);
        ignores.files.push((folder.into(), file));
        ignores
    }

    fn note_if_unusable(&mut self, shown: &str, file: &IgnoreFile) {
        let unusable = file.text.as_ref().err().map(|reason| {
            let reason = format!("it can't be used, so all below it counts as ignored: {reason}");
            Problem::new(ProblemKind::Unreadable, shown, reason)
        });
        self.unusable.extend(unusable.filter(|problem| !self.unusable.contains(problem)));
    }

    /// Those of the top, and of each checkout inside it, such as a submodule.
    fn excludes_at(&mut self, folder: &str) -> Option<Arc<Excludes>> {
        if let Some(known) = self.excludes.get(folder) {
            return known.clone();
        }
        let (cache, path) = (self.tree.excludes.as_ref()?, self.tree.top.join(folder));
        let known = os::lock(cache).get(folder).cloned();
        let excludes = known.filter(|known| known.is_current()).or_else(|| {
            let git_dir = GitDir::of(&path);
            let read =
                (folder.is_empty() || git_dir.is_some()).then(|| Arc::new(Excludes::read(&path, git_dir.as_ref())))?;
            os::lock(cache).insert(folder.into(), read.clone());
            Some(read)
        });
        for path in excludes.iter().flat_map(|excludes| &excludes.consulted) {
            let _ = self.evidence.note_followed(path);
        }
        self.excludes.insert(folder.into(), excludes.clone());
        excludes
    }

    fn read_ignore_file(&mut self, path: &str) -> Arc<IgnoreFile> {
        let text = self.resolve(path).map_err(|barred| format!("it {}", barred.reason())).and_then(|place| {
            os::read_lossy(&self.tree.top.join(place.real), ignores::MAX_BYTES).map_err(|error| error.to_string())
        });
        Arc::new(IgnoreFile::new(text))
    }
}

/// The ignore files from the top down to one folder, each with its folder.
#[derive(Clone, Default)]
pub(crate) struct Ignores {
    files: Vec<(Arc<str>, Arc<IgnoreFile>)>,
    /// The nearest checkout.
    checkout: Option<Arc<Tracking>>,
    is_case_blind: bool,
}

struct Tracking {
    top: String,
    index: Arc<IndexFile>,
    was_asked: AtomicBool,
}

impl Ignores {
    pub(crate) fn is_of_checkout(&self, top: &str) -> bool {
        self.checkout.as_ref().is_some_and(|checkout| checkout.top == top)
    }

    /// Whether git tracks this file, or any file in this folder.
    pub(crate) fn tracks(&self, path: &str, is_folder: bool) -> bool {
        let Some(checkout) = &self.checkout else { return false };
        checkout.was_asked.store(true, Relaxed);
        below(path, &checkout.top).zip(checkout.index.tracked()).is_some_and(|(path, files)| files.has(path, is_folder))
    }
    /// The nearest file with an opinion decides, but none can undo one that is unusable.
    pub(crate) fn cover(&self, path: &str, is_folder: bool) -> bool {
        let mut verdicts = self
            .files
            .iter()
            .rev()
            .filter_map(|(folder, file)| file.verdict(below(path, folder)?, is_folder, self.is_case_blind));
        self.files.iter().any(|(_, file)| file.text.is_err()) || verdicts.next() == Some(true)
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_followed_as_the_system_would_and_never_out_of_the_tree() {
        let folder = tempfile::tempdir().unwrap();
        let (top, deep) = (os::canonical(folder.path()).unwrap().join("up/shop"), ["d"; 2 * MAX_DEPTH + 1].join("/"));
        fs::create_dir_all(top.join(&deep).join("d")).unwrap();
        fs::write(top.join("a"), "").unwrap();
        for (name, target) in [
            ("whole", top.join("a")),
            ("spelt", "/as/typed/a".into()),
            ("ring", top.join("ring")),
            ("loop", "loop".into()),
        ] {
            std::os::unix::fs::symlink(target, top.join(name)).unwrap();
        }
        let tree = Tree::new(top, String::new(), "/as/typed".into());
        let resolve = |path: &str| tree.visit().resolve(path).map(|place| place.real);
        for path in ["./a", "../shop/a", "../../up/shop/a", "d/../a", "whole", "spelt"] {
            assert_eq!(resolve(path), Ok("a".into()), "{path}");
        }
        assert_eq!(resolve(&deep), Ok(deep.clone()));
        for (path, barred) in [
            ("a/../a", Barred::Missing),
            ("../up/a", Barred::Outside),
            (".git/none", Barred::InGit),
            ("git~1", Barred::Missing),
            ("ring", Barred::Circle),
            ("loop", Barred::Circle),
            (&format!("{deep}/d"), Barred::TooDeep),
        ] {
            assert_eq!(resolve(path), Err(barred), "{path}");
        }
    }
}
