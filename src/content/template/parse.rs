//! Template text to a tree.

/// This bounds the nesting of sections in one template, and of sections and partials while rendering.
pub(crate) const MAX_NESTING: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node {
    Text(String),
    Variable { name: String, escaped: bool },
    Section { name: String, inverted: bool, body: Vec<Node>, line: usize },
    Partial { name: String, line: usize },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Template(pub Vec<Node>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TemplateError {
    pub line: Option<usize>,
    pub reason: String,
}

impl TemplateError {
    pub(crate) fn at(line: usize, reason: impl Into<String>) -> Self {
        Self { line: Some(line), reason: reason.into() }
    }
}

struct OpenSection {
    name: String,
    inverted: bool,
    line: usize,
    outer: Vec<Node>,
}

impl Template {
    pub fn literal(text: String) -> Self {
        Self(vec![Node::Text(text)])
    }

    /// `line` is the number of the text's first line.
    pub fn parse(source: &str, mut line: usize) -> Result<Self, TemplateError> {
        let (mut left, mut right) = ("{{", "}}");
        let (mut nodes, mut open) = (Vec::new(), Vec::<OpenSection>::new());
        let (mut rest, mut at_line_start) = (source, true);
        while let Some((text, tag_on)) = rest.split_once(left) {
            line += text.matches('\n').count();
            let tag = Tag::read(tag_on, right).map_err(|reason| TemplateError::at(line, reason))?;
            let indent_at = text.rfind('\n').map(|newline| newline + 1).or(at_line_start.then_some(0));
            let after_blanks = tag.after.trim_start_matches([' ', '\t']);
            let next_line = after_blanks.strip_prefix('\n').or(after_blanks.is_empty().then_some(""));
            // Alone on its line, a tag that prints nothing itself takes the line with it.
            let standalone = indent_at
                .zip(next_line)
                .filter(|(at, _)| "#^/!=>".contains(tag.sigil) && text[*at..].trim_matches([' ', '\t']).is_empty());
            push_text(&mut nodes, standalone.filter(|_| tag.sigil != '>').map_or(text, |(at, _)| &text[..at]));
            let name = tag.name.to_owned();
            match tag.sigil {
                '!' => {}
                '=' => {
                    (left, right) = delimiters(tag.name)
                        .ok_or_else(|| TemplateError::at(line, "write a delimiter change as {{=<% %>=}}"))?
                }
                '>' => nodes.push(Node::Partial { name, line }),
                '#' | '^' if open.len() == MAX_NESTING => {
                    return Err(TemplateError::at(line, format!("sections are nested more than {MAX_NESTING} deep")));
                }
                '#' | '^' => {
                    open.push(OpenSection { name, inverted: tag.sigil == '^', line, outer: std::mem::take(&mut nodes) })
                }
                '/' => match open.pop() {
                    Some(OpenSection { name: opened, inverted, line, outer }) if opened == name => {
                        let body = std::mem::replace(&mut nodes, outer);
                        nodes.push(Node::Section { name, inverted, body, line });
                    }
                    Some(other) => {
                        return Err(TemplateError::at(
                            line,
                            format!("`{name}` is closed while `{}`, from line {}, is open", other.name, other.line),
                        ));
                    }
                    None => return Err(TemplateError::at(line, format!("`{name}` is closed but was never opened"))),
                },
                sigil => nodes.push(Node::Variable { name, escaped: sigil == ' ' }),
            }
            rest = standalone.map_or(tag.after, |(_, next_line)| next_line);
            line += tag_on[..tag_on.len() - rest.len()].matches('\n').count();
            at_line_start = standalone.is_some();
        }
        push_text(&mut nodes, rest);
        match open.pop() {
            Some(section) => Err(TemplateError::at(
                section.line,
                format!("the section `{0}` is never closed; add {left}/{0}{right}", section.name),
            )),
            None => Ok(Self(nodes)),
        }
    }
}

struct Tag<'a> {
    /// The character after the opening delimiter, such as `#`. A plain variable has a space.
    sigil: char,
    name: &'a str,
    after: &'a str,
}

impl<'a> Tag<'a> {
    fn read(text: &'a str, right: &str) -> Result<Self, String> {
        let (inside, mut after) =
            text.split_once(right).ok_or_else(|| format!("a tag is never closed; add {right}"))?;
        let sigil = inside.chars().next().filter(|c| "#^/!=>&{".contains(*c));
        let mut name = &inside[usize::from(sigil.is_some())..];
        if sigil == Some('{') {
            match name.strip_suffix('}') {
                Some(bare) => name = bare,
                None => {
                    after = after.strip_prefix('}').ok_or("a tag that opens with three braces must close with three")?
                }
            }
        }
        if name.trim().is_empty() && sigil != Some('!') {
            return Err("a tag is empty".into());
        }
        Ok(Self { sigil: sigil.unwrap_or(' '), name: name.trim(), after })
    }
}

fn delimiters(tag: &str) -> Option<(&str, &str)> {
    let mut words = tag.strip_suffix('=')?.split_whitespace();
    words.next().zip(words.next()).filter(|_| words.next().is_none())
}

fn push_text(nodes: &mut Vec<Node>, text: &str) {
    match nodes.last_mut() {
        _ if text.is_empty() => {}
        Some(Node::Text(earlier)) => earlier.push_str(text),
        _ => nodes.push(Node::Text(text.into())),
    }
}
