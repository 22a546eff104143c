//! The patterns of `command` and `run`, such as `git push --force|-f`. [GUARD-3]

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::text::shell::lexer::ShellWord;
use crate::text::shell::programs::{Invocation, base_name};

const MAX_WORDS: usize = 32;
/// A longer option with one dash is a word, such as `-delete`, and no cluster of letters.
const MAX_PATTERN_CLUSTER: usize = 3;

/// Options that are known to take no value, of any program or of one. The word after one is a plain word.
const SWITCHES: [(&str, &[&str]); 6] = [
    ("*", &["--", "--no-*", "--quiet", "--silent", "--offline", "--recursive"]),
    ("npm", &["-g", "--global", "-s", "-q", "--workspaces"]),
    ("pnpm", &["-g", "--global", "-s", "-r", "-w", "--workspace-root"]),
    ("yarn", &["-s"]),
    ("git", &["-p", "-P"]),
    ("cargo", &["-q", "-v", "--locked", "--frozen"]),
];

/// For git's commands, the short options that take a value. The rest of `-mnew` is a message, and no more options.
const GIT_LETTERS_WITH_VALUE: [(&str, &str); 10] = [
    ("commit", "mFCctuS"),
    ("push", "o"),
    ("clean", "e"),
    ("checkout", "bB"),
    ("switch", "cC"),
    ("branch", "u"),
    ("merge", "mFsXS"),
    ("rebase", "sXxCS"),
    ("stash", "m"),
    ("tag", "mFu"),
];

/// Each word is a list of alternatives.
#[derive(Debug, Serialize, Deserialize)]
pub struct CommandPattern {
    pub(crate) written: String,
    program: Vec<String>,
    plain: Vec<PlainWord>,
    options: Vec<Vec<String>>,
}

#[derive(Debug, Serialize, Deserialize)]
struct PlainWord {
    alternatives: Vec<String>,
    /// The option just before it in the pattern, whose value it may be.
    after: Vec<String>,
}

/// `*` stands for any text.
fn fits(pattern: &str, word: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == word };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = word.strip_prefix(start).and_then(|word| word.strip_suffix(end));
    inside.and_then(|word| middle.split('*').try_fold(word, |word, piece| Some(word.split_once(piece)?.1))).is_some()
}

fn is_option(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

/// The letters of `-fu`.
fn cluster(option: &str) -> Option<&str> {
    option.strip_prefix('-').filter(|letters| !letters.is_empty() && letters.chars().all(|c| c.is_ascii_alphanumeric()))
}

fn letters_with_value(program: &str, arguments: &[ShellWord]) -> &'static str {
    if program != "git" {
        return "";
    }
    let of_command = |word: &ShellWord| GIT_LETTERS_WITH_VALUE.iter().find(|(command, _)| *command == word.text);
    arguments.iter().find_map(of_command).map_or("", |(_, letters)| letters)
}

fn has_option(wanted: &str, options: &[&ShellWord], letters_with_value: &str) -> bool {
    let is_named = |word: &&ShellWord| {
        fits(wanted, &word.text)
            || word.text.split_once('=').is_some_and(|(name, value)| fits(wanted, name) && value != "false")
    };
    // In `-m"done"` the quoted part is a value.
    let has_letter = |letter: char| {
        let unquoted =
            options.iter().map(|word| &word.text[..word.quoted_from.filter(|at| *at > 0).unwrap_or(word.text.len())]);
        let before_value = |letters| str::split_inclusive(letters, |c| letters_with_value.contains(c)).next();
        unquoted.filter_map(cluster).filter_map(before_value).any(|letters| letters.contains(letter))
    };
    options.iter().any(is_named)
        || cluster(wanted).is_some_and(|it| it.len() <= MAX_PATTERN_CLUSTER && it.chars().all(has_letter))
}

impl PlainWord {
    fn fits(&self, word: &str) -> bool {
        self.alternatives.iter().any(|it| fits(it, word))
    }

    /// Whether its option has it as its value, or in a list of them, as `-tags a,b` has.
    fn is_value_in(&self, arguments: &[ShellWord]) -> bool {
        let apart = arguments.windows(2).map(|pair| (pair[0].text.as_str(), pair[1].text.as_str()));
        let mut pairs = apart.chain(arguments.iter().filter_map(|word| word.text.split_once('=')));
        pairs.any(|(name, value)| {
            let is_listed = || !value.contains(' ') && value.split(',').any(|it| self.fits(it));
            self.after.iter().any(|it| fits(it, name)) && (self.fits(value) || is_listed())
        })
    }
}

impl CommandPattern {
    pub fn new(written: &str) -> Result<Self, String> {
        let fault = |reason: &str| Err(format!("the pattern `{written:.80}` {reason}"));
        let words =
            Vec::from_iter(written.split_whitespace().map(|word| Vec::from_iter(word.split('|').map(String::from))));
        let Some((program, rest)) = words.split_first().filter(|(program, _)| !program.iter().any(|it| is_option(it)))
        else {
            return fault("names no program; start it with one, as in `git push --force`");
        };
        if words.len() > MAX_WORDS {
            return fault(&format!("has more than {MAX_WORDS} words; keep those that matter"));
        } else if words
            .iter()
            .flatten()
            .any(|it| ["", "&&", "&", ">", ">>"].contains(&it.as_str()) || it.contains([';', '"', '\'']))
        {
            return fault(
                "holds a quote or a shell's operator; give the words of one command, with no space around `|`",
            );
        } else if rest.is_empty() && program.iter().any(|it| it.chars().all(|c| "*./".contains(c))) {
            return fault("matches every command; name a program");
        } else if program.iter().any(|it| it.contains('=')) {
            return fault("starts with a variable; start it with the program, which is found behind any variables");
        } else if rest.iter().any(|word| word.iter().any(|it| is_option(it) != is_option(&word[0]))) {
            return fault("has an option and a plain word as alternatives; write two patterns");
        }
        let program_name = |it: &String| match it.trim_start_matches("./") {
            path if path.contains('/') && !path.starts_with('/') => path.to_owned(),
            name => base_name(name).into(),
        };
        let options = rest.iter().filter(|word| is_option(&word[0])).cloned().collect();
        let plain_word = |pair: &[Vec<String>]| PlainWord {
            alternatives: pair[1].clone(),
            after: pair[0].iter().filter(|it| is_option(it)).cloned().collect(),
        };
        let plain = words.windows(2).filter(|pair| !is_option(&pair[1][0])).map(plain_word).collect();
        Ok(Self { written: written.trim().into(), program: program.iter().map(program_name).collect(), plain, options })
    }

    /// For `run`, since a script that is started from its own folder has been run all the same.
    pub(crate) fn in_any_folder(self) -> Self {
        let name = |it: &String| if base_name(it).contains('*') { it.clone() } else { base_name(it).into() };
        Self { program: self.program.iter().map(name).collect(), ..self }
    }

    pub fn matches(&self, Invocation { program, path, arguments, .. }: &Invocation) -> bool {
        let is_program = |name: &String| {
            if name.contains('/') { fits(&format!("*/{name}"), &format!("/{path}")) } else { fits(name, program) }
        };
        if !self.program.iter().any(is_program) {
            return false;
        }
        // After `--` nothing is an option.
        let end = arguments.iter().position(|word| word.text == "--").map_or(arguments.len(), |at| at + 1);
        let options = Vec::from_iter(arguments[..end].iter().filter(|word| is_option(&word.text)));
        if options.iter().any(|word| word.text == "--help") && !self.written.contains("--help") {
            return false;
        }
        // An option takes its value with it, wherever it stands.
        let without_values = self.plain.iter().filter(|it| !it.is_value_in(&arguments[..end])).collect();
        let readings: [Vec<_>; 2] = [self.plain.iter().collect(), without_values];
        let with_value = letters_with_value(program, arguments);
        self.options.iter().all(|word| word.iter().any(|it| has_option(it, &options, with_value)))
            && readings.iter().any(|plain| has_plain_words(plain, program, arguments, end))
    }
}

/// Little says which options take a value, so a word after one is tried both as its value and as a plain word.
fn has_plain_words(wanted: &[&PlainWord], program: &str, arguments: &[ShellWord], end_of_options: usize) -> bool {
    let switches = || SWITCHES.iter().filter(|(name, _)| fits(name, program)).flat_map(|(_, switches)| *switches);
    let (mut matched, mut may_be_value) = (BTreeSet::from([0]), false);
    for (at, word) in arguments.iter().map(|word| word.text.as_str()).enumerate() {
        let (word, may_skip) = match (at < end_of_options && is_option(word), word.split_once('=')) {
            (true, None) => {
                may_be_value = !switches().any(|it| fits(it, word));
                continue;
            }
            (true, Some((_, value))) => (value, true),
            // `cargo +nightly test`.
            (false, _) => (word, may_be_value || (at == 0 && word.starts_with('+'))),
        };
        may_be_value = false;
        let next = |count: usize| match wanted.get(count) {
            Some(wanted) => [wanted.fits(word).then_some(count + 1), may_skip.then_some(count)],
            None => [Some(count), None],
        };
        matched = matched.into_iter().flat_map(next).flatten().collect();
    }
    matched.contains(&wanted.len())
}
