//! The languages that can be parsed. ast-grep panics on a grammar that is not compiled in, so every
//! language comes from this table.

use std::ops::{ControlFlow, Range};

use ast_grep_core::AstGrep;
use ast_grep_core::tree_sitter::{LanguageExt, StrDoc};
use ast_grep_language::SupportLang;
use tree_sitter::{Node, ParseOptions, ParseState, Parser};

use crate::text::paths::file_name;

pub(crate) const LANGUAGES: [(SupportLang, &[&str]); 8] = [
    (SupportLang::TypeScript, &["ts", "mts", "cts"]),
    (SupportLang::Tsx, &["tsx"]),
    (SupportLang::JavaScript, &["js", "jsx", "mjs", "cjs"]),
    (SupportLang::Python, &["py", "pyi"]),
    (SupportLang::Rust, &["rs"]),
    (SupportLang::Go, &["go"]),
    (SupportLang::Java, &["java"]),
    (SupportLang::Ruby, &["rb", "rake", "gemspec"]),
];
pub(crate) const LANGUAGE_NAMES: &str = "TypeScript, TSX, JavaScript, Python, Rust, Go, Java and Ruby";
const MAX_PARSED_BYTES: usize = 2 << 20;
/// Matching recurses as deep as the code nests.
const MAX_DEPTH: usize = 1_000;
pub(crate) const TOO_SLOW: &str = "it took too long";

/// Tells whether the time for judging has run out.
pub(crate) type Deadline<'a> = &'a dyn Fn() -> bool;

pub(crate) fn language_of(path: &str) -> Option<SupportLang> {
    let ending = file_name(path).rsplit_once('.')?.1.to_ascii_lowercase();
    LANGUAGES.iter().find(|(_, endings)| endings.contains(&ending.as_str())).map(|(language, _)| *language)
}

pub(crate) struct ParsedCode(pub AstGrep<StrDoc<SupportLang>>);

impl ParsedCode {
    pub(crate) fn new(text: &str, language: SupportLang, is_late: Deadline<'_>) -> Result<Self, String> {
        if text.len() > MAX_PARSED_BYTES {
            return Err(format!("it has {} bytes, and at most {MAX_PARSED_BYTES} are parsed", text.len()));
        }
        let mut parser = Parser::new();
        parser.set_language(&language.get_ts_language()).map_err(|error| error.to_string())?;
        let mut goes_on = |_: &ParseState| if is_late() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        let options = ParseOptions::new().progress_callback(&mut goes_on);
        let mut read = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
        let tree = parser.parse_with_options(&mut read, None, Some(options)).ok_or(TOO_SLOW)?;
        Ok(Self(AstGrep::doc(StrDoc { src: text.into(), lang: language, tree })))
    }

    /// The nodes of these kinds, in the order of the text.
    pub(crate) fn nodes(&self, is_wanted: impl Fn(u16) -> bool) -> Result<Vec<Node<'_>>, String> {
        let (mut cursor, mut depth, mut found) = (self.0.root().get_inner_node().walk(), 0, Vec::new());
        loop {
            found.extend(Some(cursor.node()).filter(|node| is_wanted(node.kind_id())));
            if cursor.goto_first_child() {
                depth += 1;
                if depth > MAX_DEPTH {
                    return Err(format!("its code nests more than {MAX_DEPTH} deep"));
                }
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return Ok(found);
                }
                depth -= 1;
            }
        }
    }

    /// In order, and none within another.
    pub(crate) fn comments(&self) -> Result<Vec<Range<usize>>, String> {
        let grammar = self.0.lang().get_ts_language();
        let kinds = ["comment", "line_comment", "block_comment"].map(|kind| grammar.id_for_node_kind(kind, true));
        Ok(self.nodes(|kind| kind != 0 && kinds.contains(&kind))?.iter().map(Node::byte_range).collect())
    }
}
