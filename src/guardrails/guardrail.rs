//! One guardrail, as the judge needs it.

use serde::{Deserialize, Serialize};

use super::command::CommandPattern;
use super::syntax::SyntaxPattern;
use super::text::TextPattern;
use crate::machine::enforcement::Level;

/// Its paths and globs start at the top of the checkout.
#[derive(Debug, Serialize, Deserialize)]
pub struct Guardrail {
    pub(crate) id: String,
    /// The folder that holds its `.mcp-guide`.
    pub(crate) home: String,
    pub(crate) message: String,
    pub(crate) rule: Option<QuotedRule>,
    pub(crate) files: Vec<String>,
    /// Its pack's `scope`; empty if there is none.
    pub(crate) scope: Vec<String>,
    pub(crate) level: Level,
    pub(crate) kind: GuardrailKind,
    pub(crate) unless: Option<Exemption>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct QuotedRule {
    pub file: String,
    pub says: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum GuardrailKind {
    Syntax(SyntaxPattern),
    Text {
        pattern: TextPattern,
        in_comments: bool,
    },
    Needs(TextPattern),
    Command(Vec<CommandPattern>),
    Change {
        verbs: Vec<Verb>,
        only_by_hand: bool,
    },
    With(Vec<String>),
    Run(Vec<CommandPattern>),
    /// Taking this program's hooks out of a host's settings. No file can have this kind.
    OwnHooks,
}

/// What makes a match no breach.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Exemption {
    /// The lines of the match have this too.
    Line(TextPattern),
    Command(Vec<CommandPattern>),
}

/// What a change does to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Verb {
    Create,
    Edit,
    Delete,
}

impl GuardrailKind {
    /// Its key in a file.
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Syntax(_) => "syntax",
            Self::Text { .. } => "text",
            Self::Needs(_) => "needs",
            Self::Command(_) => "command",
            Self::Change { .. } | Self::OwnHooks => "change",
            Self::With(_) => "with",
            Self::Run(_) => "run",
        }
    }

    /// Whether a breach lies in what a file says.
    pub(crate) fn reads_text(&self) -> bool {
        matches!(self, Self::Syntax(_) | Self::Text { .. } | Self::Needs(_))
    }

    /// Whether it is judged only when a run ends.
    pub(crate) fn is_duty(&self) -> bool {
        matches!(self, Self::With(_) | Self::Run(_))
    }

    /// Whether a commit shows nothing of it.
    pub(crate) fn is_only_for_hooks(&self) -> bool {
        matches!(self, Self::Command(_) | Self::Run(_) | Self::Change { only_by_hand: true, .. } | Self::OwnHooks)
    }
}

impl Level {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Deny => "deny",
            Self::Ask => "ask",
            Self::Remind => "remind",
        }
    }
}
