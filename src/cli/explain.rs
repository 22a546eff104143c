//! `mcp-guide explain`: which rules apply to a path, and why the others don't.

use std::path::Path;

use clap::builder::styling::Style;

use super::options::Cli;
use super::output::{Exit, print};
use super::terminal::{Terminal, project_root};
use crate::guide::tools::rules::{Source, applying, inside};
use crate::rules::{Trigger, globs};
use crate::text::paths::is_below;
use crate::text::wording::count;

const HEADING: Style = Style::new().bold();

pub fn run(cli: &Cli, path: &Path, project: Option<&Path>) -> Exit {
    let here = std::env::current_dir().map_err(|error| error.to_string())?;
    // With --project the path starts there; otherwise it is as the shell completed it.
    let (root, path) = (project_root(project), if project.is_some() { path.into() } else { here.join(path) });
    let report = Terminal::bound(cli, &root)?.look(|view| {
        let path = inside(&view.session()?.root, &path.to_string_lossy())?;
        let (catalogue, above, all) = view.with_shelf(|shelf| {
            let (above, all) = shelf
                .repository
                .as_mut()
                .map(|repository| (repository.above(&path), repository.all()))
                .unwrap_or_default();
            Ok((shelf.catalogue.clone(), above, all))
        })?;
        let paths = [(path.clone(), above)];
        let applying = applying(&catalogue, &paths);
        let size = |source| match source {
            Source::File(rule) => rule.texts.iter().map(|text| text.body.len()).sum(),
            Source::Document(shelved) => shelved.text(view, view).map_or(0, |text| text.len()),
        };
        let applies: Vec<String> = applying
            .iter()
            .map(|rule| format!("{} ({}): {}", rule.source.origin(), count(size(rule.source), "byte"), rule.reason))
            .collect();
        let unmatched = |all: &[String]| {
            let excludes = |glob: &&String| {
                glob.starts_with('!') && globs::compile(glob).is_ok_and(|glob| glob.compile_matcher().is_match(&path))
            };
            all.iter().find(excludes).map_or_else(
                || format!("its globs don't select this path: {}", all.join(", ")),
                |glob| format!("{glob} excludes this path"),
            )
        };
        let files = all.iter().flat_map(|scope| &scope.rules).map(|rule| {
            let why = match &rule.trigger {
                Trigger::Off => "its `paths` is empty, which turns it off".into(),
                Trigger::Globs(globs) => unmatched(globs),
                Trigger::OnRequest if rule.folder.is_empty() || is_below(&path, &rule.folder) => {
                    format!("it is offered on request, as `{}`", rule.name)
                }
                Trigger::OnRequest | Trigger::Folder => format!("it is for {}/", rule.folder),
            };
            (Source::File(rule), why)
        });
        let documents = catalogue
            .documents
            .iter()
            .filter(|shelved| !shelved.globs.is_empty())
            .map(|shelved| (Source::Document(shelved), unmatched(&shelved.globs)));
        let others = documents
            .chain(files)
            .filter(|(source, _)| applying.iter().all(|rule| rule.source.origin() != source.origin()));
        let others: Vec<String> = others
            .map(|(source, why)| format!("{} ({}): {why}", source.origin(), count(size(source), "byte")))
            .collect();
        let broken: Vec<String> = catalogue
            .problems
            .iter()
            .chain(all.iter().flat_map(|scope| &scope.problems))
            .map(ToString::to_string)
            .collect();
        let first = if applies.is_empty() { format!("No rule applies to {path}.\n") } else { String::new() };
        let sections = [
            (format!("These apply to {path}, the most specific last:"), applies),
            ("These don't:".into(), others),
            ("These can't be used:".into(), broken),
        ];
        let shown = sections
            .iter()
            .filter(|(_, lines)| !lines.is_empty())
            .map(|(heading, lines)| format!("{HEADING}{heading}{HEADING:#}\n  {}\n", lines.join("\n  ")));
        Ok(first + &shown.collect::<Vec<_>>().join("\n"))
    })?;
    print(report)
}
