//! A guardrail's file. One fault makes the whole file unusable, since a guardrail that was half understood
//! could refuse what its author never meant. [GUARD-1]

use serde_json::Value;

use super::command::CommandPattern;
use super::guardrail::{Exemption, Guardrail, GuardrailKind, QuotedRule, Verb};
use super::language::{LANGUAGE_NAMES, LANGUAGES, language_of};
use super::syntax::SyntaxPattern;
use super::text::TextPattern;
use crate::machine::enforcement::Level;
use crate::rules::globs;
use crate::text::paths::{climbs, file_name, is_absolute, join, normalise};
use crate::text::scalar::{boolean, text};
use crate::text::yaml::reading::{FileFault, Reading, parse_map};

pub(crate) const VERSION: u64 = 1;
pub(crate) const MAX_BYTES: u64 = 64 << 10;
const MAX_SENTENCE_BYTES: usize = 1_000;
const MAX_REGEX_BYTES: usize = 4_096;
pub(crate) const KINDS: [&str; 7] = ["syntax", "text", "needs", "command", "change", "with", "run"];
pub(crate) const OTHER_KEYS: [&str; 9] =
    ["version", "message", "rule", "files", "unless", "level", "examples", "comments", "by-hand"];

/// Where a guardrail's file lies.
#[derive(Clone, Debug, Default)]
pub struct Placement {
    pub id: String,
    /// The folder that its globs start at.
    pub home: String,
    /// The folder that the file of its `rule` starts at. For a pack that is the pack's own.
    pub rules_from: String,
    /// Its pack's `scope`, from the top; empty if there is none.
    pub scope: Vec<String>,
}

pub(crate) struct Example {
    pub is_bad: bool,
    pub line: usize,
    pub path: Option<String>,
    pub text: String,
}

pub struct GuardrailFile {
    pub guardrail: Guardrail,
    pub(crate) examples: Vec<Example>,
    pub(crate) layout: crate::text::yaml::Layout,
}

/// The endings that these globs name with a wildcard before them, as `*.{ts,tsx}` does.
pub(crate) fn endings(globs: &[String]) -> Vec<&str> {
    let names = globs.iter().filter(|glob| !glob.starts_with('!')).map(|glob| file_name(glob));
    let written = names.filter(|name| name.contains('*') || language_of(name).is_some()).filter_map(|name| match name
        .rsplit_once(".{")
    {
        Some((_, choices)) => choices.strip_suffix('}'),
        None => Some(name.rsplit_once('.')?.1),
    });
    let each = written.flat_map(|choices| choices.split(',')).filter_map(|ending| ending.rsplit('.').next());
    each.filter(|ending| !ending.is_empty() && ending.chars().all(char::is_alphanumeric)).collect()
}

struct GuardrailReader<'a>(Reading<'a>, &'a Placement);

impl GuardrailReader<'_> {
    fn at<T>(&self, key: &str, result: Result<T, String>) -> Result<T, FileFault> {
        result.map_err(|reason| (self.0.parsed.layout.line_of(&[key]), format!("`{key}`: {reason}")))
    }

    fn has(&self, key: &str) -> bool {
        self.0.parsed.value.get(key).is_some()
    }

    fn first_fault(&mut self) -> Result<(), FileFault> {
        self.0.faults.drain(..).next().map_or(Ok(()), Err)
    }

    fn words(&mut self, path: &[&str], limit: usize, fix: &str) -> Result<String, FileFault> {
        let words = self.0.value(path).as_str().map(String::from).or_else(|| self.0.word(path));
        let (line, name) = (self.0.parsed.layout.line_of(path), path.join("."));
        match words.filter(|words| !words.trim().is_empty()) {
            Some(words) if words.len() <= limit => Ok(words),
            Some(_) => Err((line, format!("`{name}` has more than {limit} bytes; shorten it"))),
            None if self.0.parsed.layout.at(path).is_some() => {
                Err((line, format!("YAML reads no text in `{name}`; put it in 'single quotes'")))
            }
            None => Err((line, format!("it has no `{name}`; {fix}"))),
        }
    }

    fn list(&mut self, key: &str) -> Result<Vec<String>, FileFault> {
        let items = self.0.list(&[key]).unwrap_or_default();
        self.first_fault()?;
        self.at(
            key,
            Some(items).filter(|items| !items.is_empty()).ok_or("it is empty; give at least one, in quotes".into()),
        )
    }

    fn globs(&mut self, key: &str) -> Result<Vec<String>, FileFault> {
        let written = if self.has(key) { self.list(key)? } else { vec!["**".into()] };
        if let Some(glob) = written.iter().find(|glob| climbs(glob)) {
            return self.at(key, Err(format!("`{glob:.80}` leaves the folder; start each glob beside .mcp-guide")));
        }
        self.at(key, globs::or_all(&written.into(), &self.1.home))
    }

    /// A switch that only one kind has.
    fn switch(&self, key: &str, kind: &str) -> Result<bool, FileFault> {
        let read = match text(self.0.value(&[key])).and_then(|word| boolean(&word)) {
            _ if !self.has(key) => Ok(false),
            _ if !self.has(kind) => Err(format!("only `{kind}` has it; remove it")),
            read => read.ok_or("it is neither true nor false; give one of them".into()),
        };
        self.at(key, read)
    }

    fn regex(&mut self, key: &str) -> Result<TextPattern, FileFault> {
        // A block scalar ends in a newline that its author did not mean.
        let source = self.words(&[key], MAX_REGEX_BYTES, "")?;
        self.at(key, TextPattern::new(source.trim_end_matches('\n')))
    }

    fn commands(&mut self, key: &str) -> Result<Vec<CommandPattern>, FileFault> {
        let patterns = self.list(key)?.iter().map(|pattern| CommandPattern::new(pattern)).collect();
        self.at(key, patterns)
    }

    fn kind(&mut self) -> Result<GuardrailKind, FileFault> {
        let (in_comments, only_by_hand) = (self.switch("comments", "text")?, self.switch("by-hand", "change")?);
        Ok(match Vec::from_iter(KINDS.into_iter().filter(|kind| self.has(kind)))[..] {
            [] => return Err((1, format!("it has no kind; add one of {}", KINDS.join(", ")))),
            [first, second, ..] => {
                return self.at(
                    second,
                    Err(format!("it has `{first}` too; keep one kind, and give the other a file of its own")),
                );
            }
            ["syntax"] => GuardrailKind::Syntax(self.at("syntax", SyntaxPattern::new(self.0.value(&["syntax"])))?),
            ["text"] => GuardrailKind::Text { pattern: self.regex("text")?, in_comments },
            ["needs"] => GuardrailKind::Needs(self.regex("needs")?),
            ["command"] => GuardrailKind::Command(self.commands("command")?),
            ["run"] => {
                GuardrailKind::Run(self.commands("run")?.into_iter().map(CommandPattern::in_any_folder).collect())
            }
            ["with"] => GuardrailKind::With(self.globs("with")?),
            [_] => {
                let verb = |word: String| match word.to_lowercase().as_str() {
                    "create" => Ok(Verb::Create),
                    "edit" => Ok(Verb::Edit),
                    "delete" => Ok(Verb::Delete),
                    _ => Err(format!("`{word:.40}` is unknown; choose from [create, edit, delete]")),
                };
                let verbs = self.list("change")?.into_iter().map(verb).collect();
                GuardrailKind::Change { verbs: self.at("change", verbs)?, only_by_hand }
            }
        })
    }

    fn unless(&mut self, kind: &GuardrailKind) -> Result<Option<Exemption>, FileFault> {
        Ok(match kind {
            _ if !self.has("unless") => None,
            GuardrailKind::Syntax(_) | GuardrailKind::Text { .. } => Some(Exemption::Line(self.regex("unless")?)),
            GuardrailKind::Command(_) => Some(Exemption::Command(self.commands("unless")?)),
            _ => {
                return self
                    .at("unless", Err("only `syntax`, `text` and `command` have it; narrow `files` instead".into()));
            }
        })
    }

    fn level(&mut self) -> Result<Level, FileFault> {
        let word = if self.has("level") { self.words(&["level"], 40, "")?.to_lowercase() } else { "deny".into() };
        let level = [Level::Deny, Level::Ask, Level::Remind].into_iter().find(|level| level.word() == word);
        self.at("level", level.ok_or(format!("`{word}` is unknown; choose deny, ask or remind")))
    }

    fn rule(&mut self) -> Result<Option<QuotedRule>, FileFault> {
        if !self.has("rule") {
            return Ok(None);
        }
        self.0.map(&["rule"], &["file", "says"]);
        self.first_fault().map_err(|(line, reason)| match reason.split_once("; ") {
            Some((cause, _)) => {
                (line, format!("{cause}; write {{file: PATH, says: 'the words'}}, with the words in quotes"))
            }
            None => (line, reason),
        })?;
        let file =
            self.words(&["rule", "file"], MAX_SENTENCE_BYTES, "name the file that states the rule")?.replace('\\', "/");
        if is_absolute(&file) || climbs(&file) {
            return self
                .at("rule", Err("its file is outside; give a path from the folder that holds .mcp-guide".into()));
        }
        let says = self.words(&["rule", "says"], MAX_SENTENCE_BYTES, "quote the rule's words")?;
        Ok(Some(QuotedRule { file: normalise(&join(&self.1.rules_from, &file)), says: says.trim().into() }))
    }

    fn examples(&mut self) -> Result<Vec<Example>, FileFault> {
        self.0.map(&["examples"], &["bad", "good"]);
        self.first_fault()?;
        let mut examples = Vec::new();
        for key in ["bad", "good"] {
            let (value, layout) = (self.0.value(&["examples", key]), &self.0.parsed.layout);
            let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            for (at, item) in items.iter().enumerate().filter(|_| !value.is_null()) {
                let child =
                    layout.at(&["examples", key]).filter(|_| value.is_array()).and_then(|list| list.children.get(at));
                let line = child.map_or(layout.line_of(&["examples", key]), |child| child.line);
                let (path, text) = match item {
                    Value::Object(keys) if keys.len() == 2 && item["path"].is_string() => {
                        (text(&item["path"]), text(&item["text"]))
                    }
                    _ => (None, text(item)),
                };
                let text = text.ok_or((
                    line,
                    "this example is neither a text nor {path, text}; put it in 'single quotes'".to_owned(),
                ))?;
                examples.push(Example { is_bad: key == "bad", line, path, text });
            }
        }
        Ok(examples)
    }
}

/// A pattern must be code in one of the languages that its guardrail names. In the others it matches nothing.
fn check_languages(pattern: &SyntaxPattern, files: &[String], examples: &[Example]) -> Result<(), String> {
    let names = endings(files)
        .into_iter()
        .map(|ending| format!("*.{ending}"))
        .chain(examples.iter().filter_map(|it| it.path.clone()));
    let known = |name: String| {
        language_of(&name)
            .ok_or(format!("it can't parse `{name:.80}`; it knows {LANGUAGE_NAMES}, so use `text` for other files"))
    };
    let mut languages = names.map(known).collect::<Result<Vec<_>, _>>()?;
    if languages.is_empty() {
        languages.extend(LANGUAGES.map(|(language, _)| language));
    }
    match pattern.compile(languages[0]) {
        Err(reason) if languages.iter().all(|language| pattern.compile(*language).is_err()) => Err(format!(
            "it is not valid for {} ({}); write whole code, with $NAME for a node and $$$ for a list",
            languages[0],
            reason.trim_end_matches('.').replace("; ", ", ")
        )),
        _ => Ok(()),
    }
}

impl GuardrailFile {
    pub fn parse(text: &str, placement: &Placement) -> Result<Self, FileFault> {
        let parsed = parse_map(text)?;
        let mut reader = GuardrailReader(Reading { text, parsed: &parsed, faults: Vec::new() }, placement);
        if reader.0.word(&["version"]).is_some_and(|version| version != VERSION.to_string()) {
            return reader.at("version", Err(format!("this build reads version {VERSION}; upgrade mcp-guide")));
        }
        reader.0.map(&[], &[&KINDS[..], &OTHER_KEYS].concat());
        reader.first_fault()?;
        let message = reader.words(&["message"], MAX_SENTENCE_BYTES, "say what to do instead")?.trim().into();
        let (kind, files, examples) = (reader.kind()?, reader.globs("files")?, reader.examples()?);
        if let GuardrailKind::Syntax(pattern) = &kind {
            reader.at("syntax", check_languages(pattern, &files, &examples))?;
        }
        let (id, home, rule, level) = (placement.id.clone(), placement.home.clone(), reader.rule()?, reader.level()?);
        let unless = reader.unless(&kind)?;
        Ok(Self {
            guardrail: Guardrail {
                id,
                home,
                message,
                rule,
                files,
                level,
                kind,
                unless,
                scope: placement.scope.clone(),
            },
            examples,
            layout: parsed.layout,
        })
    }
}
