//! What a Session's project starts as, when the configuration has no usable entry for it.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::content::source::library::Library;
use crate::content::source::profiles;
use crate::guide::reply::error_type::ErrorType;
use crate::guide::reply::failure::Failure;
use crate::root::{Identity, Root};
use crate::rules::git_dir::{GitDir, checkout_of};
use crate::runtime::{Ledger, Session};
use crate::store::config::Config;
use crate::store::project::Project;

/// The error says why the entry under the Session's key is ignored, if there is one. [CONF-1]
pub fn stored(config: &Config, session: &Session) -> Result<Arc<Project>, Option<String>> {
    match config.entry(&session.key).ok_or(None)? {
        Ok(project) if project.identity == session.identity => Ok(project.clone()),
        Ok(_) => Err(Some("its hash is another folder's".into())),
        Err(reason) => Err(Some(reason.clone())),
    }
}

pub fn read(config: &Config, session: &Session, entry: &Value) -> Result<Arc<Project>, Failure> {
    let project = Project::read(session.identity.clone(), entry, &config.global_flags);
    project
        .map(Arc::new)
        .map_err(|reason| Failure::of(ErrorType::ProjectLoad, format!("A new project can't be made: {reason}.")))
}

/// The new entry, and what to tell the agent about it.
pub fn entry(
    library: &Library,
    ledger: &dyn Ledger,
    config: &Config,
    session: &Session,
) -> Result<(Value, Option<String>), Failure> {
    let Some(main) = main_checkout(ledger, config, session) else {
        return Ok((profiles::new_project(library, &session.identity)?, None));
    };
    let mut entry = config.value()["projects"][&main.key].clone();
    (entry["name"], entry["key"], entry["hash"]) =
        (json!(session.identity.name), json!(session.key), json!(session.identity.hash));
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

/// The stored project of the checkout that this root is a linked worktree of. [RULE-3]
fn main_checkout(ledger: &dyn Ledger, config: &Config, session: &Session) -> Option<Arc<Project>> {
    let main = main_identity(ledger, session)?;
    config.entry(&main.key())?.clone().ok().filter(|project| project.identity == main)
}

/// For a root in a linked worktree: the project at the same place in the main checkout.
pub fn main_identity(ledger: &dyn Ledger, session: &Session) -> Option<Identity> {
    let is_own_name = Identity::of(&session.root) == session.identity;
    let root = Some(Path::new(session.root.as_str()))
        .filter(|root| is_own_name && root.is_absolute() && ledger.may_read_root())?;
    let top = checkout_of(root)?;
    let main = GitDir::of(top)?.main_checkout()?.join(root.strip_prefix(top).ok()?);
    Some(Identity::of(&Root::parse(main.to_str()?).ok()?))
}
