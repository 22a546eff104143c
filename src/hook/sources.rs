//! Where a hook's rules come from: the projects of the checkouts that the person opened.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::texts::Brief;
use crate::hosts::loading::{Loading, loadings};
use crate::hosts::tool_use::{FileWrite, ToolUse};
use crate::project::documents::DocumentRules;
use crate::project::guardrails::homes_above;
use crate::project::installation::Installation;
use crate::project::open::Project;
use crate::project::repository::Repository;
use crate::project::rules::Applicable;
use crate::project::team::file::DEFAULT_SEND_BUDGET;
use crate::project::team::folder::Team;
use crate::repo::change::{Change, Edit, PathKind};
use crate::repo::checkout::place_of;
use crate::repo::tree::Tree;
use crate::rules::rule::Rule;
use crate::rules::scope::{Scope, Unserved};
use crate::rules::select::on_request;
use crate::text::patch::diffed_files;
use crate::text::paths::parent;
use crate::text::shell::MAX_FILES;
use crate::text::wording::{count, one_line, some_of};

const MAX_OFFERS_NAMED: usize = 20;
const MAX_PROBLEMS_NAMED: usize = 3;
const MAX_DIFFS: usize = 16;
const MAX_DIFF_BYTES: u64 = 16 << 20;

pub(crate) struct Sources<'a> {
    installation: &'a Installation,
    host: &'static str,
    /// The top of the checkout that the context began in.
    pub home: PathBuf,
    /// Where the host was started, from there.
    pub started_in: String,
    /// The tops of the workspace's other folders.
    other_homes: Vec<PathBuf>,
    /// Each is opened when one of its files first comes up.
    projects: Vec<Option<Project<'a>>>,
    /// The position of each folder's project, by the top and the folder.
    nearest: HashMap<(PathBuf, String), usize>,
}

/// A file that a tool's arguments name for a change.
pub(crate) struct NamedFile<'t> {
    pub top: PathBuf,
    pub path: String,
    pub edit: &'t Edit,
    pub is_by_hand: bool,
}

/// A file of a checkout that the person opened.
pub(crate) struct Located {
    pub top: PathBuf,
    pub path: String,
    /// It is the folder that the host was started in.
    pub is_start: bool,
    project: usize,
    rules: Applicable,
}

impl<'a> Sources<'a> {
    pub(crate) fn new(
        installation: &'a Installation,
        host: &'static str,
        home: PathBuf,
        started_in: String,
        other_homes: Vec<PathBuf>,
    ) -> Self {
        Self { installation, host, home, started_in, other_homes, projects: Vec::new(), nearest: HashMap::new() }
    }

    /// The top of the opened checkout that holds a path, and the path from there.
    pub(crate) fn place(&self, path: &Path) -> Option<(PathBuf, String)> {
        [&self.home].into_iter().chain(&self.other_homes).find_map(|home| place_of(home, path))
    }

    /// The checkouts in which a command that runs in this folder is likely to change files.
    pub(crate) fn tops(&self, folder: &Path) -> Vec<PathBuf> {
        let current = self.place_of_folder(folder).map(|(top, _)| top);
        [self.home.clone()].into_iter().chain(self.other_homes.clone()).chain(current).collect()
    }

    /// The project of the `.mcp-guide` that is nearest to a folder, or else of the top.
    fn project_at(&mut self, top: &Path, folder: &str) -> usize {
        if let Some(known) = self.nearest.get(&(top.into(), folder.into())) {
            return *known;
        }
        let homes = homes_above(&mut Tree::at(top).visit(), folder);
        let owner = homes.last().map_or("", String::as_str);
        let at = *self.nearest.entry((top.into(), owner.into())).or_insert(self.projects.len());
        if at == self.projects.len() {
            self.projects.push(self.installation.project_of_host(self.host, top, owner));
        }
        self.nearest.insert((top.into(), folder.into()), at);
        at
    }

    /// The `.mcp-guide` that this very folder holds.
    pub(crate) fn team_at(&mut self, top: &Path, home: &str) -> Option<Arc<Team>> {
        let at = self.project_at(top, home);
        self.projects[at].as_ref()?.with_repository(Repository::team)?.filter(|team| team.home == home)
    }

    /// Where a command that is given this folder counts as running: there, and where the host was started.
    pub(crate) fn folders(&self, folder: &Path) -> Vec<(PathBuf, String)> {
        let others = self.other_homes.iter().map(|top| (top.clone(), String::new()));
        [(self.home.clone(), self.started_in.clone())]
            .into_iter()
            .chain(others)
            .chain(self.place_of_folder(folder))
            .collect()
    }

    pub(crate) fn place_of_folder(&self, folder: &Path) -> Option<(PathBuf, String)> {
        // Only the folders above a path count as being on the way to it.
        self.place(&folder.join("-")).map(|(top, path)| (top, parent(&path).into()))
    }

    fn own_project(&mut self) -> Option<&Project<'a>> {
        let at = self.project_at(&self.home.clone(), &self.started_in.clone());
        self.projects[at].as_ref()
    }

    fn own_documents(&mut self) -> Arc<DocumentRules> {
        self.own_project().map(|project| project.rules_for(&[]).documents).unwrap_or_default()
    }

    /// The flag `hook-hold`.
    pub(crate) fn may_hold(&mut self) -> bool {
        !self.own_documents().never_holds
    }

    /// The project file's `send-budget`.
    pub(crate) fn budget(&mut self) -> usize {
        let team = self.own_project().and_then(|project| project.with_repository(Repository::team)).flatten();
        let budget = team.and_then(|team| team.file.send_budget).unwrap_or(DEFAULT_SEND_BUDGET);
        budget.try_into().unwrap_or(usize::MAX)
    }

    /// A file anywhere else brings no rules.
    pub(crate) fn locate(&mut self, path: &Path) -> Option<Located> {
        let (top, path) = self.place(path)?;
        self.located(top, Change::of(path, PathKind::File))
    }

    /// The files that a tool's arguments say that it changes.
    pub(crate) fn locate_writes(&mut self, tool: &ToolUse) -> Vec<Located> {
        let mut files = Vec::new();
        for NamedFile { top, path, edit, .. } in self.named(tool) {
            // Removing what git ignores, or what is not there, changes nothing of the repository.
            let removed = matches!(edit, Edit::Delete).then(|| Tree::at(&top).visit().admit(&path).ok());
            let kind = match removed {
                Some(None) if top.join(&path).exists() || tool.is_command() => continue,
                Some(Some(place)) if place.is_folder => PathKind::Folder,
                _ => PathKind::File,
            };
            files.extend(self.located(top, Change { edit: edit.clone(), ..Change::of(path, kind) }));
        }
        files
    }

    pub(crate) fn named<'t>(&self, tool: &'t ToolUse) -> Vec<NamedFile<'t>> {
        let mut files = Vec::new();
        for FileWrite { path, edit, name_in_folder, is_by_hand } in &tool.writes {
            let path = name_in_folder.as_ref().filter(|_| path.is_dir()).map_or(path.clone(), |name| path.join(name));
            files.extend(self.place(&path).map(|(top, path)| NamedFile { top, path, edit, is_by_hand: *is_by_hand }));
        }
        for (diff, start) in tool.diffs.iter().take(MAX_DIFFS) {
            let text = self.place(diff).and_then(|(top, path)| {
                let tree = Tree::at(&top);
                let mut visit = tree.visit();
                visit.resolve(&path).ok().and_then(|place| visit.read(&place, MAX_DIFF_BYTES).ok())
            });
            for path in diffed_files(&text.unwrap_or_default()).into_iter().take(MAX_FILES) {
                files.extend(self.place(&start.join(path)).map(|(top, path)| NamedFile {
                    top,
                    path,
                    edit: &Edit::None,
                    is_by_hand: true,
                }));
            }
        }
        files
    }

    pub(crate) fn located(&mut self, top: PathBuf, change: Change) -> Option<Located> {
        let project = self.project_at(&top, parent(&change.path));
        let rules = self.projects[project].as_ref()?.rules_for(std::slice::from_ref(&change));
        Some(Located { top, path: change.path, is_start: false, project, rules })
    }

    /// The folder that the host was started in. It is taken for a file, so that only its own rules apply.
    pub(crate) fn start(&mut self) -> Vec<Located> {
        let (top, path) = (self.home.clone(), self.started_in.clone());
        let project = self.project_at(&top, &path);
        let rules = self.projects[project].as_ref().map(|it| it.rules_for(&[Change::of(&path, PathKind::File)]));
        Vec::from_iter(rules.map(|rules| Located { top, path, is_start: true, project, rules }))
    }

    /// The texts for these files, each once. `hosts_bytes` is asked how much of each the host sends by itself.
    pub(crate) fn briefs(&self, files: &[Located], hosts_bytes: &dyn Fn(&Loading<'_>, &str) -> usize) -> Vec<Brief> {
        let (mut briefs, mut known) = (Vec::<Brief>::new(), HashMap::new());
        for (number, file) in files.iter().enumerate() {
            let Some(project) = &self.projects[file.project] else { continue };
            let chosen = file.rules.chosen();
            let scopes = file.rules.targets.first().map_or(&[][..], |target| &target.scopes);
            let mut loaded = HashMap::new();
            for rule in loadings(&chosen, scopes, &self.home, &self.started_in).filter(|_| file.top == self.home) {
                let bytes = loaded.entry(rule.rule.key_of(rule.text)).or_insert(0);
                *bytes = hosts_bytes(&rule, &file.path).max(*bytes);
            }
            for section in project.scoped_sections(&file.rules, &chosen, project) {
                let at = *known.entry(section.key).or_insert(briefs.len());
                if at == briefs.len() {
                    briefs.push(Brief::of(&section));
                }
                briefs[at].hosts_bytes = briefs[at].hosts_bytes.max(loaded.get(&section.key).copied().unwrap_or(0));
                briefs[at].files.push(number);
            }
        }
        briefs
    }

    /// One line on what else there is.
    pub(crate) fn pointer(start: &[Located], has_server: bool) -> Brief {
        let scopes = Vec::from_iter(start.iter().flat_map(|folder| folder.rules.scopes()));
        let offer = |rule: &Rule| {
            let name = if has_server {
                format!("{:.40}", one_line(&rule.name))
            } else {
                format!("{:.200}", one_line(&rule.path))
            };
            let about = one_line(&rule.description);
            match about.char_indices().nth(160) {
                _ if about.is_empty() => name,
                Some((end, _)) => {
                    format!("{name} ({}…)", about[..end].rsplit_once(' ').map_or(&about[..end], |it| it.0))
                }
                None => format!("{name} ({about})"),
            }
        };
        let offers = Vec::from_iter(on_request(&scopes).map(offer));
        let (line, how) = match has_server {
            true => (
                "On request, the MCP server `guide` has general guidelines (get_content \"guidelines\")",
                "and these rules (get_rules with `names`)",
            ),
            false => (
                "`mcp-guide get guidelines` prints general guidelines",
                "and these files have rules to read when they apply",
            ),
        };
        let mut line = line.to_owned();
        if !offers.is_empty() {
            line += &format!(", {how}: {}", some_of(&offers, MAX_OFFERS_NAMED));
        }
        Brief::note(line + ".")
    }

    /// A sentence for each folder above these files whose rules could not all be read, and for broken settings.
    pub(crate) fn troubles(files: &[Located]) -> BTreeSet<String> {
        let mut troubles = BTreeSet::new();
        for file in files {
            // An installed package's rule files are left out on purpose, and no write should wait for that news.
            let is_strangers = |scope: &Scope| scope.unserved.iter().any(|(why, _)| *why == Unserved::Stranger);
            for scope in file.rules.scopes().into_iter().filter(|scope| scope.left_out().next().is_some()) {
                if is_strangers(scope) && !file.is_start {
                    continue;
                }
                let named =
                    Vec::from_iter(scope.left_out().map(|problem| format!("{:.300}", one_line(&problem.to_string()))));
                let (how_many, named) =
                    (count(named.len(), "rule file or import"), some_of(&named, MAX_PROBLEMS_NAMED));
                troubles.insert(format!("{how_many} left out; `mcp-guide check` says why. {named}."));
            }
            let trouble = file.rules.documents.trouble.as_deref().map(one_line);
            troubles.extend(
                trouble.map(|trouble| format!("The settings of mcp-guide were not used in full: {trouble:.500}")),
            );
        }
        troubles
    }
}

impl Located {
    pub(crate) fn is_file(&self) -> bool {
        self.rules.targets.iter().any(|target| target.is_file)
    }

    /// The keys of this file's own text, if it is a rule file or is imported by one.
    pub(crate) fn own_texts(&self) -> Vec<(u64, &str)> {
        let rules = self.rules.scopes().into_iter().flat_map(|scope| &scope.rules);
        let texts = rules.flat_map(|rule| rule.texts.iter().map(move |text| (rule, text)));
        let own = texts.filter(|(_, text)| self.rules.targets.iter().any(|target| target.path == text.path));
        own.map(|(rule, text)| (rule.key_of(text), text.body.as_str())).collect()
    }
}
