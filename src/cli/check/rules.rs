//! The repository's rule files.

use std::collections::HashSet;
use std::path::PathBuf;

use super::report::Report;
use super::report::Severity::{Error, Warning};
use crate::rules::globs::Matcher;
use crate::rules::{Repository, Trigger};
use crate::text::problem::ProblemKind;

pub struct Globs {
    pub file: PathBuf,
    pub line: usize,
    pub globs: Vec<String>,
}

pub fn check(mut repository: Repository, mut owners: Vec<Globs>, report: &mut Report) {
    for scope in repository.all() {
        for problem in &scope.problems {
            report.problem(
                if problem.kind == ProblemKind::Outside { Warning } else { Error },
                &repository.root().join(&problem.path),
                problem,
            );
        }
        for rule in &scope.rules {
            let file = repository.root().join(&rule.path);
            match &rule.trigger {
                Trigger::Globs(globs) => owners.push(Globs { file, line: rule.line, globs: globs.clone() }),
                Trigger::OnRequest if rule.description.is_empty() => {
                    report.add(
                        Warning,
                        &file,
                        1,
                        "it applies to no path and has no description, so an agent can't tell when to ask for it",
                        "add globs or a `description` to its front matter",
                    );
                }
                Trigger::OnRequest | Trigger::Folder | Trigger::Off => {}
            }
        }
    }
    // Each glob stands alone here, so that an exclusion does not hide that it matches.
    let single = |owner: &Globs| {
        Vec::from_iter(
            owner
                .globs
                .iter()
                .filter(|glob| !glob.starts_with('!'))
                .map(|glob| (owner.file.clone(), owner.line, vec![glob.clone()])),
        )
    };
    let each: Vec<_> = owners.iter().flat_map(single).collect();
    let Ok(matcher) = Matcher::new(each.iter().map(|(.., glob)| glob).enumerate()) else { return };
    let used: HashSet<usize> = repository
        .files()
        .flat_map(|path| Vec::from_iter(matcher.matches(&path).into_iter().map(|(at, _)| at)))
        .collect();
    for (_, (file, line, glob)) in each.iter().enumerate().filter(|(at, _)| !used.contains(at)) {
        report.add(
            Warning,
            file,
            *line,
            format!("the glob `{}` matches no file of the repository", glob.concat()),
            "correct it, unless those files are still to come",
        );
    }
}
