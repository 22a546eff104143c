//! A request at work: a view, and the right to bind, switch and save.

use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::new_project;
use super::view::View;
use crate::guide::reply::error_type::ErrorType;
use crate::guide::reply::failure::Failure;
use crate::machine::access::Action;
use crate::root::{Identity, Root};
use crate::rules::checkout::checkout_of;
use crate::runtime::{Request, Session, Target};
use crate::store::config::Config;
use crate::store::project::Project;

pub struct Turn<'a> {
    view: View<'a>,
    pub request: Request<'a>,
}

impl<'a> Deref for Turn<'a> {
    type Target = View<'a>;

    fn deref(&self) -> &View<'a> {
        &self.view
    }
}

impl<'a> Turn<'a> {
    pub fn new(view: View<'a>, request: Request<'a>) -> Self {
        Self { view, request }
    }

    pub fn bind(&mut self, path: &str) -> Result<(), Failure> {
        let limit = self.guide.settings.max_interactions_per_caller;
        if limit < usize::MAX && self.ledger.held_by(&self.caller.visitor.principal) >= limit {
            return Err(Failure::unavailable(format!(
                "This caller already holds {limit} sessions; use one of them, or try again when one has expired."
            )));
        }
        let view = &mut self.view;
        self.request.bind(path, |session| view.prepare(session))?;
        self.follow_request()
    }

    /// Looks at the repository of these paths, without binding it or storing anything. [RULE-5]
    pub fn visit(&mut self, paths: &[String]) -> Result<(), Failure> {
        let is_absolute = |path: &String| Path::new(path).is_absolute();
        let first = paths.first().filter(|_| paths.iter().all(is_absolute) && self.ledger.may_read_root());
        let top = |first: Root| Root::parse(checkout_of(first.as_str().as_ref())?.to_str()?).ok();
        let root = first.and_then(|first| Root::parse(first).ok()).and_then(top).ok_or_else(Failure::no_project)?;
        self.view.visited = Some(Session::new(String::new(), root.clone(), Identity::of(&root)).into());
        self.view.select_project()
    }

    /// [BIND-6]
    pub fn bind_pwd(&mut self, session_id: Option<&str>) -> Result<(), Failure> {
        let pwd = self.guide.settings.pwd.as_deref().ok_or_else(Failure::no_project)?;
        self.bind(pwd).or_else(|failure| {
            // Another request without an id may just have bound it.
            self.request.arrive(session_id, true, true)?;
            self.request.session().ok_or(failure)?;
            self.view.config = self.caller.tenant.config.load()?;
            self.follow_request()
        })
    }

    pub fn switch(&mut self, target: Target<'_>) -> Result<(), Failure> {
        let view = &mut self.view;
        self.request.switch(target, |session| view.prepare(session))?;
        self.follow_request()
    }

    fn follow_request(&mut self) -> Result<(), Failure> {
        self.view.session = self.request.session().cloned();
        self.view.select_project()
    }

    /// Changes the entry of the project that this request was admitted to. [LIFE-2]
    pub fn save_project<T>(
        &mut self,
        mut change: impl FnMut(&Project, &mut Value) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let session = self.session()?.clone();
        self.save(|view, config, whole| {
            let project = view.with_shared(view.ensure_entry(config, whole, &session)?);
            if let Some(shared) = &view.shared {
                // A trial on the settings in force shows whether it touches what the project file decides.
                let (before, mut after) = (project.settings(), project.settings());
                change(&project, &mut after)?;
                shared.allow(&before, &after)?;
            }
            change(&project, &mut whole["projects"][&session.key])
        })
    }

    pub fn save<T>(
        &mut self,
        change: impl FnMut(&View<'_>, &Config, &mut Value) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let result = self.view.update(change)?;
        self.view.select_project()?;
        Ok(result)
    }
}

impl View<'_> {
    /// `change` sees the configuration as it is under the lock, and nothing is saved if it fails.
    fn update<T>(
        &mut self,
        mut change: impl FnMut(&View<'_>, &Config, &mut Value) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut result = Err(Failure::unavailable("The configuration was not read; try again."));
        let tenant = &self.caller.tenant;
        self.config = tenant.config.update(&mut |config| {
            let mut whole = match config.value() {
                Value::Null if tenant.docroots.follows_config => {
                    json!({"docroot": tenant.docroots.shared, "projects": {}})
                }
                whole => whole.clone(),
            };
            result = change(self, config, &mut whole);
            result.is_ok().then_some(whole)
        })?;
        result
    }

    /// The I/O of a bind or switch: stores the project if it is new.
    fn prepare(&mut self, session: &Session) -> Result<(), Failure> {
        if new_project::stored(&self.config, session).is_ok() {
            return Ok(());
        }
        // A reader stores nothing, and sees the new project's settings all the same. [TEAM-6]
        if !self.may(Action::Record) {
            return self
                .new_entry(&self.config, session)
                .map(|(_, note)| note.into_iter().for_each(|note| self.notes.add(note)));
        }
        let saved = self.update(|view, config, whole| view.ensure_entry(config, whole, session).map(drop));
        saved.or_else(|failure| match failure.error_type() {
            // In a read-only folder the guidelines can still be read. [HOST-5]
            Some(ErrorType::Save) => {
                self.notes.take();
                self.notes
                    .add(format!("This new project is not stored, and has the default settings: {}", failure.text));
                Ok(())
            }
            _ => Err(failure),
        })
    }

    pub(crate) fn ensure_entry(
        &self,
        config: &Config,
        whole: &mut Value,
        session: &Session,
    ) -> Result<Arc<Project>, Failure> {
        let ignored = match new_project::stored(config, session) {
            Ok(project) => return Ok(project),
            Err(ignored) => ignored,
        };
        let (entry, note) = self.new_entry(config, session)?;
        let project = new_project::read(config, session, &entry)?;
        let old = std::mem::replace(&mut whole["projects"][&session.key], entry);
        if let Some(reason) = ignored {
            // [CONF-1]
            let mut aside = format!("{}-ignored", session.key);
            while config.entry(&aside).is_some() {
                aside.push_str("-ignored");
            }
            self.notes.add(format!("The stored entry {} was moved to {aside}, because {reason}.", session.key));
            whole["projects"][aside] = old;
        }
        note.into_iter().for_each(|note| self.notes.add(note));
        Ok(project)
    }
}

/// Takes a key out of a map, and leaves the others in their order.
pub fn remove(map: &mut Value, key: &str) -> Option<Value> {
    map.as_object_mut()?.shift_remove(key)
}
