//! Where a hook's rules come from: the projects of the checkouts that its context trusts.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::texts::Brief;
use crate::hosts::loading::{Loading, loaded};
use crate::project::documents::DocumentRules;
use crate::project::installation::Installation;
use crate::project::open::Project;
use crate::project::rules::Applicable;
use crate::repo::change::{Change, PathKind};
use crate::repo::checkout::place_of;
use crate::rules::select::on_request;
use crate::text::wording::{count, one_line, some_of};

const MAX_OFFERS_NAMED: usize = 8;

pub(crate) struct Sources<'a> {
    installation: &'a Installation,
    /// The top of the checkout that the context began in.
    pub home: PathBuf,
    /// Where the host was started, from there.
    pub started_in: String,
    /// By the top of each checkout. Each is opened when one of its files first comes up.
    projects: HashMap<PathBuf, Option<Project<'a>>>,
}

/// A file of a trusted checkout.
pub(crate) struct Located {
    pub top: PathBuf,
    pub path: String,
    rules: Applicable,
}

impl<'a> Sources<'a> {
    pub(crate) fn new(installation: &'a Installation, home: PathBuf, started_in: String) -> Self {
        Self { installation, home, started_in, projects: HashMap::new() }
    }

    fn project(&mut self, top: &Path) -> Option<&Project<'a>> {
        self.projects
            .entry(top.into())
            .or_insert_with(|| self.installation.project_of_host(top, &self.started_in))
            .as_ref()
    }

    fn own_documents(&mut self) -> Arc<DocumentRules> {
        self.project(&self.home.clone()).map(|project| project.rules_for(&[]).documents).unwrap_or_default()
    }

    /// The flag `hook-hold`.
    pub(crate) fn may_hold(&mut self) -> bool {
        !self.own_documents().never_holds
    }

    /// A file anywhere else brings no rules. `new_text` is what is about to be written.
    pub(crate) fn locate(&mut self, paths: &[PathBuf], new_text: Option<Arc<str>>) -> Vec<Located> {
        let places = Vec::from_iter(paths.iter().filter_map(|path| place_of(&self.home, path)));
        let change = |path| Change { new_text: new_text.clone(), ..Change::of(path, PathKind::File) };
        places.into_iter().filter_map(|(top, path)| self.located(top, change(path))).collect()
    }

    pub(crate) fn located(&mut self, top: PathBuf, change: Change) -> Option<Located> {
        let rules = self.project(&top)?.rules_for(std::slice::from_ref(&change));
        Some(Located { top, path: change.path, rules })
    }

    /// The folder that the host was started in. It is taken for a file, so that only its own rules apply.
    pub(crate) fn start(&mut self) -> Vec<Located> {
        Vec::from_iter(self.located(self.home.clone(), Change::of(&self.started_in, PathKind::File)))
    }

    /// The texts for these files, each once. `is_hosts` is asked about each, with its file's path.
    pub(crate) fn briefs(&self, files: &[Located], is_hosts: &dyn Fn(&Loading<'_>, &str) -> bool) -> Vec<Brief> {
        let (mut briefs, mut known) = (Vec::<Brief>::new(), HashMap::new());
        for (number, file) in files.iter().enumerate() {
            let Some(Some(project)) = self.projects.get(&file.top) else { continue };
            let chosen = file.rules.chosen();
            let scopes = file.rules.targets.first().map_or(&[][..], |target| &target.scopes);
            let loaded =
                loaded(&chosen, scopes, &self.started_in, |rule| file.top == self.home && is_hosts(rule, &file.path));
            for section in project.sections(&file.rules, &chosen, project) {
                let at = *known.entry(section.digest).or_insert(briefs.len());
                if at == briefs.len() {
                    briefs.push(Brief::of(&section));
                }
                briefs[at].is_hosts |= loaded.contains(&section.digest);
                briefs[at].files.push(number);
            }
        }
        briefs
    }

    /// One line on what else there is.
    pub(crate) fn pointer(&mut self, start: &[Located]) -> Brief {
        let scopes = Vec::from_iter(start.iter().flat_map(|folder| folder.rules.scopes()));
        let names = Vec::from_iter(on_request(&scopes).map(|rule| format!("{:.40}", one_line(&rule.name))));
        let mut line =
            String::from("On request, the MCP server `guide` has general guidelines (get_content \"guidelines\")");
        if !names.is_empty() {
            line += &format!(", and these rules (get_rules with `names`): {}", some_of(&names, MAX_OFFERS_NAMED));
        }
        line += ".";
        let problems = scopes.iter().flat_map(|scope| scope.left_out()).count();
        if problems > 0 {
            line += &format!(" {} left out; `mcp-guide check` says why.", count(problems, "rule file or import"));
        }
        if let Some(trouble) = &self.own_documents().trouble {
            line += &format!(" Its settings were not used in full: {trouble:.500}");
        }
        Brief::note(line)
    }
}

impl Located {
    pub(crate) fn is_file(&self) -> bool {
        self.rules.targets.iter().any(|target| target.is_file)
    }

    /// The digests of this file's own text, if it is a rule file or is imported by one.
    pub(crate) fn own_texts(&self) -> Vec<(u64, &str)> {
        let texts = self.rules.scopes().into_iter().flat_map(|scope| &scope.rules).flat_map(|rule| &rule.texts);
        let own = texts.filter(|text| self.rules.targets.iter().any(|target| target.path == text.path));
        own.map(|text| (text.digest, text.body.as_str())).collect()
    }
}
