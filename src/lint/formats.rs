//! A report, for people and for programs.

use std::collections::BTreeMap;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use serde_json::{Value, json};

use super::finding::Finding;
use super::report::{Diagnostic, Report, Severity};
use crate::content::uri::encode_path;
use crate::repo::checkout::relative_to;
use crate::text::wording::{count, inert, one_line};

impl Diagnostic {
    pub(crate) fn word(&self) -> &'static str {
        if self.severity == Severity::Error { "error" } else { "warning" }
    }

    fn whole_message(&self) -> String {
        format!("{}. Fix: {}", self.message, self.fix)
    }
}

/// Each finding with its line, and the match underlined. Nothing in it can steer a terminal but its own colours.
pub(crate) fn annotated(report: &Report, has_colour: bool) -> String {
    let renderer = if has_colour { Renderer::styled() } else { Renderer::plain() };
    let shown = |it: &Diagnostic| {
        let level = if it.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let (title, file) = (level.primary_title(one_line(&it.message)).id(one_line(&it.id)), one_line(&it.file));
        let group = match &it.excerpt {
            Some((line, start, end)) => {
                let at = |offset: &usize| one_line(&line[..*offset]).len();
                let snippet = Snippet::source(one_line(line)).line_start(it.line).path(file);
                title.element(snippet.annotation(AnnotationKind::Primary.span(at(start)..at(end))))
            }
            None => title.element(Origin::path(file).line(it.line)),
        };
        renderer.render(&[group.element(Level::HELP.with_name("fix").message(inert(&it.fix)))]) + "\n\n"
    };
    report.0.iter().map(shown).collect()
}

pub(crate) fn json(report: &Report) -> String {
    format!("{:#}\n", json!(report.0))
}

pub(crate) fn totals(report: &Report) -> String {
    format!(
        "{}, {}\n",
        count(report.count(Severity::Error), "error"),
        count(report.count(Severity::Warning), "warning")
    )
}

/// Writes GitHub Actions' workflow commands. Line breaks are escaped, since one would start another command.
pub(crate) fn github(report: &Report, top: &Path) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let mut lines = String::new();
    for diagnostic in &report.0 {
        let file = relative_to(top, &diagnostic.path).unwrap_or_else(|| diagnostic.path.display().to_string());
        let (file, line, id) = (data(&file).replace(':', "%3A").replace(',', "%2C"), diagnostic.line, &diagnostic.id);
        lines += &format!(
            "::{} file={file},line={line},title={id}::{}\n",
            diagnostic.word(),
            data(&diagnostic.whole_message())
        );
    }
    lines + &totals(report)
}

/// SARIF 2.1.0.
pub(crate) fn sarif(report: &Report, top: &Path) -> String {
    // A single brace would start a placeholder: SARIF 2.1.0, 3.11.5.
    let plain = |text: &str| text.replace('{', "{{").replace('}', "}}");
    let result = |diagnostic: &Diagnostic| {
        let outside = || {
            let path = encode_path(diagnostic.path.to_string_lossy().replace('\\', "/").trim_start_matches('/'));
            json!({"uri": format!("file:///{}", path.replacen("%3A", ":", 1))})
        };
        let inside =
            relative_to(top, &diagnostic.path).map(|path| json!({"uri": encode_path(&path), "uriBaseId": "%SRCROOT%"}));
        json!({
            "ruleId": diagnostic.id,
            "level": diagnostic.word(),
            "message": {"text": plain(&diagnostic.whole_message())},
            "locations": [{"physicalLocation": {"artifactLocation": inside.unwrap_or_else(outside), "region": {"startLine": diagnostic.line}}}],
        })
    };
    let mut rules = BTreeMap::from_iter(report.0.iter().map(|it| (it.id.as_str(), it.fix.as_str())));
    rules.extend(Finding::ALL.iter().map(|finding| (finding.id(), finding.about())));
    let rules =
        Value::from_iter(rules.iter().map(|(id, about)| json!({"id": id, "shortDescription": {"text": plain(about)}})));
    let run = json!({
        "tool": {"driver": {"name": "mcp-guide", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
        "results": Value::from_iter(report.0.iter().map(result)),
    });
    format!(
        "{:#}\n",
        json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})
    )
}
