//! The log goes to stderr and, if asked, to a file. Never to stdout. [HOST-4]

use std::fs::OpenOptions;
use std::sync::Arc;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::writer::{BoxMakeWriter, MakeWriterExt};
use tracing_subscriber::prelude::*;

use super::options::{Cli, path_of};

pub fn start(cli: &Cli) -> Result<(), String> {
    let writer = match cli.log_file.as_deref().filter(|file| !file.is_empty()) {
        Some(file) => {
            let path = path_of("--log-file", file)?;
            let opened = std::fs::create_dir_all(path.with_file_name(""))
                .and_then(|()| OpenOptions::new().append(true).create(true).open(&path));
            BoxMakeWriter::new(
                std::io::stderr
                    .and(Arc::new(opened.map_err(|error| format!("--log-file {}: {error}", path.display()))?)),
            )
        }
        None => BoxMakeWriter::new(std::io::stderr),
    };
    // Only our own lines: rmcp's hold session ids and whole payloads. [LIFE-10]
    let ours = Targets::new().with_target("mcp_guide", cli.log_level).with_target("audit", Level::INFO);
    let format = tracing_subscriber::fmt::layer().with_ansi(false).with_writer(writer).log_internal_errors(false);
    let format = if cli.log_json { format.json().flatten_event(true).boxed() } else { format.boxed() };
    tracing_subscriber::registry().with(format).with(ours).try_init().map_err(|error| error.to_string())
}
