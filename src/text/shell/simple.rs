//! Groups a script's tokens into simple commands.

use super::lexer::{Lexer, ShellWord, Token};

/// Words and redirects, up to the operator that ends them.
#[derive(Default)]
pub(super) struct SimpleCommand {
    pub words: Vec<ShellWord>,
    /// Each file that output goes to, and whether it is added at the end.
    pub outputs: Vec<(ShellWord, bool)>,
    pub inputs: Vec<ShellWord>,
    /// The position of its here-document.
    pub document: Option<usize>,
    pub end: Token,
}

impl Lexer<'_> {
    pub(super) fn command(&mut self) -> Option<SimpleCommand> {
        let (mut command, mut redirect, mut is_in_test) = (SimpleCommand::default(), None, false);
        let mut next = Some(self.token()?);
        while let Some(token) = next {
            match (token, redirect.take()) {
                (Token::Word(word), None) => {
                    is_in_test = (word.text == "[[" && word.quoted_from.is_none()) || (is_in_test && word.text != "]]");
                    command.words.push(word);
                }
                // Between these brackets `>` compares, and `&&` joins conditions.
                _ if is_in_test => {}
                (Token::Word(path), Some(Token::Output)) => command.outputs.push((path, false)),
                (Token::Word(path), Some(Token::Append)) => command.outputs.push((path, true)),
                (Token::Word(path), Some(Token::Input)) => command.inputs.push(path),
                (Token::Word(_), Some(_)) => {}
                (Token::Here(position), _) => command.document = Some(position),
                (token @ (Token::Output | Token::Append | Token::Input | Token::Other), _) => redirect = Some(token),
                (end @ (Token::Open | Token::Close | Token::Pipe | Token::Background | Token::End), _) => {
                    return Some(SimpleCommand { end, ..command });
                }
            }
            next = self.token();
        }
        Some(command)
    }
}
