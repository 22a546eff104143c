//! Splits a command line into words and operators. It runs and expands nothing.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ShellDialect {
    #[default]
    Posix,
    /// A backslash is a plain character, a backtick escapes, and `@'` starts a here-string.
    PowerShell,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ShellWord {
    /// Without its quotes. Variables and wildcards stand as they were typed.
    pub text: String,
    /// Only a shell could tell what it stands for.
    pub is_expanded: bool,
    /// Where in `text` its first quote opened.
    pub quoted_from: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Token {
    Word(ShellWord),
    Output,
    Append,
    Input,
    /// The next word is no file, but a descriptor or a text.
    Other,
    /// A here-document, by its position in `documents`.
    Here(usize),
    Open,
    Close,
    Pipe,
    Background,
    #[default]
    End,
}

/// How deep `$(…)` may nest before the rest of the line is given up as unknown.
const MAX_SUBSTITUTIONS: usize = 32;

struct AwaitedDocument {
    position: usize,
    end: ShellWord,
    strips_tabs: bool,
}

pub(super) struct Lexer<'a> {
    rest: &'a str,
    dialect: ShellDialect,
    /// The here-documents that start at the next newline.
    awaited: Vec<AwaitedDocument>,
    depth: usize,
    /// The text of each here-document; `None` where the shell would change it.
    pub documents: Vec<Option<String>>,
    /// The scripts that stood in `$(…)` or in backticks.
    pub substitutions: Vec<&'a str>,
}

impl ShellWord {
    pub(super) fn plain(&self) -> Option<&str> {
        (!self.is_expanded && !self.text.is_empty()).then_some(&self.text)
    }
}

impl<'a> Lexer<'a> {
    pub(super) fn new(script: &'a str, dialect: ShellDialect) -> Self {
        Self { rest: script, dialect, awaited: Vec::new(), depth: 0, documents: Vec::new(), substitutions: Vec::new() }
    }

    fn next_if(&mut self, is_wanted: impl Fn(char) -> bool) -> Option<char> {
        let next = self.rest.chars().next().filter(|c| is_wanted(*c))?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn eat(&mut self, wanted: char) -> bool {
        self.next_if(|c| c == wanted).is_some()
    }

    fn up_to(&mut self, end: char) -> Option<&'a str> {
        let (taken, rest) = Some(self.rest).filter(|rest| !rest.is_empty())?.split_once(end).unwrap_or((self.rest, ""));
        self.rest = rest;
        Some(taken)
    }

    pub(super) fn token(&mut self) -> Option<Token> {
        while self.next_if(|c| matches!(c, ' ' | '\t' | '\r')).is_some() || self.skip_joint() {}
        // A descriptor belongs to its redirect.
        if matches!(self.rest.as_bytes(), [b'0'..=b'9', b'<' | b'>', ..]) {
            self.rest = &self.rest[1..];
        }
        let Some(operator) = self.next_if(|c| "\n#;&|()<>".contains(c)) else {
            return (!self.rest.is_empty()).then(|| Token::Word(self.word()));
        };
        Some(match operator {
            '\n' | '#' => {
                if operator == '#' {
                    self.up_to('\n');
                }
                std::mem::take(&mut self.awaited).into_iter().for_each(|awaited| self.read_document(awaited));
                Token::End
            }
            '>' if self.eat('&') => Token::Other,
            '>' if self.eat('>') => Token::Append,
            '>' => {
                self.eat('|');
                Token::Output
            }
            '&' if self.eat('>') => {
                if self.eat('>') {
                    Token::Append
                } else {
                    Token::Output
                }
            }
            '&' if !self.eat('&') && self.dialect == ShellDialect::Posix => Token::Background,
            '|' if !self.eat('|') => {
                self.eat('&');
                Token::Pipe
            }
            '<' if self.eat('<') => {
                if self.eat('<') {
                    return Some(Token::Other);
                }
                let (strips_tabs, position) = (self.eat('-'), self.documents.len());
                while self.eat(' ') {}
                let end = self.word();
                self.documents.push(None);
                self.awaited.extend(end.plain().is_some().then_some(AwaitedDocument { position, end, strips_tabs }));
                Token::Here(position)
            }
            '<' => Token::Input,
            // Arithmetic, in which `>` compares.
            '(' if self.dialect == ShellDialect::Posix && self.eat('(') => {
                self.inside_brackets();
                self.eat(')');
                Token::Word(ShellWord { is_expanded: true, ..ShellWord::default() })
            }
            '(' => Token::Open,
            ')' => Token::Close,
            _ => Token::End,
        })
    }

    /// Passes over a backslash that joins two lines.
    fn skip_joint(&mut self) -> bool {
        let rest = self.rest.strip_prefix("\\\n").filter(|_| self.dialect == ShellDialect::Posix);
        rest.inspect(|rest| self.rest = rest).is_some()
    }

    fn read_document(&mut self, AwaitedDocument { position, end, strips_tabs }: AwaitedDocument) {
        let mut text = String::new();
        while let Some(line) = self.up_to('\n') {
            let line = if strips_tabs { line.trim_start_matches('\t') } else { line };
            // In `$(…)` the closing bracket may follow on the same line.
            if line.trim_end_matches('\r') == end.text || (self.depth > 0 && line.trim() == end.text) {
                break;
            }
            text.extend([line, "\n"]);
        }
        let is_literal = end.quoted_from.is_some() || !text.contains(['$', '`', '\\']);
        self.documents[position] = is_literal.then_some(text);
    }

    /// Passes over the inside of `$(…)`, which has its own quotes and here-documents.
    fn inside_brackets(&mut self) -> &'a str {
        self.depth += 1;
        let (start, outer, mut open) = (self.rest, std::mem::take(&mut self.awaited), 1_usize);
        if self.depth > MAX_SUBSTITUTIONS {
            self.rest = "";
        }
        while open > 0
            && let Some(token) = self.token()
        {
            open = open + usize::from(token == Token::Open) - usize::from(token == Token::Close);
        }
        (self.awaited, self.depth) = (outer, self.depth - 1);
        &start[..start.len() - self.rest.len() - usize::from(open == 0)]
    }

    /// One that lies within another is found when that one is read.
    fn substitute(&mut self, script: &'a str, word: &mut ShellWord) {
        self.substitutions.extend((self.depth == 0).then_some(script));
        word.text.push('$');
        word.is_expanded = true;
    }

    /// PowerShell's `@'` or `@"`, up to the line that starts with the same quote and `@`.
    fn skip_here_string(&mut self, quote: char) {
        while self.up_to('\n').is_some() {
            if self.eat(quote) && self.eat('@') {
                return;
            }
        }
    }

    fn word(&mut self) -> ShellWord {
        let (mut word, mut quote) = (ShellWord::default(), None);
        let escape = if self.dialect == ShellDialect::PowerShell { '`' } else { '\\' };
        while let Some(c) = self.next_if(|c| quote.is_some() || !" \t\r\n;&|()<>".contains(c)) {
            match (c, quote) {
                ('\'', Some('\'' | '$')) | ('"', Some('"')) => quote = None,
                // In `$'…'` a backslash can escape the quote.
                ('\\', Some('$')) => word.text.extend(self.next_if(|_| true)),
                (_, Some('\'' | '$')) => word.text.push(c),
                ('\'' | '"', None) if word.text == "@" && self.rest.starts_with(['\r', '\n']) => {
                    self.skip_here_string(c);
                    word.is_expanded = true;
                }
                ('\\', Some(_)) if escape != c || !self.rest.starts_with(['"', '\\', '$', '`', '\n']) => {
                    word.text.push(c)
                }
                _ if c == escape => {
                    word.quoted_from.get_or_insert(word.text.len());
                    word.text.extend(self.next_if(|_| true).filter(|next| *next != '\n'));
                }
                ('\'' | '"', None) => {
                    word.quoted_from.get_or_insert(word.text.len());
                    quote = Some(c);
                }
                ('$', None) if self.eat('\'') => (quote, word.is_expanded) = (Some('$'), true),
                ('`', _) => {
                    let script = self.up_to('`').unwrap_or_default();
                    self.substitute(script, &mut word);
                }
                ('$', _) if self.eat('(') => {
                    let script = self.inside_brackets();
                    self.substitute(script, &mut word);
                }
                _ => {
                    let is_special = matches!(c, '*' | '?' | '{') || (c == '~' && word.text.is_empty());
                    word.is_expanded |= c == '$' || (is_special && quote.is_none());
                    word.text.push(c);
                }
            }
        }
        word
    }
}
