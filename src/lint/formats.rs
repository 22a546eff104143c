//! A report, for people and for programs.

use std::path::Path;

use serde_json::{Value, json};

use super::finding::Finding;
use super::report::{Diagnostic, Report, Severity};
use crate::content::uri::encode_path;
use crate::repo::checkout::relative_to;
use crate::text::wording::count;

impl Diagnostic {
    pub(crate) fn word(&self) -> &'static str {
        if self.severity == Severity::Error { "error" } else { "warning" }
    }

    fn whole_message(&self) -> String {
        format!("{}. Fix: {}", self.message, self.fix)
    }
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
        let (file, line, id) =
            (data(&file).replace(':', "%3A").replace(',', "%2C"), diagnostic.line, diagnostic.finding.id());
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
    let result = |diagnostic: &Diagnostic| {
        let outside = || {
            let path = encode_path(diagnostic.path.to_string_lossy().replace('\\', "/").trim_start_matches('/'));
            json!({"uri": format!("file:///{}", path.replacen("%3A", ":", 1))})
        };
        let inside =
            relative_to(top, &diagnostic.path).map(|path| json!({"uri": encode_path(&path), "uriBaseId": "%SRCROOT%"}));
        json!({
            "ruleId": diagnostic.finding,
            "level": diagnostic.word(),
            "message": {"text": diagnostic.whole_message()},
            "locations": [{"physicalLocation": {"artifactLocation": inside.unwrap_or_else(outside), "region": {"startLine": diagnostic.line}}}],
        })
    };
    let rules = Value::from_iter(
        Finding::ALL.iter().map(|finding| json!({"id": finding, "shortDescription": {"text": finding.about()}})),
    );
    let run = json!({
        "tool": {"driver": {"name": "mcp-guide", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
        "results": Value::from_iter(report.0.iter().map(result)),
    });
    format!(
        "{:#}\n",
        json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})
    )
}
