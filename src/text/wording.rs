//! Pieces of messages.

/// The name that is most like `word`, if it is at least `least` alike, from 0 to 1.
pub(crate) fn closest<'a>(word: &str, known: impl Iterator<Item = &'a str>, least: f32) -> Option<&'a str> {
    let known = Vec::from_iter(known);
    let best = similar::get_close_matches(word, &known, 1, least).first().copied()?;
    known.iter().copied().find(|name| *name == best)
}

/// " Did you mean …?", or else what there is to choose from.
pub(crate) fn suggest<'a>(wrong: &str, known: impl Iterator<Item = &'a str>) -> String {
    const SHOWN: usize = 30;
    let known: Vec<&str> = known.collect();
    let wrong: String = wrong.chars().take(100).collect();
    match closest(&wrong, known.iter().copied(), 0.7) {
        Some(closest) => format!(" Did you mean `{closest}`?"),
        None if known.is_empty() || known.len() > SHOWN => String::new(),
        None => format!(" Choose from: {}.", known.join(", ")),
    }
}

/// "1 byte", "2 bytes".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Spells out what a terminal would obey: control characters, and marks that reverse text. Tabs and
/// line ends stay. The spelling is also JSON's.
pub(crate) fn inert(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let is_layout = matches!(c, '\n' | '\t') || text[at..].starts_with("\r\n");
        match c {
            _ if is_layout => shown.push(c),
            _ if c.is_control() || changes_direction(c) => shown += &format!("\\u{:04x}", u32::from(c)),
            _ => shown.push(c),
        }
    }
    shown
}

/// As `inert`, for a name or a reason that must not start a line of its own.
pub(crate) fn one_line(text: &str) -> String {
    inert(text).replace('\r', "\\r").replace('\n', "\\n")
}

pub(crate) fn changes_direction(c: char) -> bool {
    matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// "a, b and 3 more".
pub(crate) fn some_of(names: &[String], most: usize) -> String {
    match names.split_at_checked(most).filter(|(_, rest)| !rest.is_empty()) {
        Some((shown, rest)) => format!("{} and {} more", shown.join(", "), rest.len()),
        None => names.join(", "),
    }
}
