//! Keys of a rule's front matter that its format ignores.

use std::path::Path;

use serde_json::{Map, Value};

use super::finding::Finding;
use super::report::Report;
use super::report::Severity::Warning;
use crate::rules::conditions;
use crate::rules::formats::{Dialect, Trigger};
use crate::rules::reader::line_of;
use crate::rules::rule::Rule;
use crate::text::scalar::{boolean, is_truthy, text};

/// The keys that say when a rule applies, as each format's documentation spells them.
fn own_keys(dialect: Dialect) -> &'static [&'static str] {
    match dialect {
        Dialect::Plain | Dialect::Importing | Dialect::Skill => &[],
        Dialect::Paths => &["paths"],
        Dialect::Cursor => &["globs", "alwaysApply"],
        Dialect::Copilot => &["applyTo"],
        Dialect::Windsurf => &["globs", "trigger"],
        Dialect::Kiro => &["fileMatchPattern", "inclusion"],
    }
}

const GLOB_KEYS: [&str; 4] = ["globs", "paths", "applyto", "filematchpattern"];

/// Some tool reads these, or they only describe the file. They are in lower case, without `-` and `_`.
const OTHER_KEYS: &str = "alwaysapply trigger inclusion excludeagent disablemodelinvocation type mode model tools allowedtools argumenthint \
    targets root title author authors owner owners version tags keywords category categories labels priority license metadata source \
    id date created updated lastupdated status summary related scope language languages";

fn is_known(key: &str) -> bool {
    GLOB_KEYS.contains(&key) || OTHER_KEYS.split_whitespace().any(|known| known == key)
}

pub(crate) fn check(
    rule: &Rule,
    dialect: Dialect,
    (keys, whole): (&Map<String, Value>, &str),
    file: &Path,
    report: &mut Report,
) {
    let (own, is_scoped) = (own_keys(dialect), matches!(rule.trigger, Trigger::Globs(_)));
    let outcome =
        if rule.trigger == Trigger::Folder { "the rule always applies" } else { "the rule applies only on request" };
    let known = || own.iter().chain(&["description", "name"]).chain(&conditions::KEYS);
    let is_own = |key: &str| known().any(|known| known.eq_ignore_ascii_case(key));
    for (key, value) in keys.iter().filter(|(key, value)| !is_own(key) && is_truthy(value)) {
        let plain = key.replace(['_', '-'], "");
        let is_near = |known: &&&str| {
            let (known, most) = (known.to_lowercase(), if known.len() > 6 { 2 } else { 1 });
            plain.len() < 32 && !keys.contains_key(&known) && strsim::damerau_levenshtein(&plain, &known) <= most
        };
        // A file written for several tools has each tool's glob key, so a foreign key matters only
        // if the rule has no globs.
        let selects_all = text(value).is_some_and(|it| matches!(it.trim(), "**" | "**/*" | "*"));
        let is_foreign = dialect != Dialect::Skill && GLOB_KEYS.contains(&key.as_str()) && !is_scoped;
        let says_always = keys.get("alwaysapply").and_then(text).and_then(|it| boolean(&it)) == Some(true);
        let (message, fix) =
            match (known().find(is_near).filter(|_| !own.is_empty() || dialect == Dialect::Skill), own.first()) {
                (Some(meant), _) => (format!("the key `{key}` is ignored"), format!("rename it to `{meant}`")),
                _ if is_foreign && rule.trigger == Trigger::Folder && (selects_all || says_always) => continue,
                (None, Some(meant)) if is_foreign => {
                    (format!("this format ignores `{key}`, so {outcome}"), format!("rename it to `{meant}`"))
                }
                (None, None) if is_foreign => {
                    (format!("this format ignores `{key}`, so {outcome}"), "move the rule to a folder of rules".into())
                }
                (None, Some(_)) if key == "alwaysapply" && says_always && rule.trigger == Trigger::OnRequest => {
                    (format!("this format ignores `alwaysApply`, so {outcome}"), format!("set `{}` to \"**\"", own[0]))
                }
                (None, _) if dialect == Dialect::Skill || own.is_empty() || is_known(&plain) => continue,
                (None, _) => (
                    format!("no format knows the key `{key}`, so it does nothing"),
                    "remove it; to enforce a rule, write a guardrail".into(),
                ),
            };
        report.add(Finding::IgnoredKey, Warning, file, line_of(whole, key), message, fix);
    }
    if dialect == Dialect::Kiro
        && rule.trigger == Trigger::Folder
        && keys.get("filematchpattern").is_some_and(is_truthy)
        && !keys.contains_key("inclusion")
    {
        let message = "`fileMatchPattern` is ignored, so the rule always applies";
        report.add(
            Finding::IgnoredKey,
            Warning,
            file,
            line_of(whole, "filematchpattern"),
            message,
            "add `inclusion: fileMatch`",
        );
    }
}
