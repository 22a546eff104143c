//! What the model and the person are told of breaches.

use super::calls::{Ruled, Ruling};
use crate::guardrails::judge::Breach;
use crate::hook::receipts::Outcome;
use crate::text::wording::{inert, one_line, some_of};

/// It fits the least room that any host has, also where the host escapes it.
const MAX_BYTES: usize = 5_000;
const MAX_PLACES: usize = 5;
const MAX_NAMED_TO_PERSON: usize = 8;

fn place(breach: &Breach) -> String {
    let path = format!("{:.200}", breach.path);
    one_line(&match (&breach.excerpt, breach.line()) {
        (Some(excerpt), Some(line)) => format!("{path}:{line} {}: {}", breach.deed(), excerpt.text.trim()),
        (Some(excerpt), None) => format!("This command {}: {}", breach.deed(), excerpt.text),
        (None, _) => format!("{path} {}.", breach.deed()),
    })
}

/// One guardrail, where it is broken, and what to do.
fn paragraph(breaches: &[&Breach]) -> String {
    let (first, mut text) = (breaches[0], format!("\n\nGuardrail `{}`:", breaches[0].guardrail.id));
    text.extend(breaches.iter().take(MAX_PLACES).map(|breach| format!("\n- {}", place(breach))));
    text.extend(
        breaches
            .get(MAX_PLACES)
            .map(|_| format!("\n- And {} more; `mcp-guide verify` lists all.", breaches.len() - MAX_PLACES)),
    );
    text + "\n"
        + &inert(&first.guardrail.message)
        + &first.quotation().map(|words| format!("\n{}", one_line(&words))).unwrap_or_default()
}

impl Ruling {
    fn with(&self, outcomes: &[Outcome]) -> Vec<&Ruled> {
        self.ruled.iter().filter(|it| outcomes.contains(&it.outcome)).collect()
    }

    fn text(&self, opening: &str, outcomes: &[Outcome]) -> Option<String> {
        let mut breaches = Vec::from_iter(self.with(outcomes).into_iter().filter_map(|it| it.breach.as_ref()));
        breaches.sort_by_key(|it| (it.level(), &it.guardrail.id, &it.path, it.line()));
        let (mut text, mut unnamed) = (opening.to_owned(), Vec::new());
        for group in breaches.chunk_by(|a, b| a.guardrail.id == b.guardrail.id) {
            match paragraph(group) {
                next if text.len() + next.len() <= MAX_BYTES || text == opening => text += &next,
                _ => unnamed.push(group[0].guardrail.id.clone()),
            }
        }
        text.extend((!unnamed.is_empty()).then(|| format!("\n\nAlso broken: {}.", some_of(&unnamed, MAX_PLACES))));
        // Codex drops a full stop at the very end.
        (!breaches.is_empty()).then(|| text + "\n")
    }

    /// For a call that is refused.
    pub(crate) fn refusal(&self) -> Option<String> {
        let opening = match self.with(&[Outcome::Refused]).is_empty() {
            true => {
                "A reminder from this repository. Nothing was done yet. Follow it if it applies; if it does not, repeat the call and it will pass."
            }
            false => {
                "Refused: this breaks a guardrail of this repository. Nothing was done, and a retry will be refused too. Do what it says, or tell the person why you can't."
            }
        };
        self.text(opening, &[Outcome::Refused, Outcome::Reminded])
    }

    /// The host shows it to the person; or, where nobody is there, to the model.
    pub(crate) fn question(&self) -> Option<String> {
        self.text(
            "A guardrail of this repository leaves this to the person. Without their approval it is not done.",
            &[Outcome::Asked],
        )
    }

    pub(crate) fn news(&self) -> Option<String> {
        let opening = match self.with(&[Outcome::Told]).is_empty() {
            true => "A reminder from this repository, about what you have just changed. Follow it if it applies.",
            false => "What you have just changed breaks a guardrail of this repository. Mend it before you go on.",
        };
        self.text(opening, &[Outcome::Told, Outcome::Reminded])
    }

    pub(crate) fn sending_back(&self) -> Option<String> {
        let opening = "Before you finish: your changes break guardrails of this repository. Mend that, or say why you can't. \
                       Then repeat your final report in full, since only your last message is passed on.";
        self.text(opening, &[Outcome::SentBack, Outcome::Reminded])
    }

    /// For the person.
    pub(crate) fn notices(&self) -> Vec<String> {
        let named = |outcome, name: fn(&Ruled) -> String| {
            let mut names = Vec::from_iter(self.with(&[outcome]).into_iter().map(name));
            names.dedup();
            (!names.is_empty()).then(|| some_of(&names, MAX_NAMED_TO_PERSON))
        };
        let left = named(Outcome::LeftOpen, |it| format!("{} in {}", it.id, it.path));
        let unjudged = named(Outcome::NotJudged, |it| format!("{} ({})", it.path, it.id));
        let left = left.map(|names| format!("The run ends with these breaches of guardrails open: {names}."));
        left.into_iter()
            .chain(unjudged.map(|names| format!("These files were not held against the guardrails: {names}.")))
            .collect()
    }
}
