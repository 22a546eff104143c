//! The pattern of `syntax`: ast-grep's, compiled for a language when a file of it first needs that.

use std::cell::OnceCell;
use std::error::Error;
use std::fmt;
use std::ops::Range;

use ast_grep_config::{DeserializeEnv, RuleCore, SerializableRuleCore};
use ast_grep_core::matcher::MatcherExt;
use ast_grep_core::{Language, Matcher, Pattern};
use ast_grep_language::SupportLang;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::language::{Deadline, LANGUAGES, ParsedCode, TOO_SLOW};
use super::literals::Literals;

const MAX_PATTERN_BYTES: usize = 1_024;
const MAX_RULE_DEPTH: usize = 24;
const GO_FUNCTION: [&str; 2] = ["func _() {\n", "\n}"];

#[derive(Serialize, Deserialize)]
pub(crate) struct SyntaxPattern {
    /// A rule object, which may have `constraints` among its keys.
    rule: Value,
    pub literals: Literals,
    /// In the order of `LANGUAGES`.
    #[serde(skip)]
    compiled: Box<[OnceCell<CompiledRule>; LANGUAGES.len()]>,
}

/// The rule in one language, or why it is none there.
type CompiledRule = Result<Box<RuleCore>, String>;

impl fmt::Debug for SyntaxPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.rule.fmt(f)
    }
}

fn is_small(value: &Value, depth: usize) -> bool {
    match value {
        Value::String(text) => text.len() <= MAX_PATTERN_BYTES,
        Value::Array(items) => depth < MAX_RULE_DEPTH && items.iter().all(|item| is_small(item, depth + 1)),
        Value::Object(map) => depth < MAX_RULE_DEPTH && map.values().all(|item| is_small(item, depth + 1)),
        _ => true,
    }
}

/// Go's statements are no code outside a function.
pub(crate) fn in_go_function(code: &str) -> String {
    GO_FUNCTION.join(code)
}

/// The pattern as ast-grep takes one with a context, if it is one node inside a function.
fn as_go_statement(code: &str) -> Option<Value> {
    let (code, go) = (code.trim(), SupportLang::Go);
    let processed = go.pre_process_pattern(code);
    let parsed = ParsedCode::new(&in_go_function(&processed), go, &|| false).ok()?;
    let (root, start) = (parsed.0.root().get_inner_node(), GO_FUNCTION[0].len());
    let node = root.named_descendant_for_byte_range(start, start + processed.len())?;
    let is_whole = node.byte_range() == (start..start + processed.len()) && node.kind() != "statement_list";
    let is_selected = parsed.nodes(|kind| kind == node.kind_id()).ok()?.first() == Some(&node);
    (is_whole && is_selected && !root.has_error())
        .then(|| json!({"context": in_go_function(code), "selector": node.kind()}))
}

/// Lets each pattern of a rule also match as it would be read inside a function.
fn widen_for_go(rule: &mut Value) {
    match rule {
        Value::Array(items) => items.iter_mut().for_each(widen_for_go),
        Value::Object(map) => {
            map.values_mut().for_each(widen_for_go);
            let Some(code) = map.get("pattern").and_then(Value::as_str) else { return };
            let Some(statement) = as_go_statement(code) else { return };
            let alone = is_code(code, SupportLang::Go).then(|| json!({"pattern": code}));
            let either = json!({"any": Vec::from_iter(alone.into_iter().chain([json!({"pattern": statement})]))});
            if let Value::Array(all) = map.entry("all").or_insert(json!([])) {
                all.insert(0, either);
                map.shift_remove("pattern");
            }
        }
        _ => {}
    }
}

fn is_code(pattern: &str, language: SupportLang) -> bool {
    Pattern::try_new(pattern, language).is_ok_and(|pattern| !pattern.has_error())
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| (*error).source()).last().map(ToString::to_string).unwrap_or_default()
}

impl SyntaxPattern {
    pub(crate) fn new(written: &Value) -> Result<Self, String> {
        let rule = match written {
            Value::String(code) if !code.trim().is_empty() => json!({"pattern": code.trim()}),
            Value::Object(_) => written.clone(),
            _ => return Err(
                "it is neither a pattern nor a rule object; put a pattern in 'single quotes', and several under `any`"
                    .into(),
            ),
        };
        if !is_small(&rule, 0) {
            return Err(format!(
                "it nests past {MAX_RULE_DEPTH}, or a pattern in it has more than {MAX_PATTERN_BYTES} bytes; split the guardrail"
            ));
        }
        Self::core(rule.clone())?;
        Ok(Self { literals: Literals::of_rule(&rule), rule, compiled: Box::default() })
    }

    fn core(mut rule: Value) -> Result<SerializableRuleCore, String> {
        let constraints = rule.as_object_mut().and_then(|keys| keys.shift_remove("constraints"));
        serde_json::from_value(json!({"rule": rule, "constraints": constraints})).map_err(|error| {
            format!("it is not a rule object of ast-grep ({error}); correct it, or put a pattern that holds `: ` in 'single quotes'")
        })
    }

    pub(crate) fn compile(&self, language: SupportLang) -> Result<&RuleCore, &str> {
        let compile = || {
            let mut rule = self.rule.clone();
            if language == SupportLang::Go {
                widen_for_go(&mut rule);
            }
            if rule["pattern"].as_str().is_some_and(|code| !is_code(code, language)) {
                return Err("its pattern is not one whole expression, statement or declaration".into());
            }
            Self::core(rule)?
                .get_matcher(DeserializeEnv::new(language))
                .map(Box::new)
                .map_err(|error| root_cause(&error))
        };
        let at = LANGUAGES.iter().position(|(known, _)| *known == language).ok_or("no such grammar is built in")?;
        self.compiled[at].get_or_init(compile).as_deref().map_err(String::as_str)
    }
}

/// The matches of each rule, found in one walk of the tree.
pub(crate) fn find_all(
    code: &ParsedCode,
    rules: &[&RuleCore],
    is_late: Deadline<'_>,
) -> Result<Vec<Vec<Range<usize>>>, String> {
    let kinds = Vec::from_iter(rules.iter().map(|rule| rule.potential_kinds()));
    let takes = |at: usize, kind: u16| kinds[at].as_ref().is_none_or(|kinds| kinds.contains(kind.into()));
    let mut found = vec![Vec::new(); rules.len()];
    for node in code.nodes(|kind| (0..rules.len()).any(|at| takes(at, kind)))? {
        if is_late() {
            return Err(TOO_SLOW.into());
        }
        for (at, rule) in rules.iter().enumerate().filter(|(at, _)| takes(*at, node.kind_id())) {
            // A node and its only child may both match.
            if found[at].last() != Some(&node.byte_range()) && rule.match_node(code.0.adopt(node)).is_some() {
                found[at].push(node.byte_range());
            }
        }
    }
    Ok(found)
}
