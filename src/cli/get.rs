//! `mcp-guide get`: what an agent would get.

use std::path::Path;

use serde_json::json;

use super::options::Cli;
use super::output::Exit;
use super::terminal::Terminal;
use crate::content::uri::SCHEME;
use crate::guide;

pub fn run(cli: &Cli, expression: &str, project: &Path) -> Exit {
    let terminal = Terminal::bound(cli, project)?;
    if let Some(docroot) = terminal.look(|view| Ok(view.caller.tenant.missing_docroot(&view.config)))? {
        super::output::tell(format_args!("mcp-guide: the docroot {} does not exist", docroot.display()));
    }
    let envelope = match expression {
        uri if uri.starts_with(SCHEME) => terminal.call("read_resource", json!({"uri": uri}))?,
        path if path.starts_with(['_', '$']) => {
            terminal.call("read_resource", json!({"uri": format!("{SCHEME}{path}")}))?
        }
        _ => terminal.call("get_content", json!({"expression": expression, "force": true}))?,
    };
    if envelope.disposition.is_none() && envelope.value.as_str().is_some_and(|text| text.starts_with(guide::NO_MATCH)) {
        envelope.message.iter().for_each(super::output::tell);
        return Err(format!("no document matches `{expression}`"));
    }
    envelope.message.iter().for_each(super::output::tell);
    let text = envelope.value.as_str().unwrap_or_default();
    crate::cli::output::print(format_args!("{text}{}", if text.ends_with('\n') { "" } else { "\n" }))
}
