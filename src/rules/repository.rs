//! Finds a repository's rule files. For a path it looks only in the folders above that path.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use super::formats::{Dialect, FORMATS, Format, imports};
use super::front;
use super::globs::Matcher;
use super::ignores::Ignores;
use super::rule::{Rule, Text, Trigger};
use crate::os::{self, Watch};
use crate::root::sha256_u64;
use crate::text::paths::{MAX_FOLDER_DEPTH, join, normalise};
use crate::text::problem::{Problem, ProblemKind};
use crate::text::scalar::text;

pub const MAX_RULE_BYTES: u64 = 1 << 20;
/// Entries looked at in the rule folders of one package.
pub const MAX_RULE_FILES: usize = 10_000;
pub const MAX_IMPORTS: usize = 64;
const MAX_CACHED_SCOPES: usize = 4096;
/// A walk of the whole tree is repeated once this many times its own duration has passed.
const WALK_REST: u32 = 20;

/// The rules of one folder: the root, or a package in it.
#[derive(Debug, Default)]
pub struct Scope {
    pub rules: Vec<Rule>,
    pub problems: Vec<Problem>,
    /// Owners are positions in `rules`.
    pub matcher: Matcher,
    /// From the root down to this folder.
    ignores: Ignores,
}

pub struct Repository {
    /// Without symlinks.
    root: PathBuf,
    watch: Watch,
    /// `None` for a folder that is missing or ignored.
    scopes: HashMap<String, Option<Arc<Scope>>>,
    /// The folders that the last walk found rules in, and when the next walk is due.
    packages: Option<(BTreeSet<String>, Instant)>,
}

impl Repository {
    pub fn open(root: &str) -> Option<Self> {
        let root = Some(Path::new(root)).filter(|root| root.is_absolute() && root.is_dir())?;
        Some(Self {
            root: fs::canonicalize(root).ok()?,
            watch: Watch::default(),
            scopes: HashMap::new(),
            packages: None,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Forgets what may have changed. Called once a request.
    pub fn refresh(&mut self) {
        if !self.watch.is_quiet() || self.scopes.len() > MAX_CACHED_SCOPES {
            self.scopes.clear();
        }
    }

    /// The scopes from the root down to `path`, which need not exist.
    pub fn above(&mut self, path: &str) -> Vec<Arc<Scope>> {
        let ends = path.match_indices('/').map(|(at, _)| at).chain((!path.is_empty()).then_some(path.len()));
        let mut scopes: Vec<Arc<Scope>> = Vec::new();
        for folder in [0].into_iter().chain(ends).map(|end| &path[..end]) {
            if !self.scopes.contains_key(folder) {
                let scope =
                    self.read_scope(folder, scopes.last().map_or(&Ignores::default(), |parent| &parent.ignores));
                self.scopes.insert(folder.into(), scope.map(Arc::new));
            }
            match self.scopes.get(folder) {
                Some(Some(scope)) => scopes.push(scope.clone()),
                _ => break,
            }
        }
        scopes
    }

    /// Every scope that has rules or problems. This walks the tree.
    pub fn all(&mut self) -> Vec<Arc<Scope>> {
        if self.packages.as_ref().is_none_or(|(_, due)| Instant::now() >= *due) {
            let start = Instant::now();
            let package = |file: String| {
                let is_marker =
                    |part: &&str| FORMATS.iter().any(|format| format.place.split('/').next() == Some(*part));
                let parts: Vec<&str> = file.split('/').collect();
                parts.iter().position(is_marker).map(|at| parts[..at].join("/"))
            };
            let found = self.files().filter_map(package).chain([String::new()]).collect();
            self.packages = Some((found, Instant::now() + start.elapsed() * WALK_REST));
        }
        let packages = self.packages.as_ref().map(|(packages, _)| packages.clone()).unwrap_or_default();
        let mut scopes: Vec<Arc<Scope>> = Vec::new();
        for package in packages {
            self.above(&package);
            scopes.extend(self.scopes.get(&package).cloned().flatten());
        }
        scopes
    }

    /// Every file that git would not ignore, from the root. It follows no symlink.
    pub fn files(&self) -> impl Iterator<Item = String> + use<> {
        let (root, mut folders) = (self.root.clone(), vec![(String::new(), Ignores::default())]);
        let list_next = move || {
            let (folder, above) = folders.pop()?;
            let (ignores, mut files) = (above.inside(&root.join(&folder)), Vec::new());
            for entry in fs::read_dir(root.join(&folder)).into_iter().flatten().flatten() {
                let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
                match entry
                    .file_name()
                    .to_str()
                    .filter(|name| *name != ".git" && !ignores.cover(&entry.path(), is_folder))
                {
                    Some(name) if is_folder => folders.push((join(&folder, name), ignores.clone())),
                    name => files.extend(name.map(|name| join(&folder, name))),
                }
            }
            Some(files)
        };
        std::iter::from_fn(list_next).flatten()
    }

    fn read_scope(&mut self, folder: &str, inherited: &Ignores) -> Option<Scope> {
        let mut reader = ScopeReader {
            root: &self.root,
            watch: &mut self.watch,
            folder,
            visited: 0,
            walked: HashSet::new(),
            scope: Scope::default(),
        };
        reader.scope.ignores = reader.enter(folder, inherited)?;
        for format in &FORMATS {
            reader.find(format);
        }
        let mut scope = reader.scope;
        let globs =
            scope.rules.iter().enumerate().filter_map(|(at, rule)| {
                if let Trigger::Globs(globs) = &rule.trigger { Some((at, globs)) } else { None }
            });
        match Matcher::new(globs) {
            Ok(matcher) => scope.matcher = matcher,
            Err(reason) => {
                scope.problems.push(Problem::new(ProblemKind::TooLarge, &join(folder, "(all globs)"), reason))
            }
        }
        Some(scope)
    }
}

struct ScopeReader<'a> {
    root: &'a Path,
    watch: &'a mut Watch,
    folder: &'a str,
    visited: usize,
    /// The rule folders walked so far, without symlinks.
    walked: HashSet<PathBuf>,
    scope: Scope,
}

impl ScopeReader<'_> {
    fn is_ignored(&self, path: &str, is_folder: bool, ignores: &Ignores) -> bool {
        ignores.cover(&self.root.join(path), is_folder)
    }

    /// The path without symlinks, if it is inside the root.
    fn confine(&self, path: &str) -> Result<PathBuf, Problem> {
        let real = fs::canonicalize(self.root.join(path)).map_err(|error| Problem::io(path, &error))?;
        let outside = || {
            Problem::new(
                ProblemKind::Outside,
                path,
                "it leads outside the project's root; copy the file into the repository",
            )
        };
        if real.starts_with(self.root) { Ok(real) } else { Err(outside()) }
    }

    /// The ignore rules inside a folder; `None` if it is missing, ignored or outside the root.
    fn enter(&mut self, folder: &str, above: &Ignores) -> Option<Ignores> {
        let path = self.root.join(folder);
        if !path.is_dir() || self.is_ignored(folder, true, above) {
            return None;
        }
        self.confine(folder).map_err(|problem| self.scope.problems.push(problem)).ok()?;
        self.watch.add(&path);
        Some(above.inside(&path))
    }

    /// The ignore rules for a path, after entering each folder from `start` down to it.
    fn descend(&mut self, start: &str, mut ignores: Ignores, path: &str) -> Option<Ignores> {
        for (at, _) in path.match_indices('/').filter(|(at, _)| *at > start.len()) {
            ignores = self.enter(&path[..at], &ignores)?;
        }
        Some(ignores)
    }

    fn find(&mut self, format: &'static Format) {
        let place = join(self.folder, format.place);
        let Some(ignores) = self.descend(self.folder, self.scope.ignores.clone(), &place) else { return };
        if !format.endings.is_empty() {
            self.walk(format, &place, &ignores, 0);
        } else if self.root.join(&place).symlink_metadata().is_ok() && !self.root.join(&place).is_dir() {
            self.add(format, &place, &ignores);
        }
    }

    fn walk(&mut self, format: &'static Format, folder: &str, above: &Ignores, depth: usize) {
        let Some(ignores) = self.enter(folder, above) else { return };
        let real = os::resolve_links(&self.root.join(folder));
        if os::resolve_links(&self.root.join(folder).with_file_name("")).starts_with(&real) {
            return self.scope.problems.push(Problem::new(
                ProblemKind::Unreadable,
                folder,
                "it is a symlink to a folder above it; remove the link",
            ));
        }
        // Teams link one tool's folder to another's, and the two tools read it differently.
        if !self.walked.insert(real.join(format.place)) {
            return;
        }
        let listed =
            fs::read_dir(self.root.join(folder)).map_err(|error| self.scope.problems.push(Problem::io(folder, &error)));
        let names: BTreeSet<String> = listed
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok())
            .take(MAX_RULE_FILES + 1)
            .collect();
        self.visited += names.len();
        if depth > MAX_FOLDER_DEPTH || self.visited > MAX_RULE_FILES {
            let reason = format!(
                "rule folders hold at most {MAX_RULE_FILES} entries, {MAX_FOLDER_DEPTH} folders deep; move some elsewhere"
            );
            return self.scope.problems.push(Problem::new(ProblemKind::TooLarge, folder, reason));
        }
        for path in names.iter().filter(|name| !name.starts_with('.')).map(|name| join(folder, name)) {
            if self.root.join(&path).is_dir() {
                // What lies deeper in a skill is its own material.
                if format.dialect != Dialect::Skill || depth == 0 {
                    self.walk(format, &path, &ignores, depth + 1);
                }
            } else if format.endings.iter().any(|ending| path.to_lowercase().ends_with(ending)) {
                self.add(format, &path, &ignores);
            }
        }
    }

    fn add(&mut self, format: &'static Format, path: &str, ignores: &Ignores) {
        if !self.is_ignored(path, false, ignores) {
            match self.read_rule(format, path) {
                Ok(rule) => self.scope.rules.push(rule),
                Err(problem) => self.scope.problems.push(problem),
            }
        }
    }

    /// `None` if it is, or links to, a file that git ignores or keeps for itself.
    fn read_tracked(&mut self, path: &str) -> Result<Option<String>, Problem> {
        let real = self.confine(path)?;
        let target =
            real.strip_prefix(self.root).unwrap_or(&real).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        let ignores = self.descend("", Ignores::default().inside(self.root), &target);
        if target.starts_with(".git/") || ignores.is_none_or(|ignores| self.is_ignored(&target, false, &ignores)) {
            return Ok(None);
        }
        self.read(path).map(Some)
    }

    fn read(&self, path: &str) -> Result<String, Problem> {
        let text = os::read_text(&self.confine(path)?, MAX_RULE_BYTES).map_err(|error| Problem::io(path, &error))?;
        Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
    }

    fn read_rule(&mut self, format: &'static Format, path: &str) -> Result<Rule, Problem> {
        let whole = match self.root.join(path).is_symlink() {
            true => self
                .read_tracked(path)?
                .ok_or_else(|| Problem::new(ProblemKind::Outside, path, "it links to a file that git ignores"))?,
            false => self.read(path)?,
        };
        let key = format.dialect.globs_key();
        let line = whole
            .lines()
            .position(|line| line.get(..key.len()).is_some_and(|start| start.eq_ignore_ascii_case(key)))
            .unwrap_or(0)
            + 1;
        let wrong =
            |reason: String| Problem { line: Some(line), ..Problem::new(ProblemKind::Unreadable, path, reason) };
        let front::Read { keys, body } = match format.dialect {
            Dialect::Plain | Dialect::Importing => front::Read { body: &whole, ..Default::default() },
            _ => front::read(&whole).map_err(wrong)?,
        };
        let field = |key: &str| {
            keys.get(key)
                .and_then(text)
                .map(|text| Vec::from_iter(text.split_whitespace()).join(" "))
                .filter(|text| !text.is_empty())
        };
        let own_name = path.rsplit('/').nth(usize::from(format.dialect == Dialect::Skill)).unwrap_or(path);
        let mut rule = Rule {
            path: path.into(),
            folder: self.folder.into(),
            format: format.name,
            name: field("name")
                .unwrap_or_else(|| own_name.split('.').find(|part| !part.is_empty()).unwrap_or(own_name).into()),
            description: field("description").unwrap_or_default(),
            trigger: format.dialect.trigger(&keys, self.folder).map_err(wrong)?,
            line,
            texts: vec![text_of(path, body)],
        };
        if format.dialect == Dialect::Importing {
            self.import(&mut rule.texts);
        }
        Ok(rule)
    }

    /// Adds what the texts import, and what that imports. An `@word` that names no file is prose.
    fn import(&mut self, texts: &mut Vec<Text>) {
        let mut next = 0;
        while let Some(Text { path, body, .. }) = texts.get(next).cloned() {
            next += 1;
            for written in imports(&body) {
                let target = normalise(&join(path.rsplit_once('/').map_or("", |(folder, _)| folder), written));
                let leaves = written.starts_with(['~', '/']) || target.starts_with("..");
                let skipped =
                    |reason: &str| Problem::new(ProblemKind::Outside, &path, format!("its import @{written} {reason}"));
                if !leaves && (texts.iter().any(|text| text.path == target) || !self.root.join(&target).is_file()) {
                    continue;
                }
                let read = match leaves {
                    true => Err(skipped("is outside the project's root")),
                    false if texts.len() > MAX_IMPORTS => {
                        Err(skipped(&format!("is past the limit of {MAX_IMPORTS} imports")))
                    }
                    false => {
                        self.read_tracked(&target).and_then(|text| text.ok_or_else(|| skipped("is ignored by git")))
                    }
                };
                match read {
                    Ok(body) => texts.push(text_of(&target, &body)),
                    Err(problem) => self.scope.problems.push(problem),
                }
            }
        }
    }
}

fn text_of(path: &str, body: &str) -> Text {
    let body = body.trim_start_matches('\n').trim_end();
    Text { path: path.into(), body: body.into(), digest: sha256_u64(body.as_bytes()) }
}
