//! One person's config folder and docroot, as a command or a hook uses them.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::open::{KnownTools, Naming, Project};
use super::repository::Repository;
use super::shelf::Shelf;
use super::tenant::Tenant;
use crate::machine::access::{Role, Toolset};
use crate::os;
use crate::repo::checkout::named_folder;
use crate::repo::site::Site;
use crate::root::Root;
use crate::rules::finder::Misnamed;

pub(crate) struct Installation {
    pub config_folder: PathBuf,
    pub tenant: Tenant,
    /// The folders that the person named, each after its option.
    pub named_folders: Vec<[String; 2]>,
    pub prompt_name: String,
    pub tool_prefix: String,
    pub tools: &'static dyn KnownTools,
}

impl Installation {
    /// The project whose root a person named. Looking at it stores nothing but caches.
    pub(crate) fn project(&self, root: &Path) -> Result<Project<'_>, String> {
        let repository = Repository::around(&named_folder(root)?.to_string_lossy(), Arc::default(), Misnamed::Name);
        self.project_of(repository.ok_or("the folder can't be read")?, String::new())
    }

    /// The project that a hook uses for a folder of a checkout. Its root is the nearest folder with a
    /// `.mcp-guide`, or else the top. Paths start at the top, since the host may write anywhere.
    pub(crate) fn project_of_host(&self, host: &'static str, top: &Path, folder: &str) -> Option<Project<'_>> {
        let repository = Repository::around(top.to_str()?, Arc::default(), Misnamed::Skip)?;
        let mut repository = repository.for_hook(folder, self.tenant.shelves.last_good.clone());
        let lead = repository.team().map(|team| team.home.clone()).unwrap_or_default();
        Some(Project { host: Some(host), ..self.project_of(repository, lead).ok()? })
    }

    fn project_of(&self, repository: Repository, lead: String) -> Result<Project<'_>, String> {
        let root = os::native(&repository.root().join(&lead).to_string_lossy()).into_owned();
        let site =
            Site::of(Root::parse(&root).map_err(|reason| format!("{root} can't be a project's root: {reason}"))?);
        let (prompt_name, tool_prefix) = (&self.prompt_name, &self.tool_prefix);
        let naming = Naming { prompt_name, tool_prefix, tools: self.tools, role: Role::Reader, toolset: Toolset::All };
        let own_shelf = Some(Mutex::new(Shelf { repository: Some(repository), ..Shelf::default() }));
        Ok(Project { lead, own_shelf, ..Project::new(&self.tenant, site.into(), true, naming) })
    }
}
