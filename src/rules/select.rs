//! The engine: paths in, sections out. It knows no Session and no template.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::conditions::{Conditions, Subject, Verdict};
use super::formats::Trigger;
use super::globs::specificity;
use super::matcher::Matcher;
use super::rule::{InPack, Rule, key};
use super::scope::Scope;
use crate::machine::offer::Owner;
use crate::root::sha256_u64;
use crate::text::paths::{below, depth, join};

/// A rule that is not one of the repository's rule files, such as a document of the docroot. Its text is
/// made only if it applies.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Candidate {
    /// Its URI.
    pub origin: String,
    /// Orders candidates that are equally specific.
    pub sort_key: String,
    pub whose: Whose,
    pub globs: Vec<String>,
    pub conditions: Conditions,
}

/// Where a candidate comes from.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Whose {
    Team,
    Pack,
    Person,
    BuiltIn,
}

#[derive(Default)]
pub(crate) struct Candidates {
    pub list: Vec<Candidate>,
    /// Owners are positions in `list`.
    pub matcher: Matcher,
}

impl Candidates {
    pub(crate) fn new(list: Vec<Candidate>) -> Self {
        Self { matcher: Matcher::of_sound(list.iter().map(|candidate| &candidate.globs).enumerate()), list }
    }
}

/// One path that rules are wanted for.
pub(crate) struct Target {
    /// From the root.
    pub path: String,
    /// It stands for the files in it.
    pub is_folder: bool,
    /// It exists, and is no folder.
    pub is_file: bool,
    pub scopes: Vec<Arc<Scope>>,
    /// `None` where the repository can't be read.
    pub subject: Option<Subject>,
}

#[derive(Clone, Copy)]
pub(crate) enum Pick<'a> {
    File(&'a Rule),
    Candidate(usize),
}

impl Pick<'_> {
    pub(crate) fn judge(self, candidates: &Candidates, subject: Option<&Subject>) -> Verdict {
        match self {
            Self::File(rule) => {
                rule.conditions.judge(subject, Some(rule.pack.as_ref().map_or(&rule.package, |pack| &pack.home)))
            }
            Self::Candidate(at) => candidates.list[at].conditions.judge(subject, None),
        }
    }

    fn pack(&self) -> Option<&InPack> {
        if let Self::File(rule) = self { rule.pack.as_deref() } else { None }
    }

    /// The end of a reason.
    pub(crate) fn credit(self) -> String {
        self.pack().map(|pack| format!("; from the pack {}", pack.name)).unwrap_or_default()
    }

    pub(crate) fn origin(self, candidates: &Candidates) -> String {
        match self {
            Self::File(rule) => rule.path.clone(),
            Self::Candidate(at) => candidates.list[at].origin.clone(),
        }
    }
}

pub(crate) struct Chosen<'a> {
    pub pick: Pick<'a>,
    pub reason: String,
    /// Fixed folders, then whether a glob chose it, then that glob's fixed characters.
    rank: (isize, bool, usize),
    /// A person's own file follows the team's.
    is_personal: bool,
}

impl<'a> Chosen<'a> {
    pub(crate) fn by_name(rule: &'a Rule) -> Self {
        Self {
            pick: Pick::File(rule),
            reason: format!("asked for by name{}", Pick::File(rule).credit()),
            rank: Default::default(),
            is_personal: false,
        }
    }
}

/// One text, as a model is to read it.
pub(crate) struct Section<'a> {
    /// A path from the root, or a URI.
    pub origin: String,
    /// Its format, or the file that imports it.
    pub kind: String,
    pub reason: String,
    pub text: Cow<'a, str>,
    pub digest: u64,
    /// As `digest`, but it differs for the same words in a rule for other files.
    pub key: u64,
    pub owner: Owner,
    /// It is one of the person's own documents.
    pub is_personal: bool,
    /// It was reached by an import or a link, so a rule that has it as its own file is the better source.
    is_indirect: bool,
}

/// What applies to any of the paths, each once, the most specific last. [RULE-4]
pub(crate) fn choose<'a>(candidates: &Candidates, targets: &'a [Target]) -> Vec<Chosen<'a>> {
    let mut found: BTreeMap<(bool, &str), Chosen<'a>> = BTreeMap::new();
    for aim @ Target { path, scopes, subject, .. } in targets {
        let subject = subject.as_ref();
        let mut add = |pick: Pick<'a>, rank, reason: &dyn Fn() -> String| {
            let (key, is_personal) = match pick {
                Pick::Candidate(at) => ((false, candidates.list[at].sort_key.as_str()), false),
                Pick::File(rule) => ((true, rule.path.as_str()), rule.format.place == "CLAUDE.local.md"),
            };
            if found.get(&key).is_none_or(|known| known.rank < rank)
                && let Verdict::Met(conditions) = pick.judge(candidates, subject)
            {
                found.insert(key, Chosen { pick, reason: reason() + &conditions + &pick.credit(), rank, is_personal });
            }
        };
        for (at, glob) in matches(&candidates.matcher, aim, "") {
            let (folders, characters) = specificity(glob);
            let reason = || if path.is_empty() { "always applies".into() } else { format!("{path} matches {glob}") };
            add(Pick::Candidate(at), (folders as isize, true, characters), &reason);
        }
        for scope in scopes {
            let above = depth(&scope.lead) as isize;
            for (at, glob) in matches(&scope.matcher, aim, &scope.lead) {
                let (folders, characters) = specificity(glob);
                let pick = Pick::File(&scope.rules[at]);
                add(pick, (folders as isize - above, true, characters), &|| {
                    format!("{} matches {glob}", join(&scope.lead, path))
                });
            }
            for rule in scope.for_folder.iter().map(|at| &scope.rules[*at]) {
                let (rank, reason) = match above > 0 || rule.folder.is_empty() {
                    true => (-above, "always applies".into()),
                    false => (depth(&rule.folder) as isize, format!("{path} is in {}/", rule.folder)),
                };
                add(Pick::File(rule), (rank, false, 0), &|| reason.clone());
            }
        }
    }
    let mut found: Vec<Chosen<'a>> = found.into_values().collect();
    // Packs come first, so that the repository has the last word. [SHARE-4]
    found.sort_by_key(|chosen| {
        (chosen.pick.pack().map_or(usize::MAX, |pack| pack.order), chosen.rank, chosen.is_personal)
    });
    found
}

fn matches<'a>(matcher: &'a Matcher, aim: &Target, lead: &str) -> Vec<(usize, &'a str)> {
    let path = join(lead, &aim.path);
    let mut found = matcher.matches(&path);
    if aim.is_folder {
        found.extend(matcher.matches_folder(&path));
    }
    found
}

/// The origins of the rules that a folder among the targets may hold files for.
pub(crate) fn undecided(candidates: &Candidates, targets: &[Target], chosen: &[Chosen<'_>]) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for Target { path, scopes, .. } in targets.iter().filter(|target| target.is_folder) {
        found.extend(candidates.matcher.may_match_in(path).map(|at| candidates.list[at].origin.clone()));
        for scope in scopes {
            found.extend(scope.matcher.may_match_in(&join(&scope.lead, path)).map(|at| scope.rules[at].path.clone()));
        }
    }
    &found - &chosen.iter().map(|chosen| chosen.pick.origin(candidates)).collect()
}

/// What a model may ask for by name. Of the copies that a generator made, only the first.
pub(crate) fn on_request<'a>(scopes: &[&'a Arc<Scope>]) -> impl Iterator<Item = &'a Rule> {
    let mut seen = HashSet::new();
    let rules = scopes.iter().flat_map(|scope| scope.visible());
    rules.filter(move |rule| rule.trigger == Trigger::OnRequest && seen.insert((&rule.name, rule.texts[0].digest)))
}

/// Why a rule that was not chosen for a path is not, its conditions aside; `None` if they are why.
pub(crate) fn why_not(scope: &Scope, at: usize, path: &str) -> Option<String> {
    let rule = &scope.rules[at];
    let is_near = !scope.lead.is_empty() || below(path, &rule.folder).is_some();
    Some(match &rule.trigger {
        Trigger::Folder if is_near => return None,
        Trigger::Off => rule.off_because.into(),
        Trigger::Globs(globs) => why_unmatched(&scope.matcher, at, globs, &join(&scope.lead, path))?,
        Trigger::OnRequest if rule.is_hidden => "its `disable-model-invocation` keeps it for people to ask for".into(),
        Trigger::OnRequest if is_near => format!("it is offered on request, as `{}`", rule.name),
        Trigger::OnRequest | Trigger::Folder => format!("it is for {}/", rule.folder),
    })
}

/// `None` if it is matched.
pub(crate) fn why_unmatched(matcher: &Matcher, owner: usize, globs: &[String], path: &str) -> Option<String> {
    let is_matched = matcher.matches(path).iter().any(|(matched, _)| *matched == owner);
    (!is_matched).then(|| {
        matcher.exclusion(owner, path).map_or_else(
            || format!("its globs don't select this path: {}", globs.join(", ")),
            |glob| format!("{glob} excludes this path"),
        )
    })
}

/// One section for each text and the files that it is for. A file that only imports others gives none.
pub(crate) fn sections<'a>(
    candidates: &Candidates,
    chosen: &[Chosen<'a>],
    text_of: impl Fn(usize) -> Option<String>,
) -> Vec<Section<'a>> {
    let mut all = Vec::new();
    for Chosen { pick, reason, .. } in chosen {
        match *pick {
            Pick::Candidate(at) => all.extend(text_of(at).map(|text| {
                let (candidate, digest) = (&candidates.list[at], sha256_u64(text.trim().as_bytes()));
                Section {
                    origin: candidate.origin.clone(),
                    kind: "docroot".into(),
                    reason: reason.clone(),
                    digest,
                    key: key(digest, "", &candidate.globs),
                    text: text.into(),
                    owner: match candidate.whose {
                        Whose::Team | Whose::Person => Owner::Repository,
                        Whose::Pack => Owner::Pack,
                        Whose::BuiltIn => Owner::BuiltIn,
                    },
                    is_personal: candidate.whose == Whose::Person,
                    is_indirect: false,
                }
            })),
            Pick::File(rule) => {
                let texts = rule.texts.iter().enumerate().filter(|(_, text)| !text.only_imports);
                all.extend(texts.map(|(at, text)| Section {
                    origin: text.real.as_ref().unwrap_or(&text.path).clone(),
                    kind: if at == 0 { rule.format.name.into() } else { format!("imported by {}", rule.path) },
                    reason: reason.clone(),
                    text: Cow::from(&text.body),
                    digest: text.digest,
                    key: rule.key_of(text),
                    owner: if rule.pack.is_some() { Owner::Pack } else { Owner::Repository },
                    is_personal: false,
                    is_indirect: at > 0 || text.real.is_some(),
                }));
            }
        }
    }
    all.retain(|section| !section.text.trim().is_empty());
    each_once(all, |section| section.key)
}

/// Of the sections that are the same by `identity`, the most specific stays.
pub(crate) fn each_once(mut all: Vec<Section<'_>>, identity: fn(&Section<'_>) -> u64) -> Vec<Section<'_>> {
    let direct: HashSet<u64> = all.iter().filter(|section| !section.is_indirect).map(identity).collect();
    let mut given = HashSet::new();
    all.reverse();
    all.retain(|section| {
        !(section.is_indirect && direct.contains(&identity(section))) && given.insert(identity(section))
    });
    all.reverse();
    all
}

impl std::fmt::Display for Section<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        writeln!(f, "--- {} ({}; {}) ---\n{}", self.origin, self.kind, self.reason, self.text.trim_end())
    }
}
