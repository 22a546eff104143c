//! Each tool's rule files: where they are, and what their front matter means.

use serde_json::{Map, Value};

use super::globs;

use crate::text::paths::{below, down_to, parent};
use crate::text::scalar::{boolean, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Dialect {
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
pub(crate) struct Format {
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

pub(crate) static FORMATS: &[Format] = &[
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
    format("AGENTS.md", AGENTS_OVERRIDE, &[], Dialect::Plain),
    format("Claude", "CLAUDE.local.md", &[], Dialect::Importing),
    format("Cline", ".cline/rules", &[".md", ".txt"], Dialect::Paths),
    format("skill", ".cursor/skills", &["/skill.md"], Dialect::Skill),
    format("skill", ".gemini/skills", &["/skill.md"], Dialect::Skill),
];

pub(crate) const AGENTS_OVERRIDE: &str = "AGENTS.override.md";

/// Whether a folder with an entry of this name may hold rules, or a misspelling of some.
pub(crate) fn is_marker(name: &str) -> bool {
    FORMATS.iter().any(|format| format.place.split('/').next().is_some_and(|first| first.eq_ignore_ascii_case(name)))
}

/// The packages for which this is a rule file, or a folder of them, in its usual place.
pub(crate) fn packages_of(path: &str, is_folder: bool) -> impl Iterator<Item = &str> {
    down_to(parent(path)).filter(move |package| {
        let inside = below(path, package).unwrap_or(path);
        FORMATS.iter().any(|format| match below(inside, format.place) {
            Some(rest) if format.endings.is_empty() => rest.is_empty() && !is_folder,
            Some(rest) => is_folder || format.takes(rest),
            None => is_folder && below(format.place, inside).is_some(),
        })
    })
}

/// Whether a path lies in some tool's folder of skills.
pub(crate) fn is_in_skill(path: &str) -> bool {
    let mut places = FORMATS.iter().filter(|format| format.dialect == Dialect::Skill).map(|format| format.place);
    path.contains("/skills/") && places.any(|place| format!("/{path}").contains(&format!("/{place}/")))
}

impl Format {
    /// Whether a file at this path from the format's folder is one of its rules.
    pub(crate) fn takes(&self, path: &str) -> bool {
        let lower = format!("/{}", path.to_lowercase());
        self.enters(parent(path)) && self.endings.iter().any(|ending| lower.ends_with(ending))
    }

    /// Whether this folder, from the format's own, may hold its rules.
    pub(crate) fn enters(&self, folder: &str) -> bool {
        match self.place {
            // What lies deeper in a skill is its own material.
            _ if self.dialect == Dialect::Skill => !folder.contains('/'),
            ".clinerules" => !matches!(folder.split('/').next(), Some("workflows" | "hooks" | "skills")),
            _ => true,
        }
    }
}

impl Dialect {
    /// The key that holds the globs, in lower case.
    pub(crate) fn globs_key(self) -> &'static str {
        match self {
            Self::Paths => "paths",
            Self::Copilot => "applyto",
            Self::Kiro => "filematchpattern",
            Self::Cursor | Self::Windsurf | Self::Plain | Self::Importing | Self::Skill => "globs",
        }
    }

    /// A glob that can't be used goes to `faults`, as long as another one can.
    pub(crate) fn trigger(
        self,
        keys: &Map<String, Value>,
        folder: &str,
        faults: &mut Vec<String>,
    ) -> Result<Trigger, String> {
        let get = |key: &str| keys.get(key).unwrap_or(&Value::Null);
        let word = |key: &str| text(get(key)).unwrap_or_default().trim().to_lowercase();
        let mut by_globs =
            |otherwise: Result<Trigger, String>| match globs::sound(get(self.globs_key()), folder, faults)? {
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

/// When a rule applies. Globs start from the repository's root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Trigger {
    /// To every path in its folder and below.
    Folder,
    Globs(Vec<String>),
    OnRequest,
    Off,
}
