//! Each tool's rule files: where they are, and what their front matter means.

use serde_json::{Map, Value};

use super::globs;
use super::rule::Trigger;
use crate::text::scalar::{boolean, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// No front matter.
    Plain,
    /// No front matter, and `@path` imports.
    Importing,
    Paths,
    Cursor,
    Copilot,
    Windsurf,
    Kiro,
    Skill,
}

#[derive(Debug)]
pub struct Format {
    pub name: &'static str,
    /// From the root, or from any package's folder.
    pub place: &'static str,
    /// None for a single file; otherwise `place` is a folder, and these are its files' endings.
    pub endings: &'static [&'static str],
    pub dialect: Dialect,
}

const fn format(name: &'static str, place: &'static str, endings: &'static [&'static str], dialect: Dialect) -> Format {
    Format { name, place, endings, dialect }
}

pub static FORMATS: [Format; 18] = [
    format("AGENTS.md", "AGENTS.md", &[], Dialect::Plain),
    format("Claude", "CLAUDE.md", &[], Dialect::Importing),
    format("Claude", ".claude/CLAUDE.md", &[], Dialect::Importing),
    format("Gemini", "GEMINI.md", &[], Dialect::Importing),
    format("Copilot", ".github/copilot-instructions.md", &[], Dialect::Plain),
    format("Cursor", ".cursorrules", &[], Dialect::Plain),
    format("Windsurf", ".windsurfrules", &[], Dialect::Plain),
    format("Cline", ".clinerules", &[], Dialect::Paths),
    format("Claude", ".claude/rules", &[".md"], Dialect::Paths),
    format("Cursor", ".cursor/rules", &[".mdc", ".md"], Dialect::Cursor),
    format("Copilot", ".github/instructions", &[".instructions.md"], Dialect::Copilot),
    format("Windsurf", ".windsurf/rules", &[".md"], Dialect::Windsurf),
    format("Windsurf", ".devin/rules", &[".md"], Dialect::Windsurf),
    format("Kiro", ".kiro/steering", &[".md"], Dialect::Kiro),
    format("Cline", ".clinerules", &[".md", ".txt"], Dialect::Paths),
    format("skill", ".agents/skills", &["/skill.md"], Dialect::Skill),
    format("skill", ".claude/skills", &["/skill.md"], Dialect::Skill),
    format("skill", ".github/skills", &["/skill.md"], Dialect::Skill),
];

impl Dialect {
    /// The key that holds the globs, in lower case.
    pub fn globs_key(self) -> &'static str {
        match self {
            Self::Paths => "paths",
            Self::Copilot => "applyto",
            Self::Kiro => "filematchpattern",
            Self::Cursor | Self::Windsurf | Self::Plain | Self::Importing | Self::Skill => "globs",
        }
    }

    pub fn trigger(self, keys: &Map<String, Value>, folder: &str) -> Result<Trigger, String> {
        let get = |key: &str| keys.get(key).unwrap_or(&Value::Null);
        let word = |key: &str| text(get(key)).unwrap_or_default().trim().to_lowercase();
        let by_globs = |otherwise: Result<Trigger, String>| match globs::of(get(self.globs_key()), folder)? {
            globs if globs.is_empty() => otherwise,
            globs => Ok(Trigger::Globs(globs)),
        };
        match self {
            Self::Plain | Self::Importing => Ok(Trigger::Folder),
            Self::Skill => Ok(Trigger::OnRequest),
            Self::Paths => by_globs(Ok(if get("paths").is_array() { Trigger::Off } else { Trigger::Folder })),
            Self::Cursor if boolean(&word("alwaysapply")) == Some(true) => Ok(Trigger::Folder),
            Self::Cursor | Self::Copilot => by_globs(Ok(Trigger::OnRequest)),
            Self::Windsurf => match word("trigger").as_str() {
                "always_on" => Ok(Trigger::Folder),
                "" => by_globs(Ok(Trigger::Folder)),
                "glob" => by_globs(Err("its trigger is glob, but it has no `globs`; add them".into())),
                "model_decision" | "manual" => Ok(Trigger::OnRequest),
                other => Err(format!("`{other}` is not a trigger; use always_on, glob, model_decision or manual")),
            },
            Self::Kiro => match word("inclusion").as_str() {
                "" | "always" => Ok(Trigger::Folder),
                "filematch" => {
                    by_globs(Err("its inclusion is fileMatch, but it has no `fileMatchPattern`; add one".into()))
                }
                "auto" | "manual" => Ok(Trigger::OnRequest),
                other => Err(format!("`{other}` is not an inclusion; use always, fileMatch, auto or manual")),
            },
        }
    }
}

/// The `@path` words outside code.
pub fn imports(body: &str) -> Vec<&str> {
    let mut in_fence = false;
    let prose = body.lines().filter(|line| {
        let is_fence = line.trim_start().starts_with("```") || line.trim_start().starts_with("~~~");
        in_fence ^= is_fence;
        !in_fence && !is_fence
    });
    let words = prose.flat_map(|line| line.split('`').step_by(2)).flat_map(str::split_whitespace);
    words
        .filter_map(|word| word.strip_prefix('@'))
        .map(|path| path.trim_end_matches(['.', ',', ';', ':', ')']))
        .filter(|path| !path.is_empty())
        .collect()
}
