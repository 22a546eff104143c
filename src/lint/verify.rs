//! `mcp-guide verify`: holds a checkout's changes against its guardrails. [GUARD-9]

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::finding::Finding;
use super::report::Severity::{Error, Warning};
use super::report::{Diagnostic, Report};
use super::team::silence;
use crate::guardrails::guardrail::Guardrail;
use crate::guardrails::judge::{Breach, FileChange, Judge, Judgement, LazyText, Offence};
use crate::machine::enforcement::Level;
use crate::os;
use crate::project::guardrails::{GuardrailSource, guardrails_in_commit, home_of_own_file};
use crate::project::team::folder::{CONFIG, Team};
use crate::repo::blobs::Blobs;
use crate::repo::differences::{Differences, FileVersion};
use crate::repo::file_text::FileText;
use crate::repo::git_dir::{GitDir, checkout_of};
use crate::repo::tree::Tree;
use crate::repo::walk::walk_one_checkout;
use crate::rules::finder::FOLDER;
use crate::text::paths::below;
use crate::text::wording::{count, suggest};

const TIME_FOR_A_FILE: Duration = Duration::from_secs(10);
/// Past this many findings, each id gets its count.
const SCREENFUL: usize = 8;
pub(crate) const MAX_COMMITS: u32 = 100_000;

/// Which changes are judged.
#[derive(Clone, Copy)]
pub(crate) enum Extent<'a> {
    Worked,
    /// With the index file that git gives a pre-commit hook.
    Staged(Option<&'a Path>),
    Since(&'a str),
    All,
    History(usize),
}

pub(crate) struct Verification {
    pub top: PathBuf,
    pub report: Report,
    /// The checkout's own, without those of a base.
    pub guardrails: Vec<Rc<Guardrail>>,
    /// How many commits `History` judged.
    pub commits: usize,
    /// Some of it could not be judged, so it must not pass.
    pub is_incomplete: bool,
}

struct Verifier {
    top: PathBuf,
    git: Option<(GitDir, Blobs)>,
    /// What could not be judged.
    obstacles: Report,
    report: Report,
    /// The change since the base edits a project file, and so may have excused itself.
    edits_excuses: bool,
}

/// `root` is any folder of the checkout. With any ids in `only`, no other guardrail is tried.
/// The error says why nothing could be judged.
pub(crate) fn verify(root: &Path, extent: Extent<'_>, only: &[String]) -> Result<Verification, String> {
    let root = os::canonical(root).map_err(|error| format!("{}: {error}", root.display()))?;
    let top = checkout_of(&root).unwrap_or(&root).to_owned();
    let git = GitDir::of(&top).map(|git_dir| (git_dir.clone(), Blobs::of(&git_dir)));
    let mut verifier =
        Verifier { top, git, obstacles: Report::default(), report: Report::default(), edits_excuses: false };
    let (teams, files) = verifier.look_around(matches!(extent, Extent::All))?;
    let mut sources = Vec::from_iter(teams.iter().flat_map(Team::guardrails).filter(|it| it.disabled_by.is_none()));
    let ids = || sources.iter().map(|it| it.placement.id.as_str());
    if let Some(name) = only.iter().find(|name| ids().all(|id| below(id, name).is_none())) {
        return Err(format!("--only {name}: no guardrail that is on has that id.{}", suggest(name, ids())));
    }
    sources.retain(|it| only.is_empty() || only.iter().any(|name| below(&it.placement.id, name).is_some()));
    let (guardrails, mut commits) = (verifier.sound(&sources, false), 0);
    let is_seen = |it: &Rc<Guardrail>| match extent {
        Extent::All => it.kind.reads_text(),
        Extent::History(_) => true,
        _ => !it.kind.is_only_for_hooks(),
    };
    if !only.is_empty() && !guardrails.is_empty() && !guardrails.iter().any(is_seen) {
        return Err("--only names no guardrail that can be judged here. `--all` takes `syntax`, `text` and `needs`, and only the hook sees `command`, `run` and `by-hand`.".into());
    }
    let judge = Judge::new(guardrails.clone());
    match extent {
        Extent::All => {
            let all = files.into_iter().map(|path| (path, (FileVersion::Missing, FileVersion::OnDisk))).collect();
            let found = verifier
                .judge(&Judge::new(guardrails.iter().filter(|it| it.kind.reads_text()).cloned().collect()), &all);
            verifier.note(found, None);
        }
        Extent::Worked | Extent::Staged(_) => verifier.uncommitted(&judge, extent)?,
        Extent::Since(base) => {
            verifier.since(base, &sources, guardrails.clone()).map_err(|reason| format!("--base {base}: {reason}"))?
        }
        Extent::History(wanted) => commits = verifier.history(&judge, wanted)?,
    }
    let Verifier { top, mut obstacles, mut report, edits_excuses, .. } = verifier;
    // Only a file that can't be judged may be excused, and never a breach or a broken guardrail.
    let mut excusable = Report(obstacles.0.extract_if(.., |it| it.id == Finding::NotJudged.id()).collect());
    let unjudged = excusable.0.clone();
    teams.iter().for_each(|team| silence(team, &mut excusable));
    // As with a new waiver, the reviewer is to see it.
    report.0.extend(unjudged.difference(&excusable.0).filter(|_| edits_excuses).map(|it| Diagnostic {
        severity: Warning,
        fix: "the project file, which this change edits, excuses that; review both".into(),
        ..it.clone()
    }));
    let is_incomplete = !obstacles.0.is_empty() || (!excusable.0.is_empty() && commits == 0);
    report.0.extend(obstacles.0.into_iter().chain(excusable.0));
    Ok(Verification { top, report, guardrails, commits, is_incomplete })
}

impl Verifier {
    fn git(&self) -> Result<&(GitDir, Blobs), String> {
        self.git.as_ref().ok_or_else(|| {
            format!("{} is in no git repository, so nothing shows what changed; pass --all", self.top.display())
        })
    }

    /// Each `.mcp-guide`; and, if they are wanted, all files.
    fn look_around(&mut self, wants_files: bool) -> Result<(Vec<Team>, Vec<String>), String> {
        let (tree, mut homes, mut files) = (Arc::new(Tree::at(&self.top)), BTreeSet::new(), Vec::new());
        let mut visit = tree.visit();
        let (_, cut) = walk_one_checkout(&mut visit, |walked| {
            // One that lies within another is a pack's.
            let is_home = walked.name == FOLDER && home_of_own_file(walked.folder).is_none();
            homes.extend(is_home.then(|| walked.folder.to_owned()));
            files.extend((wants_files && !walked.is_folder && !walked.is_ignored()).then(|| walked.path()));
        });
        if let Some(problem) = cut.iter().chain(&visit.unusable).next() {
            return Err(problem.to_string());
        }
        let teams = Vec::from_iter(homes.iter().filter_map(|home| Team::find(&tree, home, None).0));
        for problem in teams.iter().flat_map(|team| &team.problems) {
            self.obstacles.problem(Finding::BadProjectFile, Error, &self.top.join(&problem.path), problem);
        }
        Ok((teams, files))
    }

    /// A change must be able to mend a guardrail that is broken at its base, so that is only a warning.
    fn sound(&mut self, sources: &[GuardrailSource], is_base: bool) -> Vec<Rc<Guardrail>> {
        let mut sound = Vec::new();
        for source in sources {
            let (file, id) = (self.top.join(&source.file), &source.placement.id);
            match source.guardrail() {
                Ok(guardrail) => sound.push(guardrail),
                Err((line, reason)) if is_base => {
                    self.report.reason(
                        Finding::BadGuardrail,
                        Warning,
                        &file,
                        line,
                        &format!("`{id}` is broken at the base: {reason}"),
                    );
                }
                Err((line, reason)) => self.obstacles.reason(Finding::BadGuardrail, Error, &file, line, &reason),
            }
        }
        sound
    }

    fn text<'a>(&'a self, path: &'a str, version: &'a FileVersion) -> LazyText<'a> {
        Box::new(move || match (version, &self.git) {
            (FileVersion::Missing, _) => FileText::Missing,
            (FileVersion::OnDisk, _) => match Tree::at(&self.top).visit().resolve(path) {
                Ok(place) if place.real.eq_ignore_ascii_case(path) => FileText::read(&self.top.join(place.real)),
                _ => FileText::Missing,
            },
            (FileVersion::Id(id), Some((_, blobs))) => blobs.text(id),
            _ => FileText::Unread("its earlier text is not known".into()),
        })
    }

    fn judge(&self, judge: &Judge, differences: &Differences) -> Judgement {
        let changes = Vec::from_iter(differences.iter().map(|(path, (old, new))| FileChange {
            path: path.clone(),
            old: self.text(path, old),
            new: self.text(path, new),
            is_by_hand: false,
            is_ignored: false,
        }));
        let current = Cell::new((usize::MAX, Instant::now()));
        let is_late = |at: usize| {
            if current.get().0 != at {
                current.set((at, Instant::now()));
            }
            current.get().1.elapsed() > TIME_FOR_A_FILE
        };
        let mut judgement = judge.files(&changes, &is_late);
        judgement
            .breaches
            .extend(judge.duties(&changes).into_iter().filter(|it| !it.guardrail.kind.is_only_for_hooks()));
        judgement
    }

    fn note(&mut self, Judgement { mut breaches, unjudged }: Judgement, commit: Option<String>) {
        // The base's version of a guardrail may have found the same.
        breaches.sort_by_key(|breach| (breach.key, breach.level()));
        breaches.dedup_by_key(|breach| breach.key);
        let mut matches = BTreeSet::new();
        breaches.retain(|it| {
            matches.insert((
                it.guardrail.id.clone(),
                it.path.clone(),
                it.excerpt.as_ref().map(|it| (it.line, it.matched.start)),
            ))
        });
        self.report.0.extend(
            breaches.iter().map(|breach| Diagnostic { commit: commit.clone(), ..diagnostic(&self.top, breach) }),
        );
        for (path, reason) in unjudged {
            let fix = "leave it out of each guardrail's `files`, or name it under `check: {ignore: {not-judged: [...]}}` in the project file";
            self.obstacles.add(
                Finding::NotJudged,
                Error,
                &self.top.join(path),
                1,
                format!("it was not judged, since {reason}"),
                fix,
            );
        }
    }

    fn uncommitted(&mut self, judge: &Judge, extent: Extent<'_>) -> Result<(), String> {
        let (git_dir, _) = self.git()?;
        let against = |commit: Option<&str>| match extent {
            Extent::Staged(index_file) => git_dir.staged(commit, index_file),
            _ => git_dir.worked(&self.top, commit),
        };
        // Before the first commit HEAD names none. Whatever else is wrong, the comparison tells.
        let head = git_dir.commit_of("HEAD").ok();
        let mut found = self.judge(judge, &against(head.as_deref())?);
        // What a merge brings is not this commit's doing.
        if let Some(other) = git_dir.merging() {
            let keys = BTreeSet::from_iter(self.judge(judge, &against(Some(&other))?).breaches.iter().map(|it| it.key));
            found.breaches.retain(|breach| keys.contains(&breach.key));
        }
        self.note(found, None);
        Ok(())
    }

    fn since(&mut self, base: &str, own: &[GuardrailSource], mut guardrails: Vec<Rc<Guardrail>>) -> Result<(), String> {
        let (git_dir, blobs) = self.git()?;
        let tip = git_dir.commit_of(base)?;
        let fork = git_dir.fork_from(&tip)?;
        let differences = git_dir.worked(&self.top, Some(&fork))?;
        let ((mut theirs, faults), (at_fork, _)) = (
            guardrails_in_commit(&git_dir.files_of(&tip)?, blobs),
            guardrails_in_commit(&git_dir.files_of(&fork)?, blobs),
        );
        let by_name = |sources: &[GuardrailSource]| {
            let on = sources.iter().filter(|it| it.disabled_by.is_none());
            BTreeMap::from_iter(on.map(|it| {
                ((it.placement.home.clone(), it.placement.id.clone()), (it.text.clone(), it.placement.scope.clone()))
            }))
        };
        let (own, at_fork, name) = (by_name(own), by_name(&at_fork), |it: &GuardrailSource| {
            (it.placement.home.clone(), it.placement.id.clone())
        });
        theirs.retain(|it| {
            it.disabled_by.is_none() && own.get(&name(it)) != Some(&(it.text.clone(), it.placement.scope.clone()))
        });
        for source in theirs.iter().filter(|it| at_fork.contains_key(&name(it)) && !own.contains_key(&name(it))) {
            let message = format!("this change removes or disables the guardrail `{}`", source.placement.id);
            let fix = "restore it, unless that is meant; it applies until the change is merged";
            self.report.add(Finding::RemovedGuardrail, Warning, &self.top.join(&source.file), 1, message, fix);
        }
        for (file, (line, reason)) in faults {
            self.report.reason(
                Finding::BadProjectFile,
                Warning,
                &self.top.join(file),
                line,
                &format!("at the base, {reason}"),
            );
        }
        self.edits_excuses = differences.keys().any(|path| path.ends_with(CONFIG));
        guardrails.extend(self.sound(&theirs, true));
        let found = self.judge(&Judge::new(guardrails), &differences);
        self.note(found, None);
        Ok(())
    }

    /// Gives the number of commits that it judged.
    fn history(&mut self, judge: &Judge, wanted: usize) -> Result<usize, String> {
        let git_dir = self.git()?.0.clone();
        let commits = if git_dir.commit_of("HEAD").is_ok() { git_dir.last_commits(wanted)? } else { Vec::new() };
        let ends = git_dir.shallow_ends();
        if let Some(at) = commits.iter().position(|(id, _)| ends.contains(id)) {
            return Err(format!(
                "this clone is too shallow: it can show {}; run `git fetch --deepen={wanted}`",
                count(at, "commit")
            ));
        }
        for (id, subject) in &commits {
            let found = self.judge(judge, &git_dir.of_commit(id)?);
            self.note(found, Some(format!("{id:.10} {subject:.100}")));
        }
        Ok(commits.len())
    }
}

fn diagnostic(top: &Path, breach: &Breach) -> Diagnostic {
    let severity = if breach.level() == Level::Deny { Error } else { Warning };
    let message = match breach.quotation() {
        Some(quotation) => format!("this file {}. {quotation}", breach.deed()),
        None => format!("this file {}", breach.deed()),
    };
    let (guardrail, line) = (&breach.guardrail, breach.line().unwrap_or(1));
    Diagnostic {
        is_waived: breach.offence == Offence::Waiver,
        excerpt: breach.excerpt.as_ref().map(|it| (it.text.clone(), it.matched.start, it.matched.end)),
        ..Diagnostic::new(&guardrail.id, severity, &top.join(&breach.path), line, message, guardrail.message.clone())
    }
}

impl Verification {
    /// The last line of a report for people.
    pub(crate) fn summary(&self) -> String {
        let mut by_id = BTreeMap::<&str, usize>::new();
        self.report.0.iter().for_each(|it| *by_id.entry(&it.id).or_default() += 1);
        let each =
            by_id.iter().filter(|_| self.report.0.len() > SCREENFUL).map(|(id, count)| format!("{count:>6} {id}\n"));
        let totals = String::from_iter(each) + &super::formats::totals(&self.report);
        match self.guardrails.len() {
            _ if self.is_incomplete => format!("{}; not all could be judged\n", totals.trim_end()),
            0 if self.report.0.is_empty() => {
                format!("There are no guardrails in {FOLDER}/guardrails, so nothing was judged.\n")
            }
            _ => totals,
        }
    }
}
