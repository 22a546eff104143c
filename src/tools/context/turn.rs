//! A request at work: a view, and the right to bind, switch and save.

use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::view::View;
use crate::machine::access::Action;
use crate::machine::pwd::{self, Pwd};
use crate::os;
use crate::project::error_type::ErrorType;
use crate::project::failure::Failure;
use crate::project::layered::Layers;
use crate::project::new_entry;
use crate::repo::git_dir::checkout_of;
use crate::repo::site::Site;
use crate::root::Root;
use crate::session::bound::BoundSession;
use crate::session::request::{BindTarget, Request};
use crate::store::config::Config;
use crate::store::project::ProjectEntry;

pub(crate) struct Turn<'a> {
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
    pub(crate) fn new(view: View<'a>, request: Request<'a>) -> Self {
        Self { view, request }
    }

    pub(crate) fn bind(&mut self, path: &str) -> Result<(), Failure> {
        self.request.seat_limit = self.guide.settings.max_interactions_per_caller;
        let view = &mut self.view;
        self.request.bind(path, |session| view.prepare(session))?;
        self.follow_request()
    }

    /// Looks at the repository of these paths, without binding it or storing anything. [RULE-5]
    pub(crate) fn visit(&mut self, paths: &[String]) -> Result<(), Failure> {
        let is_absolute = |path: &String| Path::new(&*os::native(path)).is_absolute();
        let first = paths.first().filter(|_| paths.iter().all(is_absolute) && self.ledger.may_read_root());
        let top = |first: Root| Root::parse(checkout_of(first.as_str().as_ref())?.to_str()?).ok();
        let root = first
            .and_then(|first| Root::parse(&os::native(first)).ok())
            .and_then(top)
            .ok_or_else(Failure::no_project)?;
        self.view.open(Site::of(root).into())
    }

    /// [BIND-6]
    pub(crate) fn bind_pwd(&mut self, session_id: Option<&str>) -> Result<(), Failure> {
        let path = self.guide.settings.pwd.as_deref().ok_or_else(Failure::no_project)?;
        let (mut state, mut effects, mut bound) = (Pwd::Binding { tries_left: pwd::MAX_TRIES }, Vec::new(), Ok(()));
        loop {
            let event = match effects.pop() {
                Some(pwd::Effect::Proceed) if bound.is_ok() => return bound,
                Some(pwd::Effect::Proceed) => {
                    self.view.config = self.caller.tenant.config.load()?;
                    return self.follow_request();
                }
                Some(pwd::Effect::Fail) => return bound,
                Some(pwd::Effect::Arrive) => {
                    self.request.arrive(session_id, true, true)?;
                    if self.request.session().is_some() { pwd::Event::Admitted } else { pwd::Event::NotAdmitted }
                }
                again @ (Some(pwd::Effect::BindAgain) | None) => {
                    again.into_iter().for_each(|_| self.ledger.pause());
                    bound = self.bind(path);
                    if bound.is_ok() {
                        pwd::Event::Bound
                    } else {
                        pwd::Event::Failed { is_taken: self.request.has_lost_bind }
                    }
                }
            };
            (state, effects) = pwd::transition(state, event);
        }
    }

    pub(crate) fn switch(&mut self, target: BindTarget<'_>) -> Result<(), Failure> {
        let view = &mut self.view;
        self.request.switch(target, |session| view.prepare(session))?;
        self.follow_request()
    }

    fn follow_request(&mut self) -> Result<(), Failure> {
        self.view.session = self.request.session().cloned();
        self.view.follow_session()
    }

    /// Changes the entry of the project that this request was admitted to. [LIFE-2]
    pub(crate) fn save_project<T>(
        &mut self,
        mut change: impl FnMut(&ProjectEntry, &mut Value) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let session = self.session()?.clone();
        self.save_within(Some(&session.key), |view, config, whole| {
            let project =
                Layers::entry_with(view.layers(), view.ensure_entry(config, whole, &session)?, &config.global_flags);
            if let Some(shared) = view.layers() {
                // The change is first tried on a copy, to see whether it touches a setting that the
                // project file decides.
                let (before, mut after) = (project.settings(), project.settings());
                change(&project, &mut after)?;
                shared.allow(&before, &after)?;
            }
            change(&project, &mut whole["projects"][&session.key])
        })
    }

    pub(crate) fn save<T>(
        &mut self,
        change: impl FnMut(&View<'_>, &Config, &mut Value) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.save_within(None, change)
    }

    fn save_within<T>(
        &mut self,
        project: Option<&str>,
        change: impl FnMut(&View<'_>, &Config, &mut Value) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let result = self.view.update(project, change)?;
        self.view.follow_session()?;
        Ok(result)
    }
}

impl View<'_> {
    /// Updates the configuration. `change` runs under the lock, and nothing is saved if it fails. If `project` is
    /// given, `change` may be shown only that entry.
    fn update<T>(
        &mut self,
        project: Option<&str>,
        mut change: impl FnMut(&View<'_>, &Config, &mut Value) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut result = Err(Failure::unavailable("The configuration was not read; try again."));
        let tenant = &self.caller.tenant;
        let mut has_changed = false;
        let mut apply = |config: &Config| {
            let mut whole = match config.value() {
                Value::Null if tenant.docroots.follows_config => {
                    json!({"docroot": tenant.docroots.shared, "projects": {}})
                }
                whole => whole.clone(),
            };
            result = change(self, config, &mut whole);
            has_changed = result.is_ok() && whole != *config.value();
            result.is_ok().then_some(whole)
        };
        self.config = match project {
            Some(key) => tenant.config.update_project(key, &mut apply),
            None => tenant.config.update(&mut apply),
        }?;
        self.has_stored.set(self.has_stored.get() || has_changed);
        result
    }

    fn new_entry(&self, config: &Config, site: &Site) -> Result<(Value, Option<String>), Failure> {
        new_entry::make(
            &self.own_library,
            config,
            site,
            self.ledger.may_read_root().then(|| site.main_identity()).flatten(),
        )
    }

    /// The I/O of a bind or switch: stores the project if it is new.
    fn prepare(&mut self, session: &BoundSession) -> Result<(), Failure> {
        if new_entry::stored(&self.config, session).is_ok() {
            return Ok(());
        }
        // A reader stores nothing, and sees the new project's settings all the same. [TEAM-6]
        if !self.may(Action::Record) {
            return self
                .new_entry(&self.config, session)
                .map(|(_, note)| note.into_iter().for_each(|note| self.notes.add(note)));
        }
        let saved =
            self.update(Some(&session.key), |view, config, whole| view.ensure_entry(config, whole, session).map(drop));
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
        session: &BoundSession,
    ) -> Result<Arc<ProjectEntry>, Failure> {
        let ignored = match new_entry::stored(config, session) {
            Ok(project) => return Ok(project),
            Err(ignored) => ignored,
        };
        let (entry, note) = self.new_entry(config, session)?;
        let project = new_entry::read(config, session, &entry)?;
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
pub(crate) fn remove(map: &mut Value, key: &str) -> Option<Value> {
    map.as_object_mut()?.shift_remove(key)
}
