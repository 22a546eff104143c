//! What a project starts as, when the configuration has no usable entry for it.

use std::sync::Arc;

use serde_json::{Value, json};

use super::error_type::ErrorType;
use super::failure::Failure;
use crate::content::source::library::Library;
use crate::content::source::profiles;
use crate::repo::site::Site;
use crate::root::Identity;
use crate::store::config::Config;
use crate::store::project::ProjectEntry;

/// The error says why the entry under the project's key is ignored, if there is one. [CONF-1]
pub(crate) fn stored(config: &Config, site: &Site) -> Result<Arc<ProjectEntry>, Option<String>> {
    match config.entry(&site.key).ok_or(None)? {
        Ok(project) if project.identity == site.identity => Ok(project.clone()),
        Ok(_) => Err(Some("its hash is another folder's".into())),
        Err(reason) => Err(Some(reason.clone())),
    }
}

pub(crate) fn read(config: &Config, site: &Site, entry: &Value) -> Result<Arc<ProjectEntry>, Failure> {
    let project = ProjectEntry::read(site.identity.clone(), entry, &config.global_flags);
    project
        .map(Arc::new)
        .map_err(|reason| Failure::of(ErrorType::ProjectLoad, format!("A new project can't be made: {reason}.")))
}

/// The new entry, and what to tell the agent about it.
pub(crate) fn make(
    library: &Library,
    config: &Config,
    site: &Site,
    main: Option<&Identity>,
) -> Result<(Value, Option<String>), Failure> {
    // A linked worktree starts with the settings of its main checkout. [RULE-3]
    let stored = |main: &Identity| config.entry(&main.key())?.clone().ok().filter(|entry| entry.identity == *main);
    let Some(main) = main.and_then(stored) else {
        return Ok((profiles::new_project(library, &site.identity)?, None));
    };
    let mut entry = config.value()["projects"][&main.key].clone();
    (entry["name"], entry["key"], entry["hash"]) =
        (json!(site.identity.name), json!(site.key), json!(site.identity.hash));
    // The exported files are in the other checkout.
    entry["exports"] = json!({});
    Ok((
        entry,
        Some(format!(
            "This is a git worktree, so its configuration starts as a copy of the main checkout's ({}).",
            main.key
        )),
    ))
}
