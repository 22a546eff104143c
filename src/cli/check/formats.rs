//! A report, for people and for programs.

use std::path::Path;

use clap::builder::styling::AnsiColor;
use serde_json::{Value, json};

use super::finding;
use super::report::{Diagnostic, Report, Severity};
use crate::cli::output::{Exit, print, print_styled};
use crate::content::uri::encode_path;
use crate::rules::checkout::relative_to;
use crate::text::wording::{count, one_line};

impl Diagnostic {
    fn word(&self) -> &'static str {
        if self.severity == Severity::Error { "error" } else { "warning" }
    }

    fn whole_message(&self) -> String {
        format!("{}. Fix: {}", self.message, self.fix)
    }
}

pub fn text(report: &Report, with_ids: bool) -> Exit {
    for diagnostic in &report.0 {
        let colour = if diagnostic.severity == Severity::Error { AnsiColor::Red } else { AnsiColor::Yellow };
        let id = if with_ids { format!(" [{}]", diagnostic.id) } else { String::new() };
        print(format_args!("{}:{}: ", one_line(&diagnostic.file), diagnostic.line))?;
        print_styled(colour.on_default().bold(), diagnostic.word())?;
        print(format_args!(": {}{id}\n  fix: {}\n", one_line(&diagnostic.message), one_line(&diagnostic.fix)))?;
    }
    totals(report)
}

fn totals(report: &Report) -> Exit {
    print(format_args!(
        "{}, {}\n",
        count(report.count(Severity::Error), "error"),
        count(report.count(Severity::Warning), "warning")
    ))
}

/// GitHub Actions' workflow commands. A line break would start another, so it is escaped.
pub fn github(report: &Report, top: &Path) -> Exit {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    for diagnostic in &report.0 {
        let file = relative_to(top, &diagnostic.path).unwrap_or_else(|| diagnostic.path.display().to_string());
        let (file, Diagnostic { line, id, .. }) = (data(&file).replace(':', "%3A").replace(',', "%2C"), diagnostic);
        print(format_args!(
            "::{} file={file},line={line},title={id}::{}\n",
            diagnostic.word(),
            data(&diagnostic.whole_message())
        ))?;
    }
    totals(report)
}

/// SARIF 2.1.0.
pub fn sarif(report: &Report, top: &Path) -> Exit {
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
            "message": {"text": diagnostic.whole_message()},
            "locations": [{"physicalLocation": {"artifactLocation": inside.unwrap_or_else(outside), "region": {"startLine": diagnostic.line}}}],
        })
    };
    let rules =
        Value::from_iter(finding::ALL.iter().map(|it| json!({"id": it.id, "shortDescription": {"text": it.about}})));
    let run = json!({
        "tool": {"driver": {"name": "mcp-guide", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
        "results": Value::from_iter(report.0.iter().map(result)),
    });
    print(format_args!(
        "{:#}\n",
        json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})
    ))
}
