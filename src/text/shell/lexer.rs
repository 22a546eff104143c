//! Splits a command line into words and operators. It runs and expands nothing.

use std::iter::Peekable;
use std::str::Chars;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShellDialect {
    Posix,
    /// A backslash is a plain character, a backtick escapes, and `@'` starts a here-string.
    PowerShell,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    /// `None` if only a shell could tell what it stands for.
    Word(Option<String>),
    Output,
    Input,
    /// The next word is no file, but a descriptor or a text.
    Other,
    Open,
    Close,
    End,
}

/// How deep `$(…)` may nest before the rest of the line is given up as unknown.
const MAX_SUBSTITUTIONS: usize = 32;

pub(super) struct Lexer<'a> {
    rest: Peekable<Chars<'a>>,
    dialect: ShellDialect,
    /// The lines that end the here-documents which start at the next newline.
    awaited: Vec<String>,
    depth: usize,
    /// A word held a command of its own, which could do anything.
    pub has_substitution: bool,
    /// A command ended in a single `&`.
    pub has_background: bool,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(script: &'a str, dialect: ShellDialect) -> Self {
        let rest = script.chars().peekable();
        Self { rest, dialect, awaited: Vec::new(), depth: 0, has_substitution: false, has_background: false }
    }

    fn eat(&mut self, wanted: char) -> bool {
        self.rest.next_if_eq(&wanted).is_some()
    }

    fn line(&mut self) -> Option<String> {
        self.rest.peek()?;
        Some(self.rest.by_ref().take_while(|c| *c != '\n').collect())
    }

    pub(super) fn token(&mut self) -> Option<Token> {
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
            '&' => {
                self.has_background |= !self.eat('&') && self.dialect == ShellDialect::Posix;
                Token::End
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
            // Arithmetic, in which `>` compares.
            '(' if self.dialect == ShellDialect::Posix && self.eat('(') => {
                self.skip_substitution();
                self.eat(')');
                Token::Word(None)
            }
            '(' => Token::Open,
            ')' => Token::Close,
            _ => Token::End,
        })
    }

    /// Passes over the inside of `$(…)`, which has its own quotes and here-documents.
    fn skip_substitution(&mut self) {
        (self.has_substitution, self.depth) = (true, self.depth + 1);
        let (outer, mut open) = (std::mem::take(&mut self.awaited), 1_usize);
        if self.depth > MAX_SUBSTITUTIONS {
            self.rest.by_ref().for_each(drop);
        }
        while open > 0
            && let Some(token) = self.token()
        {
            open = open + usize::from(token == Token::Open) - usize::from(token == Token::Close);
        }
        (self.awaited, self.depth) = (outer, self.depth - 1);
    }

    /// PowerShell's `@'` or `@"`, up to the line that starts with the same quote and `@`.
    fn skip_here_string(&mut self, quote: char) {
        while self.line().is_some() {
            if self.eat(quote) && self.eat('@') {
                return;
            }
        }
    }

    fn word(&mut self) -> Option<String> {
        let (mut word, mut is_plain, mut quote) = (String::new(), true, None);
        let escape = if self.dialect == ShellDialect::PowerShell { '`' } else { '\\' };
        while let Some(c) = self.rest.next_if(|c| quote.is_some() || !" \t\r\n;&|()<>".contains(*c)) {
            match (c, quote) {
                (_, Some(open)) if c == open => quote = None,
                (_, Some('\'')) => word.push(c),
                ('\'' | '"', None) if word == "@" && matches!(self.rest.peek(), Some('\r' | '\n')) => {
                    self.skip_here_string(c);
                    is_plain = false;
                }
                ('\\', Some(_)) if !matches!(self.rest.peek(), Some('"' | '\\' | '$' | '`' | '\n')) => word.push(c),
                _ if c == escape => word.extend(self.rest.next().filter(|next| *next != '\n')),
                ('\'' | '"', None) => quote = Some(c),
                ('`', _) => (quote, is_plain, self.has_substitution) = (quote.or(Some(c)), false, true),
                ('$', _) if self.eat('(') => {
                    self.skip_substitution();
                    is_plain = false;
                }
                ('$', _) | ('*' | '?' | '{', None) => is_plain = false,
                ('~', None) if word.is_empty() => is_plain = false,
                _ => word.push(c),
            }
        }
        is_plain.then_some(word)
    }
}
