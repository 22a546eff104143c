//! Pieces of messages.

/// " Did you mean …?", or else what there is to choose from.
pub fn suggest<'a>(wrong: &str, known: impl Iterator<Item = &'a str>) -> String {
    const SHOWN: usize = 30;
    let known: Vec<&str> = known.collect();
    let wrong: String = wrong.chars().take(100).collect();
    match difflib::get_close_matches(&wrong, known.clone(), 1, 0.7).first() {
        Some(closest) => format!(" Did you mean `{closest}`?"),
        None if known.is_empty() || known.len() > SHOWN => String::new(),
        None => format!(" Choose from: {}.", known.join(", ")),
    }
}

/// "1 byte", "2 bytes".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
