//! A repository's rules, kept between requests. For a path it looks only in the folders above it.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::pack_index::PackIndex;
use super::packs::read_pack;
use super::team::folder::Team;
use crate::os::{self, Evidence, Watcher};
use crate::repo::change::{Change, PathKind};
use crate::repo::git_dir::checkout_of;
use crate::repo::tree::{MAX_DEPTH, Tree, TreePlace, Visit};
use crate::repo::walk::walk;
use crate::rules::conditions::Subject;
use crate::rules::finder::FOLDER;
use crate::rules::finder::{Misnamed, read_scope};
use crate::rules::formats::{is_marker, packages_of};
use crate::rules::scope::{Scope, Unserved};
use crate::rules::select::Target;
use crate::text::paths::{below, down_to, join, normalise, parent};

const MAX_CACHED_SCOPES: usize = 16_384;
/// How many entries of one ignored folder are looked at, to name the rule files near its top.
const MAX_IGNORED_ENTRIES: usize = 256;
/// Nobody expects the rule files of installed packages to be served.
const INSTALLED: [&str; 4] = ["node_modules", ".venv", "venv", "target"];

pub(crate) struct Repository {
    /// Without symlinks.
    root: PathBuf,
    checkout: Option<PathBuf>,
    pub(crate) tree: Arc<Tree>,
    watcher: Arc<Watcher>,
    misnamed: Misnamed,
    /// By folder from the top, each with the request in which it was last known to be current.
    scopes: HashMap<String, (u64, Arc<Scope>)>,
    request: u64,
    /// The folders that may have rules; and, as a scope without rules, how the walk went.
    packages: Option<(Vec<String>, Arc<Scope>)>,
    /// The folder, from the top, at or above which `.mcp-guide` is looked for.
    team_from: String,
    /// For a hook: where it keeps the last project file that could be read, and the indexes of packs.
    cache: Option<PathBuf>,
    /// With the request in which it was last known to be current.
    shared: Option<(u64, TeamAndPacks)>,
}

struct TeamAndPacks {
    team: Option<Arc<Team>>,
    evidence: Evidence,
    packs: Vec<Arc<Scope>>,
    /// The rules of packs that `packs` lacks.
    indexes: Vec<PackIndex>,
}

impl Repository {
    /// With the folders above the root, up to the top of its checkout. A root that the checkout
    /// ignores is no part of it.
    pub(crate) fn around(root: &str, watcher: Arc<Watcher>, misnamed: Misnamed) -> Option<Self> {
        let real = Self::resolve(root)?;
        let inside = checkout_of(&real).and_then(|top| {
            let base = real.strip_prefix(top).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/");
            let tree = Tree::new(top.into(), base, root.into());
            let is_part = tree.visit().admit(&tree.base).is_ok();
            is_part.then_some(tree)
        });
        Some(Self::of(inside.unwrap_or_else(|| Tree::new(real, String::new(), root.into())), watcher, misnamed))
    }

    fn resolve(root: &str) -> Option<PathBuf> {
        Some(Path::new(root)).filter(|root| root.is_absolute() && root.is_dir()).and_then(|it| os::canonical(it).ok())
    }

    fn of(tree: Tree, watcher: Arc<Watcher>, misnamed: Misnamed) -> Self {
        let root: PathBuf = tree.top.join(&tree.base).components().collect();
        let checkout = checkout_of(&root).map(Path::to_path_buf);
        Self {
            root,
            checkout,
            team_from: tree.base.clone(),
            shared: None,
            cache: None,
            tree: tree.into(),
            watcher,
            misnamed,
            scopes: HashMap::new(),
            request: 0,
            packages: None,
        }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// Whether `around` would find the same folders again.
    pub(crate) fn is_still_at(&self, root: &str) -> bool {
        Self::resolve(root).is_some_and(|real| real == self.root && checkout_of(&real) == self.checkout.as_deref())
    }

    /// From now on, each scope is checked for changes before it is used. Called once a request.
    pub(crate) fn refresh(&mut self) {
        self.watcher.catch_up();
        self.request += 1;
        if self.scopes.len() > MAX_CACHED_SCOPES {
            self.scopes.clear();
        }
    }

    /// For a hook, which uses the `.mcp-guide` nearest to a folder, and outlasts a broken project file.
    pub(crate) fn for_hook(self, folder: &str, cache: Option<PathBuf>) -> Self {
        Self { team_from: self.within(folder), cache, ..self }
    }

    fn shared(&mut self) -> &mut TeamAndPacks {
        let (request, watcher) = (self.request, &self.watcher);
        let holds =
            |it: &TeamAndPacks| it.evidence.holds(watcher) && it.packs.iter().all(|pack| pack.evidence.holds(watcher));
        let shared = match self.shared.take() {
            Some((checked, shared)) if checked == request || holds(&shared) => shared,
            before => {
                let (team, evidence) = Team::find(&self.tree, &self.team_from, self.cache.as_deref());
                let disabled = |team: Option<&Team>| team.map(|team| (team.home.clone(), team.file.text.clone()));
                if before.is_some_and(|(_, before)| disabled(before.team.as_deref()) != disabled(team.as_ref())) {
                    self.scopes.clear();
                }
                let (mut packs, mut indexes) = (Vec::new(), Vec::new());
                for (team, order) in team.iter().flat_map(|team| (0..team.packs.len()).map(move |order| (team, order)))
                {
                    let (pack, index) = match &self.cache {
                        Some(cache) => PackIndex::open(cache, team, order),
                        None => (read_pack(team, order), None),
                    };
                    packs.push(Scope { evidence: pack.evidence.watched(watcher), ..pack }.into());
                    indexes.extend(index);
                }
                TeamAndPacks { team: team.map(Arc::new), evidence: evidence.watched(watcher), packs, indexes }
            }
        };
        &mut self.shared.insert((request, shared)).1
    }

    /// The indexed rules of packs that may be about a path from the root. Without a path, all of them.
    fn indexed(&mut self, path: Option<&str>, is_folder: bool) -> Vec<Arc<Scope>> {
        let whole = path.map(|path| self.within(path));
        let TeamAndPacks { team, indexes, .. } = self.shared();
        let Some(team) = team.as_ref().filter(|team| whole.is_none_or(|path| below(&path, &team.home).is_some()))
        else {
            return Vec::new();
        };
        indexes.iter_mut().map(|index| index.rules_about(team, path, is_folder)).collect()
    }

    pub(crate) fn team(&mut self) -> Option<Arc<Team>> {
        self.shared().team.clone()
    }

    fn scope(&mut self, folder: &str) -> Option<Arc<Scope>> {
        let team = self.team();
        if let Some((checked, scope)) = self.scopes.get_mut(folder)
            && (*checked == self.request || scope.evidence.holds(&self.watcher))
        {
            *checked = self.request;
            return Some(scope.clone());
        }
        self.scopes.remove(folder);
        let disable = |scope: &mut Scope| {
            let Some(team) = &team else { return };
            scope.disable(&team.file.disable, &team.file.disable_for_hosts, |rule| {
                let path = self.within(&rule.path);
                below(&path, &team.home).into_iter().flat_map(down_to).map(String::from).collect()
            });
        };
        let scope = read_scope(&self.tree, folder, self.misnamed, disable)?;
        let scope = Arc::new(Scope { evidence: scope.evidence.watched(&self.watcher), ..scope });
        self.scopes.insert(folder.into(), (self.request, scope.clone()));
        Some(scope)
    }

    /// A path from the root, as seen from the top.
    pub(crate) fn within(&self, path: &str) -> String {
        normalise(&join(&self.tree.base, path))
    }

    /// The scopes from the top down to `path`, which starts at the root and need not exist.
    pub(crate) fn above(&mut self, path: &str) -> Vec<Arc<Scope>> {
        let path = self.within(path);
        let TeamAndPacks { team, packs, .. } = self.shared();
        let is_covered = team.as_ref().is_some_and(|team| below(&path, &team.home).is_some());
        let mut scopes = if is_covered { packs.clone() } else { Vec::new() };
        // One past the limit, which says that it is; and the top itself.
        scopes.extend(down_to(&path).take(MAX_DEPTH + 2).map_while(|folder| self.scope(folder)));
        scopes
    }

    /// The path as it was given; and, if links lead it elsewhere in the root, as it resolves.
    pub(crate) fn targets(&mut self, change: &Change) -> Vec<Target> {
        let (path, tree) = (change.path.as_str(), self.tree.clone());
        let given = self.within(path);
        let subject = || Some(Subject::new(tree.clone(), given.clone(), change.edit.clone()));
        if change.kind == PathKind::Walked {
            let scopes = [self.indexed(Some(path), false), self.above(parent(path))].concat();
            return vec![Target { path: path.into(), is_folder: false, is_file: true, scopes, subject: subject() }];
        }
        let mut visit = tree.visit();
        let existing = down_to(&given).take(MAX_DEPTH).map_while(|part| Some((part, visit.resolve(part).ok()?))).last();
        let (part, TreePlace { real, is_folder }) =
            existing.unwrap_or(("", TreePlace { real: String::new(), is_folder: true }));
        let exists = part == given;
        let is_file = exists && !is_folder;
        let is_folder = !path.is_empty()
            && (change.kind == PathKind::Folder || (change.kind == PathKind::Unknown && exists && is_folder));
        let resolved = normalise(&join(&real, below(&given, part).unwrap_or_default()));
        let other = below(&resolved, &tree.base).filter(|_| resolved != given);

        let target = |path: &str| Target {
            path: path.into(),
            is_folder,
            is_file,
            scopes: [self.indexed(Some(path), is_folder), self.above(if is_file { parent(path) } else { path })]
                .concat(),
            subject: subject(),
        };
        [path].into_iter().chain(other).map(target).collect()
    }

    /// Every scope that has rules or problems. This walks the tree, if a folder of it has changed.
    pub(crate) fn all(&mut self) -> Vec<Arc<Scope>> {
        let known = self.packages.take().filter(|(_, walked)| walked.evidence.holds(&self.watcher));
        let (packages, walked) = known.unwrap_or_else(|| self.find_packages());
        let mut scopes = [self.shared().packs.clone(), self.indexed(None, false)].concat();
        scopes.extend(packages.iter().filter_map(|package| self.scope(package)));
        scopes.extend((!walked.unserved.is_empty()).then(|| walked.clone()));
        self.packages = Some((packages, walked));
        scopes
    }

    fn find_packages(&self) -> (Vec<String>, Arc<Scope>) {
        let (mut visit, base) = (self.tree.visit(), &self.tree.base);
        let (mut packages, mut ignored) = (BTreeSet::from_iter(down_to(base).map(String::from)), Vec::new());
        let cut = walk(&mut visit, base, |walked| {
            if is_marker(walked.name) {
                // A `CLAUDE.md` in `.claude` is the package's above.
                packages.extend(packages_of(walked.folder, true).next().is_none().then(|| walked.folder.into()));
            } else if walked.is_folder
                && !INSTALLED.contains(&walked.name)
                && walked.name != FOLDER
                && walked.is_ignored()
            {
                ignored.push(walked.path());
            }
        });
        packages.extend(ignored.into_iter().flat_map(|folder| strangers(&visit, folder)));
        let unserved = cut.into_iter().chain(visit.unusable).map(|problem| (Unserved::Unseen, problem)).collect();
        let walked = Scope { unserved, evidence: visit.evidence.watched(&self.watcher), ..Scope::default() };
        (packages.into_iter().collect(), walked.into())
    }

    /// Every file that git would not ignore, from the root. It follows no symlink.
    pub(crate) fn files(&self) -> impl Iterator<Item = String> + use<> {
        let (base, mut files) = (&self.tree.base, Vec::new());
        walk(&mut self.tree.visit(), base, |walked| {
            if !walked.is_folder && !walked.is_ignored() {
                files.extend(below(&walked.path(), base).map(String::from));
            }
        });
        files.into_iter()
    }
}

/// The folders near the top of an ignored one that have rule files. A worktree has only our own.
fn strangers(visit: &Visit<'_>, ignored: String) -> Vec<String> {
    let (mut folders, mut found, mut entries) = (std::collections::VecDeque::from([ignored.clone()]), Vec::new(), 0);
    while let Some(folder) = folders.pop_front().filter(|folder| packages_of(folder, true).next().is_none()) {
        let listed = visit.list(&TreePlace { real: folder.clone(), is_folder: true }).into_iter().flatten();
        let listed = Vec::from_iter(listed.take(MAX_IGNORED_ENTRIES - entries));
        entries += listed.len();
        let is_folder = |entry: &fs::DirEntry| entry.file_type().is_ok_and(|kind| kind.is_dir());
        if listed.iter().any(|(name, entry)| name == ".git" && !is_folder(entry)) {
            continue;
        }
        if listed.iter().any(|(name, _)| is_marker(name)) {
            found.push(folder);
        } else if parent(parent(&folder)) != ignored {
            let inner = listed.iter().filter(|(name, entry)| is_folder(entry) && !name.starts_with('.'));
            folders.extend(inner.map(|(name, _)| join(&folder, name)));
        }
    }
    found
}
