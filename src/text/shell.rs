//! Which files a plain shell command reads and writes. It runs and expands nothing, so a word with a
//! variable or a wildcard names no file. What it misses is found when the run ends.

use std::iter::Peekable;
use std::str::Chars;

use super::patch::patched_files;
use super::paths::{file_name, is_absolute, join};

const READERS: [&str; 11] = ["cat", "head", "tail", "less", "more", "bat", "nl", "sed", "awk", "Get-Content", "type"];
const SHELLS: [&str; 4] = ["sh", "bash", "zsh", "dash"];
const MAX_NESTED_SHELLS: usize = 2;
/// Of a folder that `cd` leads to.
const MAX_FOLDER_BYTES: usize = 4096;
pub const MAX_FILES: usize = 1024;

/// Paths are as written, after any `cd`.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Touched {
    /// These may be other words too, such as a number of lines. Only those that exist count.
    pub reads: Vec<String>,
    pub writes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
enum Token {
    /// `None` if only a shell could tell what it stands for.
    Word(Option<String>),
    Output,
    Input,
    /// Its next word is no file: a descriptor, or text.
    Other,
    Open,
    Close,
    End,
}

struct Lexer<'a> {
    rest: Peekable<Chars<'a>>,
    /// The lines that end the here-documents which start at the next newline.
    awaited: Vec<String>,
}

impl Lexer<'_> {
    fn eat(&mut self, wanted: char) -> bool {
        self.rest.next_if_eq(&wanted).is_some()
    }

    fn line(&mut self) -> Option<String> {
        self.rest.peek()?;
        Some(self.rest.by_ref().take_while(|c| *c != '\n').collect())
    }

    fn token(&mut self) -> Option<Token> {
        while self.rest.next_if(|c| matches!(c, ' ' | '\t' | '\r')).is_some() {}
        let Some(operator) = self.rest.next_if(|c| "\n#;&|()<>".contains(*c)) else {
            self.rest.peek()?;
            let word = self.word();
            let is_descriptor =
                matches!(word.as_deref(), Some("0" | "1" | "2")) && matches!(self.rest.peek(), Some('<' | '>'));
            return Some(Token::Word(word.filter(|word| !is_descriptor && !word.is_empty())));
        };
        Some(match operator {
            '\n' | '#' => {
                if operator == '#' {
                    self.line();
                }
                for end in std::mem::take(&mut self.awaited) {
                    while self.line().is_some_and(|line| line.trim() != end) {}
                }
                Token::End
            }
            '>' if self.eat('&') => Token::Other,
            '>' => {
                let _ = self.eat('>') || self.eat('|');
                Token::Output
            }
            '&' if self.eat('>') => {
                self.eat('>');
                Token::Output
            }
            '<' if self.eat('<') => {
                if self.eat('<') {
                    return Some(Token::Other);
                }
                self.eat('-');
                while self.eat(' ') {}
                let end = self.word();
                self.awaited.extend(end);
                Token::Word(None)
            }
            '<' => Token::Input,
            '(' => Token::Open,
            ')' => Token::Close,
            _ => Token::End,
        })
    }

    fn word(&mut self) -> Option<String> {
        let (mut word, mut is_plain, mut quote, mut depth) = (String::new(), true, None, 0_usize);
        while let Some(c) = self.rest.next_if(|c| quote.is_some() || depth > 0 || !" \t\r\n;&|()<>".contains(*c)) {
            match (c, quote) {
                (_, Some(open)) if c == open => quote = None,
                (_, Some('\'')) => word.push(c),
                ('\'' | '"' | '`', None) => (quote, is_plain) = (Some(c), is_plain && c != '`'),
                ('\\', Some(_)) if !matches!(self.rest.peek(), Some('"' | '\\' | '$' | '`' | '\n')) => word.push(c),
                ('\\', _) => word.extend(self.rest.next().filter(|next| *next != '\n')),
                ('$', None) if self.eat('(') => (depth, is_plain) = (depth + 1, false),
                ('(', None) => depth += 1,
                (')', None) => depth = depth.saturating_sub(1),
                ('$' | '`', _) | ('*' | '?' | '{', None) => is_plain = false,
                ('~', None) if word.is_empty() => is_plain = false,
                _ => word.push(c),
            }
        }
        is_plain.then_some(word)
    }
}

pub fn touched(command: &str) -> Touched {
    let mut touched = Touched::default();
    touched.read_script(command, Some(String::new()), 0);
    touched
}

/// `None` if it is relative to a folder that is not known.
fn located(folder: &Option<String>, path: &str) -> Option<String> {
    if is_absolute(path) { Some(path.into()) } else { Some(join(folder.as_ref()?, path)) }
}

fn keep(list: &mut Vec<String>, folder: &Option<String>, paths: &[&str]) {
    list.extend(paths.iter().filter_map(|path| located(folder, path)).take(MAX_FILES - list.len()));
}

impl Touched {
    fn read_script(&mut self, script: &str, mut folder: Option<String>, nesting: usize) {
        let mut lexer = Lexer { rest: script.chars().peekable(), awaited: Vec::new() };
        let (mut words, mut outer, mut redirect, mut has_patched) = (Vec::new(), Vec::new(), None, false);
        for token in std::iter::from_fn(|| lexer.token()).chain([Token::End]) {
            match (token, redirect.take()) {
                (Token::Word(Some(path)), Some(Token::Output)) => keep(&mut self.writes, &folder, &[&path]),
                (Token::Word(Some(path)), Some(Token::Input)) => keep(&mut self.reads, &folder, &[&path]),
                (Token::Word(_), Some(_)) => {}
                (Token::Word(word), None) => words.push(word),
                (token @ (Token::Output | Token::Input | Token::Other), _) => redirect = Some(token),
                (token @ (Token::Open | Token::Close | Token::End), _) => {
                    if !has_patched && words.first().is_some_and(|first| first.as_deref() == Some("apply_patch")) {
                        has_patched = true;
                        keep(&mut self.writes, &folder, &patched_files(script));
                    }
                    self.read_command(&std::mem::take(&mut words), &mut folder, nesting);
                    match token {
                        Token::Open => outer.push(folder.clone().filter(|_| outer.len() < MAX_FILES)),
                        Token::Close => folder = outer.pop().unwrap_or(folder),
                        _ => {}
                    }
                }
            }
        }
    }

    fn read_command(&mut self, words: &[Option<String>], folder: &mut Option<String>, nesting: usize) {
        let is_lead_in =
            |word: &str| word.contains('=') || ["sudo", "env", "then", "do", "else", "time"].contains(&word);
        let mut words = words.iter().skip_while(|word| word.as_deref().is_some_and(is_lead_in));
        let Some(program) = words.next().and_then(Option::as_deref).map(file_name) else { return };
        let all = Vec::from_iter(words.map(Option::as_deref));
        let options = Vec::from_iter(all.iter().flatten().copied().filter(|word| word.starts_with('-')));
        let operands = Vec::from_iter(all.iter().flatten().copied().filter(|word| !word.starts_with('-')));
        let is_in_place =
            |option: &&str| option.starts_with("--in-place") || (!option.starts_with("--") && option.contains('i'));
        match program {
            "cd" | "pushd" => {
                *folder = operands.first().and_then(|to| located(folder, to)).filter(|to| to.len() <= MAX_FOLDER_BYTES);
            }
            "popd" => *folder = None,
            "tee" => keep(&mut self.writes, folder, &operands),
            "sed" if options.iter().any(is_in_place) => keep(&mut self.writes, folder, &sed_files(&all)),
            _ if READERS.contains(&program) => keep(&mut self.reads, folder, &operands),
            _ if SHELLS.contains(&program)
                && nesting < MAX_NESTED_SHELLS
                && options.iter().any(|it| it.ends_with('c')) =>
            {
                operands.first().into_iter().for_each(|script| self.read_script(script, folder.clone(), nesting + 1));
            }
            _ => {}
        }
    }
}

/// Its script is the word after each `-e`, or else its first operand.
fn sed_files<'a>(words: &[Option<&'a str>]) -> Vec<&'a str> {
    let is_script_option = |word: &Option<&str>| matches!(word, Some("-e" | "-f" | "--expression"));
    let is_operand = |at: &usize| !words[*at].is_some_and(|word| word.starts_with('-'));
    let operands = (0..words.len()).filter(is_operand).filter(|at| *at == 0 || !is_script_option(&words[at - 1]));
    // BSD's `-i ''` has no word of its own here, and a script with a variable is skipped all the same.
    let operands = operands.skip_while(|at| words[*at].is_none() && words.get(at + 2).is_some());
    operands.skip(usize::from(!words.iter().any(is_script_option))).filter_map(|at| words[at]).collect()
}

#[cfg(test)]
#[test]
fn plain_commands_show_their_files() {
    for (command, reads, writes) in [
        ("cat a 'b c' d\\ e", &["a", "b c", "d e"][..], &[][..]),
        ("cd src && head -n5 a.rs | tee -a log 2>&1", &["src/a.rs"], &["src/log"]),
        ("(cd x; cat a); cat /b c", &["x/a", "/b", "c"], &[]),
        ("echo '>no' \"a > b\" >yes 2>>err # >no", &[], &["yes", "err"]),
        ("cat > a.rs <<'EOF'\nx > no\nEOF\ncat b", &["b"], &["a.rs"]),
        ("sed -i 's/a/b/' a b; sed -i '' -e s/a/b/ c; sed -i '' s/a/b/ d", &[], &["a", "b", "c", "d"]),
        ("cat $FILE *.rs `x` $(cat a > b) ~/c > \"$out\"", &[], &[]),
        ("cd $X; cat a /b", &["/b"], &[]),
        ("A=1 bash -lc 'cd x && cat \\\n a'", &["x/a"], &[]),
        ("apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a\n+x > no\n*** End Patch\nEOF", &[], &["a"]),
        ("rg 'a' src; git diff", &[], &[]),
    ] {
        let found = touched(command);
        assert!(found.reads == reads && found.writes == writes, "{command}: {found:?}");
    }
}
