//! The shapes of the project file and of a guardrail, as JSON Schemas for editors. The files are read by
//! code that can name a line and a fix; a test holds its keys against these types.
#![allow(dead_code, reason = "only their schemas are used")]

use std::collections::BTreeMap;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use crate::guardrails::starters::starter_names;

#[derive(JsonSchema)]
#[serde(untagged)]
enum OneOrMore<T> {
    One(T),
    More(Vec<T>),
}

type Texts = OneOrMore<String>;

/// A number of bytes, or a text such as 32kb.
#[derive(JsonSchema)]
#[serde(untagged)]
enum SizeShape {
    Bytes(u64),
    Text(String),
}

/// The project file of mcp-guide: .mcp-guide/config.yaml.
#[derive(JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct ProjectShape {
    /// The format's version.
    #[schemars(range(min = 1, max = 1))]
    version: Option<u8>,
    /// The least version of mcp-guide, such as ">=0.2".
    requires: Option<String>,
    /// Built-in guidelines, such as rust or docker.
    profiles: Option<Texts>,
    categories: Option<BTreeMap<String, CategoryShape>>,
    collections: Option<BTreeMap<String, CollectionShape>>,
    /// Project flags, such as start-content.
    flags: Option<BTreeMap<String, Value>>,
    /// Shared guidance, which `mcp-guide pack add` writes here.
    packs: Option<BTreeMap<String, PackShape>>,
    /// The starter sets of guardrails that are on. Those in .mcp-guide/guardrails need no entry.
    #[schemars(extend("items" = {"enum": Vec::from_iter(starter_names())}))]
    guardrails: Option<Vec<String>>,
    /// Rule files, packs' rules and guardrails that are off.
    disable: Option<OneOrMore<DisabledShape>>,
    check: Option<CheckShape>,
    /// What a hook may send for one event.
    send_budget: Option<SizeShape>,
}

#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
struct CategoryShape {
    dir: Option<String>,
    patterns: Option<Texts>,
    description: Option<String>,
}

#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
struct CollectionShape {
    categories: Option<Texts>,
    description: Option<String>,
}

#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
struct PackShape {
    git: Option<String>,
    /// A tag, a branch or a whole commit id.
    r#ref: Option<String>,
    /// The pack's folder in the source; without `git`, a local folder.
    path: Option<String>,
    /// The files of the source that are copied.
    include: Option<Texts>,
    /// The files of this repository that its rules and guardrails apply to.
    scope: Option<Texts>,
}

#[derive(JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
enum DisabledShape {
    Everywhere(String),
    ForHosts { file: String, hosts: Texts },
    ForOtherHosts { file: String, except: Texts },
}

#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
struct CheckShape {
    /// What the rules of one file may weigh.
    budget: Option<SizeShape>,
    /// For a finding's id, the files in which it is silenced, or true for all.
    ignore: Option<BTreeMap<String, IgnoredShape>>,
    /// For a finding's id, how much it counts.
    severity: Option<BTreeMap<String, SeverityShape>>,
}

#[derive(JsonSchema)]
#[serde(untagged)]
enum IgnoredShape {
    Everywhere(bool),
    In(Texts),
}

#[derive(JsonSchema)]
#[serde(rename_all = "lowercase")]
enum SeverityShape {
    Error,
    Warning,
    Off,
}

/// A guardrail of mcp-guide: .mcp-guide/guardrails/ID.yaml. It has exactly one kind.
#[derive(JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(extend("oneOf" = crate::guardrails::format::KINDS.map(|kind| serde_json::json!({"required": [kind]}))))]
struct GuardrailShape {
    /// The format's version.
    #[schemars(range(min = 1, max = 1))]
    version: Option<u8>,
    /// What to do instead.
    message: String,
    /// The prose that it enforces.
    rule: Option<QuotedShape>,
    /// Globs; by default all files. One that starts with ! excludes.
    files: Option<Texts>,
    level: Option<LevelShape>,
    /// Kind: a new match of this ast-grep pattern, or rule object.
    syntax: Option<SyntaxShape>,
    /// Kind: a new match of this regular expression.
    text: Option<String>,
    /// Kind: a new file without a match of this regular expression, or an edit that removes the last.
    needs: Option<String>,
    /// Kind: a shell command that matches, such as "git push --force|-f".
    command: Option<Texts>,
    /// Kind: one of these happening to one of `files`.
    change: Option<OneOrMore<VerbShape>>,
    /// Kind: changing one of `files`, and none of these.
    with: Option<Texts>,
    /// Kind: ending a run with no such command since the last change to `files`.
    run: Option<Texts>,
    /// For `syntax` and `text`, a regular expression that exempts a match's lines. For `command`, patterns that exempt.
    unless: Option<Texts>,
    /// For `text`: search comments too.
    comments: Option<bool>,
    /// For `change`: only the agent's own edits count, and not a program's.
    by_hand: Option<bool>,
    /// `check` runs them. `syntax`, `text`, `needs` and `command` need both.
    examples: Option<ExamplesShape>,
}

#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
struct QuotedShape {
    file: String,
    /// Its exact words.
    says: String,
}

#[derive(JsonSchema)]
#[serde(rename_all = "lowercase")]
enum LevelShape {
    /// Always refused. The default.
    Deny,
    /// The person decides.
    Ask,
    /// Said once, and the retry passes.
    Remind,
}

#[derive(JsonSchema)]
#[serde(rename_all = "lowercase")]
enum VerbShape {
    Create,
    Edit,
    Delete,
}

#[derive(JsonSchema)]
#[serde(untagged)]
enum SyntaxShape {
    Pattern(String),
    Rule(Box<RuleShape>),
}

#[derive(JsonSchema)]
struct RuleShape {
    #[serde(flatten)]
    rule: ast_grep_config::SerializableRule,
    /// For a metavariable's name, a rule that its node must match.
    constraints: Option<BTreeMap<String, ast_grep_config::SerializableRule>>,
}

#[derive(JsonSchema)]
#[serde(deny_unknown_fields)]
struct ExamplesShape {
    bad: Option<OneOrMore<ExampleShape>>,
    good: Option<OneOrMore<ExampleShape>>,
}

#[derive(JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
enum ExampleShape {
    Text(String),
    InFile { path: String, text: String },
}

/// Editors know this draft best.
fn schema_of<T: JsonSchema>() -> Value {
    SchemaSettings::draft07().into_generator().into_root_schema_for::<T>().to_value()
}

pub(crate) fn of_project_file() -> Value {
    schema_of::<ProjectShape>()
}

pub(crate) fn of_guardrail() -> Value {
    schema_of::<GuardrailShape>()
}

#[cfg(test)]
#[test]
fn each_schema_has_exactly_the_keys_that_are_read() {
    use crate::guardrails::format::{KINDS, OTHER_KEYS};
    use std::collections::BTreeSet;
    for (schema, keys) in
        [(of_project_file(), super::team::file::KEYS.to_vec()), (of_guardrail(), [&KINDS[..], &OTHER_KEYS].concat())]
    {
        let described = schema["properties"].as_object().into_iter().flat_map(|keys| keys.keys().map(String::as_str));
        assert_eq!(BTreeSet::from_iter(described), BTreeSet::from_iter(keys));
    }
}
