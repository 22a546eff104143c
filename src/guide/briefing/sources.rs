//! Where a hook's rules come from: the checkouts that its context trusts, and the plan.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::plan::{Draft, Plan};
use super::texts::Brief;
use crate::hosts::Loading;
use crate::root::sha256_hex;
use crate::root::sha256_u64;
use crate::rules::checkout::place_of;
use crate::rules::select::{Aim, choose, on_request, sections};
use crate::rules::{Misnamed, Repository, Target};
use crate::text::wording::{count, one_line, some_of};

const MAX_OFFERS_NAMED: usize = 8;

pub(super) struct Sources<'a> {
    /// The top of the checkout that the context began in.
    pub home: PathBuf,
    /// Where the host was started, from there.
    pub started_in: String,
    pub plan: Plan,
    repositories: HashMap<PathBuf, Option<Repository>>,
    make_plan: Option<Box<dyn FnOnce() -> Plan + 'a>>,
}

/// A file of a trusted checkout.
pub(super) struct Located {
    pub top: PathBuf,
    pub path: String,
    targets: Vec<Target>,
}

impl<'a> Sources<'a> {
    pub fn new(
        config_folder: &Path,
        home: PathBuf,
        started_in: String,
        is_start: bool,
        draft: &'a dyn Fn(&Path) -> Draft,
    ) -> Self {
        let mut repository = open(&home, &started_in);
        let team = repository.as_mut().and_then(Repository::team);
        let version =
            team.as_ref().map_or(0, |team| sha256_u64(format!("{:?}", (&team.file.text, &team.packs)).as_bytes()));
        let below_top = team.map(|team| team.home.clone()).unwrap_or_default();
        let root: PathBuf = home.join(&below_top).components().collect();
        let file = plans_folder(config_folder).join(&sha256_hex(root.as_os_str().as_encoded_bytes())[..32]);
        let loaded = (!is_start).then(|| Plan::load(&file, version)).flatten();
        let settings = [config_folder.join("config.yaml"), config_folder.join("documents.db")];
        let make = move || Plan::make(&file, &settings, version, || draft(&root).under(&below_top));
        let (plan, make_plan) = match loaded {
            Some(plan) => (plan, Some(Box::new(make) as Box<dyn FnOnce() -> Plan>)),
            None => (make(), None),
        };
        Self { repositories: HashMap::from([(home.clone(), repository)]), home, started_in, plan, make_plan }
    }

    /// A file anywhere else brings no rules.
    pub fn locate(&mut self, paths: &[PathBuf]) -> Vec<Located> {
        let places = Vec::from_iter(paths.iter().filter_map(|path| place_of(&self.home, path)));
        places.into_iter().filter_map(|(top, path)| self.located(top, path)).collect()
    }

    fn located(&mut self, top: PathBuf, path: String) -> Option<Located> {
        if let Some(make) = self.make_plan.take_if(|_| self.plan.is_stale_for(&path)) {
            self.plan = make();
        }
        let open = || open(&top, &self.started_in);
        let targets = self.repositories.entry(top.clone()).or_insert_with(open).as_mut()?.targets(&path);
        Some(Located { top, path, targets })
    }

    /// The folder that the host was started in.
    pub fn start(&mut self) -> Vec<Located> {
        Vec::from_iter(self.located(self.home.clone(), self.started_in.clone()))
    }

    /// The texts for these files, each once. `is_hosts` is asked about each, with its file's path.
    pub fn briefs(&self, files: &[Located], is_hosts: &dyn Fn(&Loading<'_>, &str) -> bool) -> Vec<Brief> {
        let (mut briefs, mut known) = (Vec::<Brief>::new(), HashMap::new());
        for (number, file) in files.iter().enumerate() {
            let chosen = choose(&self.plan, file.targets.iter().map(|target| Aim { is_folder: false, ..target.aim() }));
            let scopes = file.targets.first().map_or(&[][..], |target| &target.scopes);
            let loaded = crate::hosts::loaded(&chosen, scopes, &self.started_in, |rule| {
                file.top == self.home && is_hosts(rule, &file.path)
            });
            for section in sections(&self.plan, &chosen) {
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
    pub fn pointer(&self, start: &[Located]) -> Brief {
        let scopes = Vec::from_iter(start.iter().flat_map(|it| it.targets.first()).flat_map(|target| &target.scopes));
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
        line.extend(
            self.plan
                .index
                .trouble
                .iter()
                .map(|trouble| format!(" Its settings were not used in full: {trouble:.500}")),
        );
        Brief::note(line)
    }
}

fn open(top: &Path, started_in: &str) -> Option<Repository> {
    Some(Repository::around(top.to_str()?, Arc::default(), Misnamed::Skip)?.started_in(started_in))
}

impl Located {
    /// For the rules that go by what is about to be written.
    pub fn expect(&mut self, text: &Arc<str>) {
        self.targets.iter_mut().flat_map(|target| &mut target.subject).for_each(|it| it.pending = Some(text.clone()));
    }

    pub fn is_file(&self) -> bool {
        self.targets.iter().any(|target| target.exists && !target.is_folder) && !self.path.is_empty()
    }

    /// The digests of this file's own text, if it is a rule file or is imported by one.
    pub fn own_texts(&self) -> Vec<(u64, &str)> {
        let rules = self.targets.iter().flat_map(|target| &target.scopes).flat_map(|scope| &scope.rules);
        let is_own = |path: &String| self.targets.iter().any(|target| target.path == *path);
        rules
            .flat_map(|rule| &rule.texts)
            .filter(|text| is_own(&text.path))
            .map(|it| (it.digest, it.body.as_str()))
            .collect()
    }
}

pub(super) fn plans_folder(config_folder: &Path) -> PathBuf {
    config_folder.join("hooks/plans")
}
