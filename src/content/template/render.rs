//! Walks a template's tree, within limits on depth, steps and output.

use serde_json::{Map, Value};

use super::parse::{MAX_NESTING, Node, Template, TemplateError};
use super::value::Datum;

pub const MAX_STEPS: usize = 2_000_000;
pub const MAX_OUTPUT_BYTES: usize = 16 << 20;
/// Text that is handled but not printed, as in a comparison, costs a step for this many bytes.
const BYTES_A_STEP: usize = 128;

/// What a template may ask of the server.
pub trait Host {
    fn variable(&self, name: &str) -> Option<&Value>;

    /// What a recommendation's footnote says after its type and name, if the target exists.
    fn recommend(&self, kind: &str, name: &str) -> Option<Value>;
}

pub struct Inputs<'a> {
    /// These variables are searched in order, before the host's.
    pub locals: &'a [&'a Map<String, Value>],
    pub partials: &'a [(&'a str, &'a Template)],
    pub host: &'a dyn Host,
}

#[derive(Debug, Default)]
pub struct RenderedText {
    pub text: String,
    /// Positions in `partials`, in the order first reached.
    pub used_partials: Vec<usize>,
    pub errors: Vec<String>,
}

pub fn render<'a>(template: &'a Template, inputs: &'a Inputs<'a>) -> Result<RenderedText, TemplateError> {
    let mut renderer = Renderer {
        inputs,
        output: RenderedText::default(),
        footnotes: Vec::new(),
        scopes: Vec::new(),
        indent: String::new(),
        depth: 0,
        steps: 0,
    };
    renderer.nodes(&template.0)?;
    renderer.output.text.extend(renderer.footnotes);
    Ok(renderer.output)
}

pub(crate) struct Renderer<'a> {
    pub inputs: &'a Inputs<'a>,
    pub output: RenderedText,
    pub footnotes: Vec<String>,
    scopes: Vec<Datum<'a>>,
    /// The indentation that the enclosing partials put before each of their lines.
    indent: String,
    depth: usize,
    steps: usize,
}

fn over_limit(reason: String) -> Result<(), TemplateError> {
    Err(TemplateError { line: None, reason })
}

impl<'a> Renderer<'a> {
    pub(crate) fn nodes(&mut self, nodes: &'a [Node]) -> Result<(), TemplateError> {
        self.depth += 1;
        if self.depth > MAX_NESTING + 1 {
            return over_limit(format!(
                "sections and partials are nested more than {MAX_NESTING} deep; does a partial include itself?"
            ));
        }
        self.spend(0)?;
        for node in nodes {
            self.spend(0)?;
            match node {
                Node::Text(text) if self.indent.is_empty() => self.write(text)?,
                Node::Text(text) => {
                    let indent = self.indent.clone();
                    for line in text.split_inclusive('\n') {
                        self.write(line)?;
                        self.write(if line.ends_with('\n') { &indent } else { "" })?;
                    }
                }
                Node::Variable { name, escaped } => {
                    let text = self.lookup(name).map(Datum::text).unwrap_or_default();
                    match *escaped && text.contains(['&', '"', '<', '>']) {
                        true => self.write(
                            &text
                                .replace('&', "&amp;")
                                .replace('"', "&quot;")
                                .replace('<', "&lt;")
                                .replace('>', "&gt;"),
                        )?,
                        false => self.write(&text)?,
                    }
                }
                Node::Section { name, inverted: true, body, .. } => {
                    if !self.lookup(name).is_some_and(Datum::is_truthy) {
                        self.nodes(body)?;
                    }
                }
                Node::Section { name, inverted: false, body, line } => {
                    // A lambda hides a top-level variable of the same name, but not a variable of an enclosing section.
                    if self.lookup_in_sections(name).is_some() || !self.lambda(name, body, *line)? {
                        self.section(name, body)?;
                    }
                }
                Node::Partial { name, .. } => self.partial(name)?,
            }
        }
        self.depth -= 1;
        Ok(())
    }

    pub(crate) fn spend(&mut self, bytes: usize) -> Result<(), TemplateError> {
        self.steps += 1 + bytes / BYTES_A_STEP;
        if self.steps > MAX_STEPS {
            over_limit(format!("rendering takes more than {MAX_STEPS} steps; simplify its loops"))
        } else {
            Ok(())
        }
    }

    pub(crate) fn write(&mut self, text: &str) -> Result<(), TemplateError> {
        if self.output.text.len() + text.len() > MAX_OUTPUT_BYTES {
            return over_limit(format!("it renders to more than {MAX_OUTPUT_BYTES} bytes; split it"));
        }
        self.output.text.push_str(text);
        self.spend(text.len())
    }

    /// Renders into a text of its own, and trims it.
    pub(crate) fn capture(&mut self, nodes: &'a [Node]) -> Result<String, TemplateError> {
        let start = self.output.text.len();
        self.nodes(nodes)?;
        Ok(self.output.text.split_off(start.min(self.output.text.len())).trim().to_owned())
    }

    fn lookup_in_sections(&self, name: &str) -> Option<Datum<'a>> {
        if name == "." {
            return self.scopes.last().copied();
        }
        self.scopes.iter().rev().find_map(|scope| name.split('.').try_fold(*scope, Datum::get))
    }

    /// Tries the whole dotted path in each scope, from the innermost outwards.
    pub(crate) fn lookup(&self, name: &str) -> Option<Datum<'a>> {
        self.lookup_in_sections(name).or_else(|| {
            let mut path = name.split('.');
            let top = path.next()?;
            let value = self
                .inputs
                .locals
                .iter()
                .find_map(|locals| locals.get(top))
                .or_else(|| self.inputs.host.variable(top))?;
            path.try_fold(Datum::Value(value), Datum::get)
        })
    }

    fn section(&mut self, name: &str, body: &'a [Node]) -> Result<(), TemplateError> {
        match self.lookup(name).filter(|view| view.is_truthy()) {
            None => Ok(()),
            Some(Datum::Value(Value::Array(items))) => {
                (0..items.len()).filter_map(|at| Datum::item(items, at)).try_for_each(|item| self.within(item, body))
            }
            // A boolean section opens no scope, so `{{.}}` still means the current item.
            Some(Datum::Value(Value::Bool(_))) => self.nodes(body),
            Some(view) => self.within(view, body),
        }
    }

    fn within(&mut self, scope: Datum<'a>, body: &'a [Node]) -> Result<(), TemplateError> {
        self.scopes.push(scope);
        self.nodes(body)?;
        self.scopes.pop();
        Ok(())
    }

    fn partial(&mut self, name: &str) -> Result<(), TemplateError> {
        let position = self.inputs.partials.iter().position(|(declared, _)| *declared == name);
        let before_indent = self.output.text.trim_end_matches([' ', '\t']);
        let at_line_start = before_indent.is_empty() || before_indent.ends_with('\n');
        let own_indent = at_line_start.then(|| self.output.text[before_indent.len()..].to_owned());
        let outer = self.indent.clone();
        self.spend(self.output.text.len() - before_indent.len() + outer.len())?;
        if let Some(indent) = &own_indent {
            self.indent.clone_from(indent);
        }
        if let Some(position) = position {
            if !self.output.used_partials.contains(&position) {
                self.output.used_partials.push(position);
            }
            self.nodes(&self.inputs.partials[position].1.0)?;
        }
        // The line after the partial belongs to the caller, and takes the caller's indent.
        if let Some(kept) =
            self.output.text.strip_suffix(&self.indent).filter(|kept| kept.is_empty() || kept.ends_with('\n'))
        {
            self.output.text.truncate(kept.len());
            self.write(&outer)?;
        }
        self.indent = outer;
        Ok(())
    }
}
