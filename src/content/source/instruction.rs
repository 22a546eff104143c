//! What an agent is to do with a result: its disposition, and the documents' own instructions.

use crate::text::likeness::ratio;

/// Two sentences at least this alike say the same.
const SAME: f64 = 0.85;
/// Likeness costs the square of length and of number, so beyond these only equal sentences merge.
const MAX_COMPARED_CHARS: usize = 400;
const MAX_COMPARED_SENTENCES: usize = 100;

/// Over several documents the highest wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Disposition {
    UserInformation,
    AgentInformation,
    AgentInstruction,
}

impl Disposition {
    pub const NAMES: [&str; 3] = ["user/information", "agent/information", "agent/instruction"];

    pub fn parse(text: &str) -> Option<Self> {
        [Self::UserInformation, Self::AgentInformation, Self::AgentInstruction]
            .into_iter()
            .find(|known| known.name() == text)
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

/// What the `type` keys of some documents add up to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Declared {
    #[default]
    Nothing,
    Unknown,
    Known(Disposition),
}

impl Declared {
    pub fn or(self, default: Disposition) -> Option<Disposition> {
        match self {
            Self::Nothing => Some(default),
            Self::Unknown => None,
            Self::Known(disposition) => Some(disposition),
        }
    }
}

/// One sentence a line, without near repeats. Instructions marked `^` displace all others.
pub fn merge(instructions: &[String]) -> Option<String> {
    let important: Vec<&str> = instructions.iter().filter_map(|text| text.trim_start().strip_prefix('^')).collect();
    let chosen = if important.is_empty() { instructions.join("\n") } else { important.join("\n") };
    let mut kept: Vec<(&str, Vec<char>)> = Vec::new();
    let mut seen = std::collections::HashSet::new();
    for sentence in sentences(&chosen).into_iter().filter(|sentence| seen.insert(sentence.to_lowercase())) {
        let letters: Vec<char> = sentence.to_lowercase().chars().collect();
        if kept.len() > MAX_COMPARED_SENTENCES || !kept.iter().any(|(_, other)| are_alike(&letters, other)) {
            kept.push((sentence, letters));
        }
    }
    (!kept.is_empty()).then(|| kept.iter().map(|(sentence, _)| *sentence).collect::<Vec<_>>().join("\n"))
}

fn are_alike(a: &[char], b: &[char]) -> bool {
    let at_best = 2.0 * a.len().min(b.len()) as f64 / (a.len() + b.len()) as f64;
    a.len().max(b.len()) <= MAX_COMPARED_CHARS && at_best >= SAME && ratio(a, b) >= SAME
}

fn sentences(text: &str) -> Vec<&str> {
    let (mut found, mut start) = (Vec::new(), 0);
    for (at, _) in text.match_indices(char::is_whitespace) {
        let so_far = &text[start..at];
        if so_far.ends_with(['.', '!', '?']) && !["e.g.", "i.e.", "etc."].iter().any(|short| so_far.ends_with(short)) {
            found.push(so_far.trim());
            start = at;
        }
    }
    found.extend(Some(text[start..].trim()).filter(|rest| !rest.is_empty()));
    found
}
