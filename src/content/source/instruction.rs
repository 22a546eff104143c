//! What an agent is to do with a result: its disposition, and the documents' own instructions.

/// When a result joins several documents, the greatest of their dispositions applies.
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

/// Joins instructions, one sentence a line, without repeats. Instructions marked `^` displace all others.
pub(crate) fn merge(instructions: &[String]) -> Option<String> {
    let important: Vec<&str> = instructions.iter().filter_map(|text| text.trim_start().strip_prefix('^')).collect();
    let chosen = if important.is_empty() { instructions.join("\n") } else { important.join("\n") };
    let mut seen = std::collections::HashSet::new();
    let kept = Vec::from_iter(sentences(&chosen).into_iter().filter(|sentence| seen.insert(gist(sentence))));
    (!kept.is_empty()).then(|| kept.join("\n"))
}

/// The words of a sentence, without case, final marks and plural endings. Sentences that are merely
/// alike are both kept, since "always" and "never" differ by a few letters.
fn gist(sentence: &str) -> Vec<String> {
    let singular = |word: &str| word.strip_suffix('s').filter(|stem| stem.len() > 4).unwrap_or(word).to_owned();
    sentence.to_lowercase().trim_end_matches(['.', '!']).split_whitespace().map(singular).collect()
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
