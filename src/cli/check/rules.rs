//! The repository's rule files.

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
        for (_, problem) in &scope.unserved {
            report.problem(Warning, &repository.root().join(&problem.path), problem);
        }
        // The globs of a folder above the root are about more than the root.
        for rule in scope.rules.iter().filter(|_| scope.lead.is_empty()) {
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
    let matcher = Matcher::of_sound(owners.iter().map(|owner| &owner.globs).enumerate());
    for (at, glob) in matcher.unmatched(repository.files()) {
        report.add(
            Warning,
            &owners[at].file,
            owners[at].line,
            format!("the glob `{glob}` matches no file of the repository"),
            "correct it, unless those files are still to come",
        );
    }
}
