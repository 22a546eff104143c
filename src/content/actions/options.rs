//! A command's words, as they are typed after the prompt.

use serde_json::{Map, Value};

use crate::content::uri::{SWITCHES, option_value};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Words {
    pub options: Map<String, Value>,
    pub positional: Vec<String>,
}

/// `takes_value` names the options that take the next word as their value.
pub(crate) fn parse(words: &[String], takes_value: &[String]) -> Result<Words, String> {
    let key = |name: &str| name.replace('-', "_");
    let letter = |letter: char| {
        let long = || {
            words
                .iter()
                .filter_map(|word| word.strip_prefix("--")?.split('=').next())
                .find(|name| name.starts_with(letter))
        };
        SWITCHES
            .iter()
            .find(|(short, _)| *short == letter)
            .map(|(_, name)| *name)
            .or_else(long)
            .map_or(letter.into(), key)
    };
    let valued = |word: &str, name: String, value: &str| match name.is_empty() || value.is_empty() {
        true => Err(format!("`{word}` needs a name and a value, as in --name=value.")),
        false => Ok((name.clone(), option_value(&name, value))),
    };
    let mut parsed = Words::default();
    let mut rest = words.iter();
    while let Some(word) = rest.next() {
        let (name, value) = word.split_once('=').map_or((word.as_str(), None), |(name, value)| (name, Some(value)));
        let is_short =
            name.len() > 1 && name.strip_prefix('-').is_some_and(|letters| letters.chars().all(char::is_alphabetic));
        match (name.strip_prefix("--"), value) {
            (Some(name), Some(value)) => parsed.options.extend([valued(word, key(name), value)?]),
            (Some(name), None) if takes_value.iter().any(|listed| key(listed) == key(name)) => {
                let value = rest.next().filter(|next| !next.starts_with("--")).map_or("", String::as_str);
                parsed.options.extend([valued(word, key(name), value)?]);
            }
            (Some(""), None) => parsed.positional.extend(rest.by_ref().cloned()),
            (Some(name), None) => parsed
                .options
                .extend([name.strip_prefix("no-").map_or((key(name), true.into()), |name| (key(name), false.into()))]),
            (None, _) if is_short => {
                parsed.options.extend(name[1..].chars().map(|short| (letter(short), true.into())));
                if let Some((value, last)) = value.zip(name.chars().last()) {
                    parsed.options.extend([valued(word, letter(last), value)?]);
                }
            }
            // A URL or a sentence may hold `=` too.
            (None, Some(value)) if name.chars().all(crate::root::is_name_char) => {
                parsed.options.extend([valued(word, name.into(), value)?])
            }
            (None, _) => parsed.positional.push(word.clone()),
        }
    }
    Ok(parsed)
}

/// Splits the words of a free-text command into its `declared` options and the remaining text, as typed. [HOST-5]
pub(crate) fn apart(
    words: &[String],
    declared: &dyn Fn(&str) -> bool,
    takes_value: &[String],
) -> (Vec<String>, Vec<String>) {
    let (mut options, mut text, mut at) = (Vec::new(), Vec::new(), 0);
    while let Some(word) = words.get(at) {
        if word == "--" && text.is_empty() {
            text.extend_from_slice(&words[at + 1..]);
            break;
        }
        let is_option = |words: &&[String]| {
            parse(words, takes_value).is_ok_and(|it| {
                it.positional.is_empty() && !it.options.is_empty() && it.options.keys().all(|key| declared(key))
            })
        };
        let needs_value = takes_value
            .iter()
            .any(|name| word.strip_prefix("--").is_some_and(|it| it.replace('-', "_") == name.replace('-', "_")));
        let taken = words.get(at..=at + usize::from(needs_value)).filter(is_option);
        taken.map_or_else(|| text.push(word.clone()), |taken| options.extend_from_slice(taken));
        at += taken.map_or(1, <[String]>::len);
    }
    (options, text)
}
