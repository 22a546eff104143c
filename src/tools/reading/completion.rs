//! Completions for the prompt's and the URI templates' arguments.

use crate::content::actions::{commands, skills};
use crate::content::source::expression;
use crate::content::source::matching::{Underscores, search};
use crate::project::failure::Failure;
use crate::tools::context::view::View;

/// What is being typed.
pub(crate) enum Completing<'a> {
    /// A word of the prompt.
    Word,
    Name,
    /// A document of this category or collection.
    Document(&'a str),
    Command,
    Skill,
    Boolean,
}

impl View<'_> {
    /// Sorted. Without a Session, the names are those that a new project would have.
    pub(crate) fn complete(&self, completing: &Completing<'_>, typed: &str) -> Result<Vec<String>, Failure> {
        let project = match self.entry().ok() {
            Some(project) => project.clone(),
            None => crate::content::source::profiles::default_project(&self.library, &self.config.global_flags)?.into(),
        };
        let documents = |name: &str| {
            let searches = expression::resolve(&project, name).unwrap_or_default();
            let files = searches
                .iter()
                .flat_map(|found| search(&self.library, &found.category.dir, &["**"], Underscores::Skip).files);
            let stored = searches.iter().filter_map(|found| self.scene().stored(&found.category.name).ok());
            let stored: Vec<String> =
                stored.flat_map(|list| Vec::from_iter(list.iter().map(|document| document.name.clone()))).collect();
            files
                .map(|file| file.name().to_owned())
                .chain(stored)
                .map(|name| name.strip_suffix(".md").unwrap_or(&name).to_owned())
                .collect::<Vec<_>>()
        };
        let commands = || commands::listed(&self.scene()).into_iter().map(|command| command.name).collect();
        let skills = || skills::all(&self.scene()).into_iter().map(|skill| skill.name).collect();
        let names = || expression::names(&project).map(String::from).collect();
        let (prefix, candidates): (String, Vec<String>) = match (completing, typed.chars().next()) {
            (Completing::Word, Some(mark @ (':' | ';' | '_'))) => (mark.into(), commands()),
            (Completing::Word, Some('$')) => ("$".into(), skills()),
            (Completing::Word, _) => typed
                .split_once('/')
                .map_or_else(|| (String::new(), names()), |(name, _)| (format!("{name}/"), documents(name))),
            (Completing::Name, _) => (String::new(), names()),
            (Completing::Document(name), _) => (String::new(), documents(name)),
            (Completing::Command, _) => (String::new(), commands()),
            (Completing::Skill, _) => (String::new(), skills()),
            (Completing::Boolean, _) => (String::new(), vec!["false".into(), "true".into()]),
        };
        let mut found: Vec<String> =
            candidates.iter().map(|rest| format!("{prefix}{rest}")).filter(|whole| whole.starts_with(typed)).collect();
        found.sort();
        found.dedup();
        Ok(found)
    }
}
